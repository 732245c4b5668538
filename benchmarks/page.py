"""The page in headless Chromium: how soon a map of 1,024 elites is usable, and what an open page costs a study."""

import shutil
import statistics
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import sync_playwright

from illumap.cli.plan import Plan
from local import serving

CORNER = Path(__file__).parent.parent / "examples/corner/study.toml"
FLAGS = [
    "--no-first-run",
    "--disable-sync",
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]
BINS = 32
REPEATS = 3
STUDIES = {
    "polygons, MAP-Elites, 100,000": {"problem": "polygons", "strategy": "map-elites", "budget": 100_000},
    "wind, 6 draft simulations": {"problem": "wind", "budget": 6},
}
CHARTS = "() => performance.getEntriesByType('resource').filter(each => each.name.endsWith('/chart')).length"
PAINTED = "() => new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)))"


@contextmanager
def chromium():
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


def full_map(client, fields, seed):
    """Variations of the corner block, the slowest kind to outline, with made-up values that fill every cell."""
    features = [{"name": "area", "bins": BINS}, {"name": "turbulence", "low": 0, "high": BINS, "bins": BINS}]
    study = client.create_study(**fields | {"features": features, "evaluator": {"kind": "external"}})
    rng, samples = np.random.default_rng(seed), []
    for across, up in np.ndindex(BINS, BINS):
        design = {p["name"]: rng.uniform(p["low"], p["high"]) for p in fields["parameters"]}
        design["area"] = 600 + 300 * (across + 0.5) / BINS
        values = {f"other{i}": rng.random() for i in range(36)}  # as many as a simulation records
        samples.append({"parameters": design, "values": {"street.speedup": rng.random(), "turbulence": up, **values}})
    study.add_samples(samples)
    return study


def opening(browser, client):
    """Each time with an empty browser cache, and a study that the server has not yet outlined."""
    fields = Plan(str(CORNER)).definition(client).model_dump(exclude_none=True)
    for seed in range(REPEATS + 1):
        study = full_map(client, fields, seed)
        with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
            page, start = context.new_page(), time.perf_counter()
            page.goto(f"{client.url}/#/studies/{study.id}")
            page.wait_for_function(f"() => document.querySelectorAll('.map .shape.evaluated').length == {BINS**2}")
            page.locator("[data-key='500']").click()
            page.wait_for_function("() => document.querySelector('.inspector h2').textContent.includes('Design 500')")
            page.evaluate(PAINTED)
            usable, slider = time.perf_counter() - start, page.get_by_label("Threshold")
            slider.focus()
            start = time.perf_counter()
            for _ in range(20):
                page.keyboard.press("ArrowLeft")
                page.evaluate(PAINTED)
            step = (time.perf_counter() - start) / 20
        label = "the server's first map" if seed == 0 else "a later map"
        print(f"{label:24} drawn and a cell chosen in {usable:.2f} s; a step of the slider {1000 * step:.0f} ms")


def browser_seconds():
    family = [each for each in psutil.Process().children(recursive=True) if "chrom" in each.name()]
    return sum(sum(each.cpu_times()[:2]) for each in family)


def watching(browser, client):
    """The page is loaded before the clock starts, as it is when a user starts a study from it."""
    for name, definition in STUDIES.items():
        seconds, used, charts = {False: [], True: []}, [], []
        for run in range(2 * REPEATS + 1):  # the first warms the workers up
            watched = run % 2 == 1
            with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
                page = context.new_page()
                if watched:
                    page.goto(client.url)
                before, start = browser_seconds(), time.perf_counter()
                # Another seed gives other designs, so that no simulation is found in the store.
                study = client.create_study(**definition, seed=run if "wind" in name else 0)
                if watched:
                    page.goto(f"{client.url}/#/studies/{study.id}")
                study.wait()
                seconds[watched] += [time.perf_counter() - start] * (run > 0)
                if watched:
                    used.append(browser_seconds() - before)
                    charts.append(page.evaluate(CHARTS))
                    page.wait_for_selector(".map [data-key]")
            study.delete()
        alone, seen = (", ".join(f"{each:.1f}" for each in seconds[watched]) for watched in (False, True))
        print(f"{name}: alone {alone} s; watched {seen} s")
        print(f"  the page loaded {statistics.median(charts)} maps and took {statistics.median(used):.1f} s of a core")


if __name__ == "__main__":
    with serving("--workers", "1") as (client, _), chromium() as browser:
        for part in (opening, watching):
            if part.__name__ in (sys.argv[1:] or [part.__name__]):
                part(browser, client)
