"""What a comparison found, as `comparison.json` holds it and as the command prints it."""

import math
import statistics
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from minigrad.experiments.comparison.contest import Entry, best
from minigrad.experiments.comparison.verdict import Lead, lead_of
from minigrad.experiments.text import markdown_table, number
from minigrad.files import FORMAT_VERSION

_HEADER = "arm | kind | width | parameters | rate | gain | validation | test | ± | seconds"


def results_of(entries: Sequence[Entry]) -> dict[str, Any]:
    task, learned, fixed = entries[0].task, best(entries, "learned"), best(entries, "fixed")
    data, lead = task.data, lead_of(learned.costs, fixed.costs, bool(task.data.classes))
    names = {"learned": learned.arm.name, "fixed": fixed.arm.name}
    interval = [lead.mean - lead.margin, lead.mean + lead.margin]
    verdict = _verdict(lead, names["learned"], names["fixed"], " points" if data.classes else "")
    if min(statistics.mean(entry.test_errors) for entry in (learned, fixed)) >= task.guess_error:
        verdict += (
            f" But neither beats a constant guess, whose error is {number(task.guess_error)}. "
            "Scale the data, or give more steps, before you rely on this."
        )
    return {
        "format_version": FORMAT_VERSION,
        "data": {
            "name": data.name,
            "sha256": task.fingerprint,
            "examples": {name: len(part) for name, part in data.parts().items()},
            "metric": "percent" if data.classes else "rmse",
            "guess": task.guess_error,
        },
        "matched": {
            "seeds": len(learned.trials),
            "steps": task.steps,
            "batch_size": task.batch_size,
            "weight_decay": task.weight_decay,
            "rates": list(task.rates),
            "gains": list(task.gains),
        },
        "arms": {entry.arm.name: _arm(entry) for entry in entries},
        "contrast": {
            **names,
            "lead": lead.mean,
            "interval": interval if math.isfinite(lead.margin) else None,
            "winner": names[lead.winner] if lead.winner else None,
        },
        "verdict": verdict,
    }


def _arm(entry: Entry) -> dict[str, Any]:
    return {
        "kind": entry.arm.kind,
        "width": entry.arm.width,
        "parameters": entry.arm.parameters(entry.task),
        "rate": entry.trials[0].rate,
        "gain": entry.trials[0].gain,
        "validation": [float(outcome.rank[0]) for outcome in entry.outcomes],
        "test": entry.test_errors,
        "seconds": [float(outcome.seconds) for outcome in entry.outcomes],
        "diverged": sum(bool(np.isnan(outcome.errors).any()) for outcome in entry.outcomes),
    }


def _verdict(lead: Lead, learned: str, fixed: str, unit: str) -> str:
    if lead.margin == math.inf:
        return f"{learned} against {fixed} is within noise: with one seed, a gap of any size could go unseen."
    size, margin = abs(lead.mean), lead.margin
    if lead.winner:
        winner, loser = (learned, fixed) if lead.winner == "learned" else (fixed, learned)
        return (
            f"{winner} wins: its test error is {number(size)}{unit} lower than that of {loser} "
            f"(95% interval: {number(size - margin)} to {number(size + margin)})."
        )
    return (
        f"{learned} against {fixed} is within noise. A gap of up to {number(margin + lead.mean)}{unit} "
        f"in favour of {learned}, or {number(margin - lead.mean)} in favour of {fixed}, "
        "could have gone unseen (95% interval)."
    )


def as_text(results: Mapping[str, Any]) -> str:
    matched, contrast, data = results["matched"], results["contrast"], results["data"]
    rows = [_row(name, arm) for name, arm in results["arms"].items()]
    examples = "{train:,} training, {validation:,} validation and {test:,} test examples".format(
        **data["examples"]
    )
    errors = "percentages" if data["metric"] == "percent" else "RMSE, in the target's units"
    paragraphs = [
        f"Errors are {errors}: means over the seeds, with the standard deviation of the test error. "
        f"A constant guess gets {number(data['guess'])}.",
        f"Matched: {examples}; {matched['seeds']} seeds; {matched['steps']:,} steps of AdamW on the same "
        f"batches; a search on validation data over the rates {matched['rates']} and the first layer's gains "
        f"{matched['gains']}. Each fixed arm has at least as many parameters as any learned one.",
        "Not matched: the seconds that one run takes.",
        *_cautions(results),
        f"On validation data, the best learned arm is {contrast['learned']} and the best fixed one is "
        f"{contrast['fixed']}. Only this pair is judged. The control keeps the starting shape of "
        f"{contrast['learned']}, so what it gains comes from the basis and not from learning.",
    ]
    wrapper = textwrap.TextWrapper(110, subsequent_indent="  ", break_on_hyphens=False)
    notes = "\n".join(map(wrapper.fill, paragraphs))
    return f"{markdown_table(_HEADER, rows, 2)}\n\n{notes}\n\nVerdict: {results['verdict']}"


def _row(name: str, arm: Mapping[str, Any]) -> list[str]:
    settings = [str(arm["width"]), f"{arm['parameters']:,}", f"{arm['rate']:g}", f"{arm['gain']:g}"]
    errors = [number(statistics.mean(arm[part])) for part in ("validation", "test")]
    spread = number(statistics.stdev(arm["test"])) if len(arm["test"]) > 1 else ""
    return [name, arm["kind"], *settings, *errors, spread, f"{statistics.mean(arm['seconds']):.1f}"]


def _cautions(results: Mapping[str, Any]) -> Iterator[str]:
    rates, contrast = results["matched"]["rates"], results["contrast"]
    judged = contrast["learned"], contrast["fixed"]
    for name, arm in results["arms"].items():
        if arm["diverged"]:
            yield f"{name} diverged on {arm['diverged']} seeds, which count with their best weights before."
        if name in judged and len(rates) > 1 and arm["rate"] in (min(rates), max(rates)):
            yield f"The best rate for {name} is at an end of the search, which --rates can extend."
