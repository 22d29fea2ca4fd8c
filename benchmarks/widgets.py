"""Time every explorer of the labs in Chromium, from input to redraw, beside a bare slider.

python benchmarks/widgets.py [NAME...]

NAME is the start of an explorer's name, such as "lottery". Each explorer gets the data that its lab
gives it, but from quicker models, so that no lab has to run. The bare slider sets the 500 points of
one FigureWidget line, in the same notebook. It is timed before and after each explorer. A drag is
40 inputs 20 ms apart, and it "settles" from the last of them to the last redraw.
"""

import re
import sys
import tempfile
from pathlib import Path
from statistics import median

import nbformat
from playwright.sync_api import Locator, Page

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from browser import chromium, jupyterlab, output_of, run_all  # noqa: E402

SET_UP = """import numpy as np, harlab
from harlab import splits, views

uci, worn = harlab.load("uci_har"), harlab.load("phone_watch")
uci = harlab.Windows(uci.X[:, :6], uci.y, uci.meta, uci.channels[:6], uci.rate)

def evaluated(data, folds, seed=0):
    forest = harlab.FeatureForest(n_estimators=1, random_state=seed)
    return harlab.evaluate(forest, data, folds, seeds=[seed], n_jobs=1)

def everyone():
    people = np.unique(uci.meta.subject)
    return evaluated(uci, [splits.hold_out(uci, test=people[i::3]) for i in range(3)])

def cnn_and_test(data, people):
    split = splits.hold_out(data, test=people)
    result = harlab.evaluate(harlab.CNNClassifier(), data, split, keep_models=True)
    return result.models[0], data[split.test]

def at_home():
    home = worn.where(device=np.unique(worn.meta.device)[1])
    people = np.unique(worn.meta.subject)
    tested = np.random.default_rng(0).choice(people, round(0.3 * len(people)), replace=False)
    return cnn_and_test(home, np.intersect1d(tested, home.meta.subject))

def scores():
    rng = np.random.default_rng(0)
    return {"distance": (-rng.gamma(2, 1, 2500), -rng.gamma(5, 1, 550), -4.7)}

def rivals():
    split = splits.hold_out(worn[::5])
    return {f"model {seed}": evaluated(worn[::5], split, seed) for seed in range(4)}"""

ARGUMENTS = {
    "signal_explorer": "uci",
    "lottery_explorer": "everyone()",
    "subject_explorer": "everyone(), uci",
    "device_explorer": "*at_home()",
    "threshold_explorer": "scores()",
    "mixture_explorer": "rivals(), 'orientation'",
    "stream_explorer": "*cnn_and_test(uci, np.unique(uci.meta.subject)[::3])",
}

BARE = """import ipywidgets, numpy, plotly.graph_objects as go
bare_figure = go.FigureWidget([go.Scatter(y=numpy.zeros(500))])
bare_slider = ipywidgets.IntSlider(50)
wave = lambda change: numpy.sin(numpy.arange(500) * change.new / 500)
bare_slider.observe(lambda change: bare_figure.data[0].update(y=wave(change)), "value")
ipywidgets.VBox([bare_slider, bare_figure])"""

MEASURE = """async (output, {clicks, drag}) => {
    const plot = output.querySelector('.js-plotly-plot');
    const handle = output.querySelector('.noUi-handle'), menu = output.querySelector('select');
    const sleep = ms => new Promise(done => setTimeout(done, ms));
    let drawn = [], way = 1;
    plot.on('plotly_afterplot', () => drawn.push(performance.now()));
    const press = key => handle.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}));
    const input = () => {
        if (!handle) {
            menu.selectedIndex = (menu.selectedIndex + 1) % menu.length;
            return menu.dispatchEvent(new Event('change', {bubbles: true}));
        }
        const at = () => handle.getAttribute('aria-valuenow'), before = at();
        press(way > 0 ? 'ArrowRight' : 'ArrowLeft');
        if (at() === before) { way = -way; press(way > 0 ? 'ArrowRight' : 'ArrowLeft'); }
    };
    const quiet = async ms => {
        const began = performance.now();
        do await sleep(20); while (performance.now() - Math.max(began, ...drawn) < ms);
    };
    const times = [];
    for (let i = 0; i < clicks; i++) {
        drawn = [];
        const began = performance.now();
        input();
        await new Promise((done, fail) => {
            plot.once('plotly_afterplot', done);
            setTimeout(() => fail(new Error('The figure did not answer.')), 20000);
        });
        await quiet(200);
        times.push(drawn.at(-1) - began);
    }
    if (!drag) return [times, 0];
    for (let i = 0; i < 40; i++) { await sleep(20); input(); }
    const last = performance.now();
    await quiet(1000);
    return [times, Math.max(0, drawn.at(-1) - last)];
}"""


def drawn_output(page: Page, code: str) -> Locator:
    output = output_of(page, code)
    output.locator(".js-plotly-plot .main-svg").first.wait_for()
    page.wait_for_timeout(500)
    return output


def bare_times(page: Page) -> list[float]:
    return drawn_output(page, "bare_slider").evaluate(MEASURE, {"clicks": 8, "drag": False})[0]


def labs_by_explorer() -> dict[str, str]:
    """Read from the labs' sources, so that an explorer that is missing above is noticed."""
    return {
        name: source.name.split("_")[0]
        for source in sorted((ROOT / "labs" / "source").glob("*.py"))
        for name in re.findall(r"^views\.(\w+_explorer)", source.read_text("utf-8"), re.MULTILINE)
    }


def main(chosen: tuple[str, ...], folder: Path) -> None:
    labs = {name: lab for name, lab in labs_by_explorer().items() if name.startswith(chosen or "")}
    cells = [SET_UP, BARE, *(f"views.{name}({ARGUMENTS[name]})" for name in labs)]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    folder.mkdir()
    nbformat.write(notebook, folder / "timed.ipynb")
    print("| Lab | Widget | ms | Bare (ms) | Ratio | A drag settles in (ms) |")
    print("|:--|:--|--:|--:|--:|--:|")
    with jupyterlab(folder) as server, chromium() as page:
        run_all(page, server, "timed.ipynb")
        before = bare_times(page)
        for name, lab in labs.items():
            output = drawn_output(page, name)
            times, settles = output.evaluate(MEASURE, {"clicks": 15, "drag": True})
            after = bare_times(page)
            ms, bare, before = median(times), median(before + after), after
            row = f"| {lab} | {name} | {ms:.0f} | {bare:.0f} | {ms / bare:.1f} | {settles:.0f} |"
            print(row, flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(tuple(sys.argv[1:]), Path(scratch, "labs"))
