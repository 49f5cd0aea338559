"""Cells that hold dates, and what repeats in them. A date is its seconds since 1970, by its own clock."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

import numpy as np

from minigrad.backend import Array

ORDERS = {"dmy": "%d/%m/%y", "mdy": "%m/%d/%y", "ymd": "%y/%m/%d"}
DAY = 86_400
_GERMAN = {"mär": "mar", "mrz": "mar", "mai": "may", "okt": "oct", "dez": "dec"}
_MONTH = r"(jan|feb|m[aä]r|mrz|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]*"
_NUMBERS = r"\d\d?([-/.]) ?\d\d?\1 ?(\d{4}|\d\d)(?!\d|[-/.]\d)"  # their order is open
_DATE = re.compile(
    rf"(?:[a-z]+\.?,? )?(?:{_NUMBERS}|\d{{4}}(?:[-/.年] ?\d\d?[-/.月] ?\d|[-/](?:0[1-9]|1[0-2])$)"
    r"|(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:$|T\d)"
    rf"|(?:0?[1-9]|1[0-2])[-/](?:19|20)\d\d$|{_MONTH}-\d\d$"
    rf"|\d+(?:st|nd|rd|th)?[-/. ]*{_MONTH}[-/., ]*\d|{_MONTH}[-/., ]+(?:\d\d?[a-z]*[-/, ]+\d|\d{{4}}))",
    re.IGNORECASE,
)
_CLOCK = re.compile(r"[T ]\d\d?:\d\d[\d:.,]*( ?[AP]\.?M\.?)?( ?(Z|[A-Z]{3,4})\b)?( ?[+-][\d:]+)?", re.I)
_START = datetime(1970, 1, 1)


class Cycle(NamedTuple):
    """A place in a period, counted in `unit` seconds. At the start of 1970, `shift` seconds had passed."""

    period: float
    unit: int
    shift: int = 0
    categories: Sequence[str] = ()

    def of(self, seconds: Array) -> Array:
        places = (seconds + self.shift) % self.period / self.unit
        return np.floor(places) if self.categories else places


CYCLES = {
    "hour": Cycle(DAY, 3600),
    "day of the week": Cycle(7 * DAY, DAY, 3 * DAY, ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]),
    "time of year": Cycle(365.2425 * DAY, DAY),
}


def calendar_forms(cycle: str, seconds: Array) -> list[Array]:
    """How another column would hold this cycle: the time of year as a month, or as a day of the year."""
    if cycle != "time of year":
        return [np.floor(CYCLES[cycle].of(seconds))]
    days = (seconds // DAY).astype("datetime64[D]")
    return [days.astype("datetime64[M]").astype(int) % 12, (days - days.astype("datetime64[Y]")).astype(int)]


def is_date(cell: str) -> bool:
    return bool(_DATE.match(cell))


def readings(cells: Sequence[str]) -> dict[str, Array]:
    """The seconds under each order of day, month and year, or under "" if no cell leaves that open.

    An empty cell is NaN, and one that is no date in that order is infinity.
    """
    days, clocks = zip(*map(_day_and_clock, cells), strict=True)
    distinct = set(days)
    is_open = any(map(_open_numbers, distinct))
    clock = np.array(list(map(cache(_clock), clocks)))
    found = {}
    for order in ORDERS if is_open else [""]:
        starts = {day: _day(day, order) for day in distinct}
        found[order] = np.array([starts[day] for day in days]) + clock
    return found


def _day_and_clock(cell: str) -> tuple[str, str]:
    """Apart, each has few different values, and each of those is parsed once."""
    clock = _CLOCK.search(cell)
    return (cell.replace(clock[0], " ").strip(" ,"), clock[0][1:]) if clock else (cell, "")


def _open_numbers(day: str) -> str:
    found = re.fullmatch(rf"(?:[a-z]+\.?,? )?{_NUMBERS}\.?", day, re.IGNORECASE)
    return "/".join(re.findall(r"\d+", day)) if found else ""


def _day(text: str, order: str) -> float:
    from dateutil import parser

    if not is_date(text):
        return np.inf if text else np.nan
    try:
        if numbers := _open_numbers(text):
            form = ORDERS[order].replace("y", "Y") if re.search(r"\d{4}", numbers) else ORDERS[order]
            return (datetime.strptime(numbers, form) - _START).total_seconds()
        text = re.sub(_MONTH, lambda name: _GERMAN.get(name[1], name[1]), text.lower())
        text = re.sub(r"^(?=[a-z]+-\d\d$)", "1-", text)  # Excel writes January 2019 as Jan-19
        text = re.sub(r"[年月日]|\.(?= |$)", " ", text)
        return (parser.parse(text, default=_START, ignoretz=True) - _START).total_seconds()
    except (ValueError, OverflowError):
        return np.inf


def _clock(text: str) -> float:
    """The seconds since midnight. The time zone does not count, since habits follow the local clock."""
    from dateutil import parser

    try:
        if re.fullmatch(r"\d\d:[\d:.]+(Z|[+-][\d:]+)?", text):  # far quicker than dateutil
            moment = datetime.fromisoformat(f"1970-01-01T{text}").replace(tzinfo=None)
        else:
            moment = parser.parse(text or "0:00", default=_START, ignoretz=True)
    except (ValueError, OverflowError):
        return np.inf
    return (moment - _START).total_seconds()
