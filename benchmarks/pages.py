"""The size of a large history's page, and how quickly it responds in headless Chromium.

python benchmarks/pages.py large.html    # makes that page, unless it is there, and times it
python benchmarks/pages.py --picture     # takes the README's picture of the demo's page
"""

import argparse
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright
from pyarrow import csv

import gramless as gl
from gramless.cli.demo_shop import orders

DAYS, COLUMNS, ROWS_A_DAY = 1000, 100, 60
PICTURE = Path(__file__).parents[1] / "docs" / "pictures" / "history.png"

# It resolves, to the time since the page was asked for, once the chosen column's plots are painted.
PAINTED = """async () => {
    const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    const has = (selector) => document.querySelector(selector);
    do await frame(); while (!has(".chosen b") || has(".chosen b:empty"));
    return performance.now();
}"""
TYPE = """const field = document.querySelector("%s");
field.value = "%s";
field.dispatchEvent(new Event("input"))"""
ACTIONS = {
    "find a column": lambda turn: TYPE % ("[type=search]", f"column_{50 + turn}"),
    "show all columns": lambda turn: TYPE % ("[type=search]", ["", "column"][turn % 2]),
    "pick a day": lambda turn: TYPE % (".period", f"2024-03-1{turn}"),
    "zoom": lambda turn: f"document.querySelectorAll('[data-zoom]')[{turn % 2}].click()",
}


def large_table():
    """Noisy numbers with a weekly cycle, gaps and labels. Every tenth column has an incident."""
    rng, day = np.random.default_rng(0), np.arange(DAYS).repeat(ROWS_A_DAY)
    table = {"day": np.datetime64("2023-01-02") + day}
    for k in range(COLUMNS):
        values = rng.lognormal(3 + k % 5 + 0.2 * np.sin(2 * np.pi * day / 7), 0.4)
        if k % 5 == 4:
            values = rng.choice(list("abcdef"), len(day))
        elif k % 2:
            values[rng.random(len(day)) < 0.1] = np.nan
        elif k % 10 == 0:
            values[(day - 100 - 9 * k) // 10 == 0] *= 100
        table[f"column_{k}"] = values
    return table


def write_large(path):
    start = time.process_time()
    found = gl.history(large_table(), "day")
    judged = time.process_time()
    path.write_text(found.to_html(), encoding="utf-8")
    drawn = time.process_time()
    print(f"CPU seconds: {judged - start:.0f} to judge, and {drawn - judged:.0f} for the page")


def time_large(page, path):
    print(f"size: {path.stat().st_size / 1e6:.1f} MB")
    times = []
    for _ in range(9):
        page.goto(path.resolve().as_uri())
        times.append(page.evaluate(PAINTED))
    print(f"open: {statistics.median(times):.0f} ms")
    for name, action in ACTIONS.items():
        timed = "async () => { const start = performance.now(); %s; return await (%s)() - start; }"
        times = [page.evaluate(timed % (action(turn), PAINTED)) for turn in range(9)]
        print(f"{name}: {statistics.median(times):.0f} ms")


def take_picture(page):
    with tempfile.TemporaryDirectory() as folder:
        csv.write_csv(orders(), table := Path(folder, "orders.csv"))
        page.set_content(gl.history(table, "ordered").to_html())
    page.evaluate(PAINTED)
    plot = page.locator(".chosen .surface").nth(1).bounding_box()
    page.mouse.move(plot["x"] + 0.55 * plot["width"], plot["y"] + 70)
    height = plot["y"] + plot["height"] + 28
    page.screenshot(path=PICTURE, clip={"x": 0, "y": 0, "width": 1120, "height": height})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("page", nargs="?", type=Path)
    which.add_argument("--picture", action="store_true")
    arguments = parser.parse_args()
    if arguments.page and not arguments.page.exists():
        write_large(arguments.page)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1120, "height": 1200})
        if arguments.picture:
            take_picture(page)
        else:
            time_large(page, arguments.page)


if __name__ == "__main__":
    main()
