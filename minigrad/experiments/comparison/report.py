"""What a comparison found, as `comparison.json` holds it and as the command prints it."""

import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from statistics import mean, stdev
from typing import Any

import numpy as np

from minigrad.experiments.comparison.contest import Entry, Standings
from minigrad.experiments.comparison.references import references
from minigrad.experiments.comparison.task import FOLDS
from minigrad.experiments.comparison.verdict import Lead, is_ahead
from minigrad.experiments.text import markdown_table, number
from minigrad.storage.files import FORMAT_VERSION

_HEADER = (
    "arm | kind | width | parameters | rate | gain | decay | seeds | validation | test | ± | gap | seconds"
)


def contrast_of(standings: Standings) -> dict[str, Any]:
    """The judged pair's lead. It names no winner while the arm that is behind may yet catch up."""
    (first, second), longer = standings.pair, standings.longer
    lead, usual = first.lead_over(second), standings.entries[longer.arm.name].test_errors
    gain = mean(before - after for before, after in zip(usual, longer.test_errors, strict=False))
    moving = gain > max(abs(lead.mean), min(lead.high - lead.mean, lead.mean - lead.low))  # and the noise
    return {
        "learned": first.arm.name,
        "fixed": second.arm.name,
        **_lead(lead),
        "winner": (first if lead.mean > 0 else second).arm.name if lead.is_clear and not moving else None,
        "gain": gain,
        "moving": moving,
    }


def results_of(standings: Standings) -> dict[str, Any]:
    task, entries = standings.task, standings.entries
    folds = [task.fold(seed) for seed in range(task.seeds)]
    examples = {name: len(part) for name, part in folds[0].data.parts().items()}
    if task.folded:
        examples["test"] = sum(len(fold.data.test) for fold in folds[:FOLDS])
    results = {
        "format_version": FORMAT_VERSION,
        "data": {
            "name": task.data.name,
            "sha256": task.fingerprint,
            "examples": examples,
            "folds": FOLDS if task.folded else 1,
            "metric": "percent" if task.data.classes else "rmse",
            "guess": mean(fold.guess_error for fold in folds),
        },
        "matched": {
            "seeds": task.seeds,
            "steps": task.steps,
            "batch_size": task.batch_size,
            "weight_decay": task.weight_decay,
            "other_decays": list(task.other_decays),
            "rates": list(standings.rates),
            "gains": list(task.gains),
        },
        "arms": {name: _arm(entry) for name, entry in entries.items()},
        "references": {name: {"test": errors} for name, errors in references(task).items()},
        "contrast": contrast_of(standings),
        "controls": {
            entry.arm.name: _lead(entry.lead_over(entries[f"{entry.arm.name}-frozen"]))
            for entry in standings.pair
            if entry.arm.kind == "learned"
        },
    }
    return {**results, "verdict": " ".join(_verdict(results))}


def _lead(lead: Lead) -> dict[str, Any]:
    return {"lead": lead.mean, "interval": [lead.low, lead.high] if math.isfinite(lead.low) else None}


def _arm(entry: Entry) -> dict[str, Any]:
    return {
        "kind": entry.arm.kind,
        "width": entry.arm.width,
        "parameters": entry.arm.parameters(entry.task),
        "rate": entry.trial.rate,
        "lowered_from": entry.lowered_from,
        "gain": entry.trial.gain,
        "decay": entry.trial.decay,
        "validation": [float(outcome.rank[0]) for outcome in entry.outcomes],
        "test": entry.test_errors,
        "seconds": [float(outcome.seconds) for outcome in entry.outcomes],
        "failed": len(entry.failed),
        "diverged": sum(bool(np.isnan(outcome.errors).any()) for outcome in entry.outcomes),
    }


