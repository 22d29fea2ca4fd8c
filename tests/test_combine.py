import numpy as np
import pytest
from helpers import synthetic

import harlab
from harlab.data import DataWarning

pytestmark = pytest.mark.filterwarnings("error::harlab.data.DataWarning")


def study(name, labels, signal=(1,) * 20, rate=50, channels=("acc_x",), **meta):
    X = np.tile(signal, (len(labels), len(channels), 1))
    return harlab.Windows(X, labels, {"subject": [1] * len(X), **meta}, channels, rate, name=name)


def named(name, seed):
    data = synthetic(seed=seed)
    data.name = name
    return data


def test_channels_are_matched_by_name():
    a = study("a", ["sit"], channels=["acc_x", "acc_y", "gyro_x"])
    b = study("b", ["sit"], channels=["acc_y", "acc_x"])
    a.X[0], b.X[0] = [[1], [2], [3]], [[2], [1]]
    both = harlab.combine([a, b])
    assert both.channels == ["acc_x", "acc_y"] and both.X[:, :, 0].tolist() == [[1, 2], [1, 2]]


def test_the_lowest_rate_and_shortest_duration_win_without_aliasing():
    angle = 2 * np.pi * np.arange(300) / 100
    fast = np.sin(2 * angle) + np.sin(40 * angle)
    a = study("a", ["sit"], fast, rate=100, recording=[1], start=[300])
    both = harlab.combine([a, study("b", ["sit"], np.ones(100), recording=[1], start=[64])])
    assert both.rate == 50 and both.X.shape == (2, 1, 100)
    assert np.abs(both.X[0, 0] - np.sin(2 * angle[:200:2]))[10:].max() < 0.01
    assert both.meta.start.tolist() == [150, 64]


def test_synonyms_apply_and_can_be_extended_or_undone():
    sets = [study("a", ["seated", "sleeping", "jog"]), study("b", ["sitting", "laying", "run"])]
    both = harlab.combine(sets)
    assert both.y.tolist() == ["sitting", "laying"] * 2
    assert both.dropped == {"windows of jog in a": 1, "windows of run in b": 1}
    both = harlab.combine(sets, labels={"Jog": "run", "sleeping": "sleeping"})
    assert both.y.tolist() == ["sitting", "run"] * 2


def test_meta_is_prefixed_once_and_filled_in():
    a, b = study("a", ["sit"], device=["phone"], recording=[1]), study("b", ["sit"])
    three = harlab.combine([harlab.combine([a, b]), study("c", ["sit"])])
    assert three.meta.to_dict("list") == {
        "subject": ["a:1", "b:1", "c:1"],
        "device": ["phone", "unknown", "unknown"],
        "dataset": ["a", "b", "c"],
    }
    assert a.meta.subject.tolist() == [1]


def test_two_studies_with_equal_ids_pass_the_audit():
    both = harlab.combine([named("a", 0), named("b", 1)])
    assert harlab.audit(both, harlab.splits.hold_out(both, "dataset", test=["b"])).clean


@pytest.mark.parametrize("in_two_steps", [False, True])
def test_uci_har_with_hapt_warns_and_fails_the_audit(in_two_steps):
    sets = [named("uci_har", 0), named("other", 1)]
    with pytest.warns(DataWarning, match="same recordings"):
        both = harlab.combine(
            [*([harlab.combine(sets)] if in_two_steps else sets), named("hapt", 2)]
        )
    twin, other = (harlab.splits.hold_out(both, "dataset", test=[n]) for n in ("hapt", "other"))
    assert "Shared movements: 90 of 90" in str(harlab.audit(both, twin))
    assert harlab.audit(both, other).clean


@pytest.mark.parametrize(
    ("other", "labels", "message"),
    [
        (study("a", ["sit"]), None, "different names"),
        (study("b", ["sit"], channels=["gyro_x"]), None, "share no channel"),
        (study("b", ["run"]), None, "share no activity.*labels="),
        (study("b", ["sit"]), {"sti": "sit"}, "renames sti"),
    ],
)
def test_what_cannot_be_combined_says_why(other, labels, message):
    with pytest.raises(ValueError, match=message):
        harlab.combine([study("a", ["sit"]), other], labels=labels)


def test_one_set_is_not_enough(data):
    with pytest.raises(TypeError, match="two or more"):
        harlab.combine(data)


def two_people(name, **meta):
    X = np.random.default_rng(len(name)).normal(size=(4, 1, 50))
    return harlab.Windows(
        X, ["sit"] * 4, {"subject": [1, 1, 2, 2], **meta}, ["acc_x"], 50, name=name
    )


def test_takes_that_start_from_one_for_each_person_are_no_leak():
    both = harlab.combine([two_people("a", take=1, device=list("pwpw")), two_people("bb")])
    assert harlab.audit(both, harlab.splits.hold_out(both, test=["a:1"])).clean
    by_device = harlab.splits.hold_out(both, "device", test=["p"])
    assert "Shared movements: 2 of 2" in repr(harlab.audit(both, by_device))


def test_a_dataset_column_of_ones_own_does_not_merge_people():
    both = harlab.combine([two_people("a", dataset="x"), two_people("bb", dataset="y")])
    assert both.meta.subject.unique().tolist() == ["x:1", "x:2", "y:1", "y:2"]
