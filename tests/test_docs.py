import json
import re
import statistics
from pathlib import Path

import pytest

import minigrad as mg
from benchmarks import (
    cifar,
    cifar_paper,
    compare,
    pages,
    papers,
    playground,
    ranks,
    report,
    tables,
    two_stages,
    waits,
    wide,
)
from benchmarks.gpu import report as gpu
from benchmarks.lab import report as lab
from minigrad import course, experiments, play

ROOT = Path(__file__).parents[1]
PATTERNS = ["README.md", "CHANGELOG.md", "examples/*.md", "lessons/**/*.md", "docs/**/*.md"]
PAGES = [page.relative_to(ROOT).as_posix() for pattern in PATTERNS for page in sorted(ROOT.glob(pattern))]


@pytest.mark.parametrize("page", ["README.md", "docs/api.md"])
def test_the_examples_run_and_draw(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)), {})
    assert list(tmp_path.glob("activations.*"))


@pytest.mark.slow
def test_the_example_of_a_table_runs_and_draws(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for example in re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/tables.md").read_text("utf-8"), re.DOTALL
    ):
        exec(example, {})
    assert (tmp_path / "columns.png").exists()


@pytest.mark.slow
def test_the_example_of_a_comparison_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(re.findall(r"```python\n(.*?)```", (ROOT / "docs/compare.md").read_text("utf-8"), re.DOTALL)[0], {})
    assert "order 3-frozen" in json.loads((tmp_path / "mine" / "comparison.json").read_bytes())["arms"]


@pytest.mark.parametrize(
    "package",
    [
        mg,
        mg.functional,
        mg.nn,
        mg.optim,
        mg.train,
        mg.data,
        mg.viz,
        mg.stability,
        mg.ranks,
        mg.export,
        course,
        experiments,
        play,
    ],
)
def test_every_public_name_is_in_the_manual(package):
    words = set(re.findall(r"\w+", (ROOT / "docs" / "api.md").read_text("utf-8")))
    assert set(package.__all__) - words <= {"__version__"}


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    """As GitHub and the book make them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)]+)", prose(ROOT / page))
    assert [link for link in links if not leads_somewhere(ROOT / page, link)] == []


def test_the_readmes_table_lists_every_page():  # the book takes its contents from there
    table = (ROOT / "README.md").read_text("utf-8").partition("| topic |")[2]
    assert [page for page in PAGES if page.startswith("docs/") and f"]({page})" not in table] == []


def test_the_source_names_only_pages_that_exist():
    files = [file for folder in ("minigrad", "benchmarks") for file in (ROOT / folder).rglob("*.py")]
    named = {page for file in files for page in re.findall(r"docs/[\w/-]+\.md", file.read_text("utf-8"))}
    assert named and named <= set(PAGES)


@pytest.mark.parametrize(
    "module",
    [
        report,
        ranks,
        lab,
        papers,
        two_stages,
        cifar,
        cifar_paper,
        compare,
        gpu,
        playground,
        tables,
        waits,
        wide,
    ],
    ids=lambda module: module.__name__,
)
def test_a_page_shows_the_stored_results(module):
    stored = [json.loads(module.RESULTS.read_bytes())] if module in (report, ranks) else []
    page, sections = module.PAGE.read_text("utf-8"), module.sections(*stored)
    assert pages.filled(page, sections) == page and all(text in page for text in sections.values())


def readme_lacks(*phrases):
    text = " ".join((ROOT / "README.md").read_text("utf-8").replace("**", "").split())
    return [phrase for phrase in phrases if phrase not in text]


def test_the_readme_quotes_the_stored_demo():
    demo = two_stages.stored("demo")[0][0]
    digits = demo["data"]["examples"]["train"] + demo["data"]["examples"]["validation"]
    assert not readme_lacks(f"{digits:,} digits for about {demo['seconds'] / 60:.0f} minutes")


def test_the_readme_quotes_the_stored_comparison():
    arms = compare.stored("modular-relu")["arms"]
    relu, kaf = (statistics.mean(arms[name]["test"]) for name in ("relu", "kaf"))
    assert not readme_lacks(f"ReLU gets {relu:.0f}% wrong and a learned kernel activation {kaf:.0f}%")


def test_the_readme_quotes_the_stored_benchmark():
    steps = json.loads(report.RESULTS.read_bytes())[0]["steps"]
    ratio = {name: f"{row['ratio']:.2f}" for name, row in steps.items()}
    assert not readme_lacks(
        f"{ratio['cifar-relu']} of PyTorch's time with ReLU, and {ratio['cifar-fourier']} with Fourier units",
    )


def test_the_readme_quotes_the_wide_benchmark_and_the_tables():
    speeds = [row["ratio"] for row in json.loads(wide.RESULTS.read_bytes())["steps"].values()]
    errors = tables.ratios("table").values()
    assert not readme_lacks(
        f"{len(speeds) // 2} tutorial programs, it takes {statistics.geometric_mean(speeds):.2f}",
        f"at worst {max(speeds):.1f} times",
        f"{len(errors)} tables, the error of `minigrad train` is {statistics.geometric_mean(errors):.3f}",
    )


@pytest.mark.parametrize(
    ("leads", "cells"),
    [
        ([1.0, 1.1, 1.2], ["+1.10 ± 0.25", "**holds**"]),
        ([-1.0, -1.1, -1.2], ["-1.10 ± 0.25", "**does not**"]),
        ([0.5, 1.0, 1.5], ["+1.00 ± 1.24", "within noise"]),
    ],
)
def test_a_verdict_follows_students_interval(leads, cells):
    assert papers.judged(leads) == cells


@pytest.mark.parametrize(("seeds", "t"), [(2, 12.706), (6, 2.571), (30, 2.045)])  # t from a printed table
def test_the_interval_is_right_for_any_number_of_seeds(seeds, t):
    size = (seeds - 1) ** 0.5  # leads of ±size have a standard error of exactly 1
    interval, _ = papers.judged([size, -size] * (seeds // 2), digits=3)
    assert interval == f"+0.000 ± {t}"