def _verdict(results: Mapping[str, Any]) -> Iterator[str]:
    contrast, data, steps = results["contrast"], results["data"], results["matched"]["steps"]
    ahead, behind, unit = contrast["learned"], contrast["fixed"], " points" * (data["metric"] == "percent")
    pair, (low, high) = f"{ahead} against {behind}", contrast["interval"] or (-math.inf, math.inf)
    if contrast["lead"] < 0:
        ahead, behind, low, high = behind, ahead, -high, -low
    if low > 0:
        yield f"No winner yet. {ahead} is ahead:" if contrast["moving"] else f"{ahead} wins:"
        yield f"its test error is {number(abs(contrast['lead']))}{unit} lower than that of {behind}"
        yield f"(95% interval: {number(low)} to {number(high)})."
    elif contrast["interval"]:
        yield f"{pair} is within noise. A gap of up to {number(high)}{unit} in favour of {ahead},"
        yield f"or {number(abs(low))} in favour of {behind}, could have gone unseen (95% interval)."
    else:
        yield f"{pair} is within noise: with one seed, a gap of any size could go unseen."
    if contrast["moving"]:
        yield f"The ranking is still moving: with three times the steps, {behind} catches up"
        yield f"by {number(contrast['gain'])}{unit}. Raise --steps to {3 * steps}."

    errors = {name: arm["test"] for name, arm in results["arms"].items()}
    best = min((each for each in errors.values() if len(each) == len(errors[ahead])), key=mean)
    for name, reference in results["references"].items():
        if (error := mean(reference["test"])) < mean(best) and number(error) != number(mean(best)):
            doubt = "" if is_ahead(reference["test"], best) else ", though that gap could be noise"
            yield "The linear model beats" if name == "linear" else "The boosted trees beat"
            yield f"every network that got all seeds: {number(error)} against {number(mean(best))}{doubt}."
    if min(mean(errors[ahead]), mean(errors[behind])) >= data["guess"]:
        yield f"Of the judged arms, neither beats a constant guess, whose error is {number(data['guess'])}."
        yield "Scale the data, or give more steps, before you rely on this."


def as_text(results: Mapping[str, Any]) -> str:
    first = results["arms"][results["contrast"]["learned"]]["test"]
    rows = [_row(name, arm, first) for name, arm in (results["arms"] | results["references"]).items()]
    wrapper = textwrap.TextWrapper(110, subsequent_indent="  ", break_on_hyphens=False)
    notes, verdict = "\n".join(map(wrapper.fill, _notes(results))), f"Verdict: {results['verdict']}"
    return f"{markdown_table(_HEADER, rows, 2)}\n\n{notes}\n\n{verdict}"


def _row(name: str, arm: Mapping[str, Any], first: Sequence[float]) -> list[str]:
    """A reference has nothing but test errors."""
    test, seeds = arm["test"], len(arm["test"])
    gap, spread = mean(test) - mean(first[:seeds]), number(stdev(test)) if seeds > 1 else ""
    settings = [f"{arm[key]:,}" if key in arm else "" for key in _HEADER.split(" | ")[2:7]]
    validation, seconds = (number(mean(arm[key])) if key in arm else "" for key in ("validation", "seconds"))
    errors = [validation, number(mean(test)), spread, "+" * (gap > 0) + number(gap)]
    return [name, arm.get("kind", "reference"), *settings, str(seeds), *errors, seconds]


def _notes(results: Mapping[str, Any]) -> Iterator[str]:
    matched, contrast, data = results["matched"], results["contrast"], results["data"]
    errors = "percentages" if data["metric"] == "percent" else "RMSE, in the target's units"
    yield (
        f"Errors are {errors}: means over the seeds, with the standard deviation of the test error. "
        f"A constant guess gets {number(data['guess'])}. An arm that falls behind on validation data gets "
        f"fewer seeds, so read its gap: its test error minus that of {contrast['learned']} on the same seeds."
    )
    train, validation, test = data["examples"].values()
    folds = f" in the first of {FOLDS} folds" * (data["folds"] > 1)
    yield (
        f"Matched: {train:,} training and {validation:,} validation examples{folds}; {test:,} test examples; "
        f"{matched['steps']:,} steps of AdamW on the same batches; the search for a setting. Each fixed arm "
        "has at least as many parameters as any learned one. Not matched: the seconds of a run."
    )
    for name, arm in results["arms"].items():
        if rate := arm.get("lowered_from"):
            yield f"{name} had seeds that failed at the rate {rate:g}, so it is judged at {arm['rate']:g}."
        if failed := arm.get("failed"):
            yield f"{name} ends near chance on {failed} of {len(arm['test'])} seeds. No lower rate helped."
        if arm["diverged"]:
            yield f"{name} diverged on {arm['diverged']} seeds, which count with their best weights before."
    for name, control in results["controls"].items():
        interval = " to ".join(map(number, control["interval"] or ())) or "none from one seed"
        yield (
            f"The control {name}-frozen keeps the starting shape. The lead of {name} over it is "
            f"{number(control['lead'])} (95% interval: {interval})."
        )
