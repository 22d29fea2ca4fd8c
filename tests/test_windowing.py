"""The windowing pipeline, on signals whose right answer is known."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harlab.data._windowing import Recording, cut

META = {"subject": 1, "recording": "r"}


def recording(values, labels="walk", **timing):
    return Recording(np.asarray(values, dtype=float)[:, None], labels, META, **timing)


def windows(*recordings, window=50, step=50, rate=50):
    return cut(recordings, name="toy", window=window, step=step, rate=rate, channels=["acc_x"])


def tone(hertz, seconds):
    return np.sin(2 * np.pi * hertz * seconds)


@pytest.mark.parametrize("source", [100, 128, 198.6])
@pytest.mark.parametrize("stamped", [False, True])
def test_a_tone_above_the_new_nyquist_does_not_fold_back(source, stamped):
    seconds = np.arange(int(10 * source)) / source
    timing = {"seconds": seconds} if stamped else {"rate": source}
    data = windows(recording(1 + tone(2, seconds) + tone(40, seconds), **timing))
    slow = 1 + tone(2, np.arange(data.X.size) / 50)  # 40 Hz would come back as 10 Hz, at full size
    assert np.abs(data.X.ravel() - slow)[25:-25].max() < 0.06


def clock(kind, source, rng):
    """When a sensor sampled for 40 seconds, and the stamps that its rows got."""
    rows = np.arange(int(40 * source))
    even, shaken = rows / source, (rows + rng.uniform(-0.3, 0.3, len(rows))) / source
    kept = even[rng.random(len(rows)) > 0.03]
    return {
        "even": (even, even),
        "whole milliseconds": (even, even.round(3)),
        "uneven sampling": (shaken, shaken),
        "late stamps": (even, shaken),
        "lost rows": (kept, kept),
        "bursts": (even, (rows // 3 * 3 + rows % 3 / 10) / source),
    }[kind]


CLOCKS = ["even", "whole milliseconds", "uneven sampling", "late stamps", "lost rows", "bursts"]


@pytest.mark.parametrize("kind", CLOCKS)
@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(
    source=st.floats(15, 210),
    rate=st.sampled_from([20, 25, 30, 50, 100]),
    share=st.floats(0.03, 0.26),
    seed=st.integers(0, 99),
)
def test_a_tone_keeps_its_size_on_any_clock(kind, source, rate, share, seed):
    hertz = share * min(source, rate)
    sampled, stamps = clock(kind, source, np.random.default_rng(seed))
    signal = windows(recording(1 + tone(hertz, sampled), seconds=stamps), rate=rate).X.ravel()
    assert signal.std() == pytest.approx(0.5**0.5, rel=0.03)
    assert signal.mean() == pytest.approx(1, abs=0.03)
    if kind in ("even", "uneven sampling"):  # then the stamps are true, and so is every sample
        truth = 1 + tone(hertz, stamps[0] + np.arange(len(signal)) / rate)
        assert np.abs(signal - truth)[12:-12].max() < 0.05


@pytest.mark.parametrize("kind", CLOCKS)
def test_noise_is_not_magnified_on_any_clock(kind):
    rng = np.random.default_rng(0)
    _, stamps = clock(kind, 19.86, rng)
    noise = rng.normal(size=len(stamps))
    signal = windows(recording(noise, seconds=stamps)).X
    assert 0.9 < signal.std() / noise.std() < 1.03
    assert np.abs(signal).max() < 1.3 * np.abs(noise).max()


def test_labels_do_not_drift_from_the_signal_at_an_odd_rate():
    level = np.arange(200_000) >= 190_000
    data = windows(recording(level, np.where(level, "up", "down"), rate=50.02))
    assert np.abs(data.X.mean(axis=(1, 2)) - (data.y == "up")).max() < 0.03


@pytest.mark.parametrize("source", [25, 30, 100])
def test_gravity_survives_resampling_up_to_the_edges(source):
    data = windows(recording(np.ones(4 * source), rate=source))
    assert len(data) == 4 and np.allclose(data.X, 1, atol=1e-6)


def test_timestamps_decide_and_not_the_row_count():
    seconds = np.r_[np.arange(0, 4, 1 / 60), np.arange(4, 8.01, 1 / 200)]
    seconds[1:] += np.random.default_rng(0).uniform(-1e-3, 1e-3, len(seconds) - 1)
    labels = np.where(seconds < 3.99, "slow", "fast")
    data = windows(recording(tone(1, seconds), labels, seconds=1000 + seconds))
    assert data.y.tolist() == ["slow"] * 4 + ["fast"] * 4
    assert np.abs(data.X.ravel() - tone(1, np.arange(400) / 50)).max() < 0.02


def test_the_order_of_stamped_rows_does_not_matter():
    seconds, labels = np.arange(400) / 100, np.repeat(["sit", "walk"], 200)
    ordered = windows(recording(seconds, labels, seconds=seconds))
    rows = np.random.default_rng(0).permutation(400)
    shuffled = windows(recording(seconds[rows], labels[rows], seconds=seconds[rows]))
    assert shuffled.y.tolist() == ["sit", "sit", "walk", "walk"]
    assert np.array_equal(shuffled.X, ordered.X)


def test_rows_with_one_timestamp_are_averaged():
    data = windows(recording([1, 3] * 50, seconds=np.repeat(np.arange(50) / 50, 2)))
    assert np.allclose(data.X, 2)
    assert data.dropped == {"rows averaged with another of the same timestamp": 50}


def test_rows_stamped_in_bursts_need_no_huge_grid():
    seconds = (np.arange(101)[:, None] / 25 + np.arange(4) * 2e-6).ravel()
    windows(recording(np.ones(100), rate=100))  # so that importing scipy is not measured
    tracemalloc.start()
    data = windows(recording(np.ones(404), seconds=seconds))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(data) == 4 and peak < 5e6


@pytest.mark.parametrize(("silence", "names"), [(0.2, ["r"] * 3), (0.3, ["r", "r.1"])])
def test_a_long_silence_ends_a_recording_and_a_short_one_is_bridged(silence, names):
    half = np.arange(75) / 50
    data = windows(recording([0] * 75 + [1] * 75, seconds=np.r_[half, half + half[-1] + silence]))
    assert data.meta.recording.tolist() == names
    assert (np.ptp(data.X, axis=2) > 0).any() == (silence == 0.2)


def test_a_missing_value_is_a_gap_where_there_are_no_timestamps():
    data = windows(recording([0] * 70 + [np.nan] + [1] * 60, rate=50))
    assert data.X[:, 0].tolist() == [[0] * 50, [1] * 50] and data.meta.start.tolist() == [0, 0]
    assert data.dropped == {"rows with missing values": 1, "samples left over in longer bouts": 30}


def test_no_window_crosses_a_label_change_or_a_recording():
    labels = np.repeat(["sit", "walk"], [80, 70])
    data = windows(*[recording(np.arange(150), labels, rate=50)] * 2, step=20)
    assert data.meta.start.tolist() == data.X[:, 0, 0].tolist() == [0, 20, 80, 100] * 2
    assert data.y.tolist() == ["sit", "sit", "walk", "walk"] * 2


def test_a_bout_that_resampling_skips_still_separates_its_neighbours():
    labels = np.repeat(["sit", "fall", "sit"], [301, 1, 298])
    assert windows(recording(np.ones(600), labels, rate=200)).meta.start.tolist() == [0, 76]


def test_units_become_g_and_radians_per_second():
    signal = np.tile([9.80665, 0, -19.6133, 180, 0, -90], (10, 1))
    raw = Recording(signal, "sit", META, rate=50, acc_unit="m/s^2", gyro_unit="deg/s")
    data = cut([raw], name="toy", window=10, step=10, rate=50)
    assert np.allclose(data.X[0, :, 0], [1, 0, -2, np.pi, 0, -np.pi / 2])


@pytest.mark.parametrize("step", [7, 20, 33])
def test_every_sample_is_in_a_window_or_counted_as_dropped(step):
    rng = np.random.default_rng(step)
    labels = np.repeat(rng.choice(["", "sit", "walk"], 100), rng.integers(1, 60, 100))
    values = np.arange(len(labels), dtype=float)
    values[rng.choice(len(values), 10, replace=False)] = np.nan
    data = windows(recording(values, labels, rate=50), window=20, step=step)
    assert len(data.dropped) == 4
    assert len(np.unique(data.X)) + sum(data.dropped.values()) == len(values)
    assert (labels[data.X[:, 0].astype(int)] == data.y[:, None]).all()


def test_having_no_window_says_why():
    with pytest.raises(ValueError, match=r"lasts 50 samples at 50 Hz \(1 s\). Choose a shorter"):
        windows(recording(np.ones(49), rate=50))
    with pytest.raises(ValueError, match="No labelled bout"):  # seconds taken for milliseconds
        windows(recording(np.ones(300), seconds=np.arange(300) / 200_000))
    with pytest.raises(ValueError, match="no complete recording"):
        windows()
    with pytest.raises(ValueError, match="step must be a whole number"):
        windows(recording(np.ones(60), rate=50), step=0)
