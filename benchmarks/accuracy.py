"""The accuracy figures of docs/results.md, and the README's picture.

python benchmarks/accuracy.py [--picture docs/subject-lottery.png]
"""

import argparse
import os
import shutil

import plotly.graph_objects as go

import harlab
from harlab import splits, views


def photograph(figure: go.Figure, path: str) -> None:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        program = os.environ.get("CHROMIUM") or shutil.which("chromium")
        page = playwright.chromium.launch(executable_path=program).new_page(device_scale_factor=1.5)
        page.set_content(figure.update_layout(width=900, height=340).to_html())
        page.locator(".main-svg").first.screenshot(path=path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", help="draw UCI HAR's subjects to this PNG, with Chromium")
    options = parser.parse_args()

    cnn = harlab.CNNClassifier(random_state=0)
    for name in ("uci_har", "watch"):
        data = harlab.load(name)
        arms = {
            "random windows": [splits.random_windows(data, seed=s) for s in range(20)],
            "held-out recordings": [splits.hold_out(data, "recording", seed=s) for s in range(10)],
            "held-out subjects": [splits.hold_out(data, "subject", seed=s) for s in range(20)],
        }
        for arm, draws in arms.items():
            scores = 100 * harlab.evaluate(cnn, data, draws).runs().accuracy
            print(f"{name}, {arm}, {len(draws)} draws: {scores.mean():.1f} ± {scores.std():.1f}")
        everyone = harlab.evaluate(cnn, data, splits.leave_one_out(data))
        each = (100 * everyone.by("subject").accuracy).sort_values().round(1)
        print(f"{name}, leave one subject out: mean {each.mean():.1f}, best {each.max()}")
        print(f"  worst five: {each.head().to_dict()}", flush=True)
        if name == "uci_har" and options.picture:
            photograph(views.per_group(everyone), options.picture)


if __name__ == "__main__":
    main()
