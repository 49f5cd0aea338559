"""Time the playground in headless Chromium, and rewrite its table: `python -m benchmarks.playground`."""

import json
import statistics
import time
from typing import Any

from benchmarks import browser, pages
from minigrad.core.threads import cores
from minigrad.experiments.text import markdown_table
from minigrad.train.devices import cpu_name

PAGE, RESULTS = pages.REPORTS / "benchmark.md", pages.STORED / "playground.json"
_TITLES = {
    "draw": "From the request until the page is drawn, s",
    "win": "From Play until the learned side has under 5% error and under half of ReLU's, s",
    "rate": "Pictures each second while it trains",
    "answer": "From a click on Pause until the page shows that it has paused, s",
}
# These run in the page, since a question from outside takes longer than what it would measure.
_COUNT_UPDATES = """() => new Promise(done => {
    let count = 0;
    Bokeh.documents[0].get_model_by_name("image-learned").properties.data.change.connect(() => count++);
    setTimeout(() => done(count / 5), 5000);
})"""
_TIME_CLICK = """button => new Promise(done => {
    const began = performance.now();
    const look = () => {
        const seconds = (performance.now() - began) / 1000;
        const paused = button.textContent == "Play";
        paused || seconds > 10 ? done(seconds) : setTimeout(look, 2);
    };
    button.click();
    look();
})"""


def visit(chromium: Any, address: str) -> dict[str, float]:
    page = chromium.new_context(viewport={"width": 1366, "height": 900}).new_page()  # with an empty cache
    began = time.perf_counter()
    page.goto(address)
    page.wait_for_function("window.Bokeh?.documents[0]?.is_idle")
    times = {"draw": time.perf_counter() - began}

    began = time.perf_counter()
    page.get_by_role("button", name="Play").click()
    while (errors := browser.errors_shown(page))[1] >= min(
        5, errors[0] / 2
    ) and time.perf_counter() - began < 60:
        time.sleep(0.25)
    times["win"] = time.perf_counter() - began
    times["rate"] = page.evaluate(_COUNT_UPDATES)
    times["answer"] = page.get_by_role("button", name="Pause").evaluate(_TIME_CLICK)
    page.context.close()
    return times


def sections() -> dict[str, str]:
    stored = json.loads(RESULTS.read_bytes())
    columns = {key: [times[key] for times in stored["visits"]] for key in _TITLES}
    rows = [
        [_TITLES[key], *(f"{f(each):.2g}" for f in (statistics.median, min, max))]
        for key, each in columns.items()
    ]
    machine = "Measured on: {cpu}, with {cores} cores.".format(**stored)
    return {"speed": f"{markdown_table('what | median | least | most', rows)}\n\n{machine}"}


if __name__ == "__main__":
    with browser.playground() as (address, _), browser.chromium() as chromium:
        visits = [visit(chromium, address) for _ in range(5)]
    pages.store(RESULTS, {"cpu": cpu_name(), "cores": len(cores()), "visits": visits})
    pages.fill(PAGE, sections())
    print(sections()["speed"])
