"""Rebuild the table `bikes` that ships in the package, from UCI's hourly Bike Sharing data set."""

import argparse
import csv
import gzip
from datetime import datetime
from pathlib import Path

from minigrad.data.tables.loading import PACKAGED

SEASONS = {"1": "winter", "2": "spring", "3": "summer", "4": "autumn"}
WEATHER = {"1": "clear", "2": "mist", "3": "light rain", "4": "heavy rain"}
DAYS = "Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"


def in_plain_words(row: dict[str, str]) -> dict[str, object]:
    """The source has codes, and numbers that are scaled to lie between 0 and 1."""
    return {
        "date": _date(row["dteday"]),
        "year": 2011 + int(row["yr"]),
        "season": SEASONS[row["season"]],
        "month": row["mnth"],
        "weekday": DAYS[int(row["weekday"])],
        "hour": row["hr"],
        "holiday": "yes" if row["holiday"] == "1" else "no",
        "working_day": "yes" if row["workingday"] == "1" else "no",
        "weather": WEATHER[row["weathersit"]],
        "temperature": round(47 * float(row["temp"]) - 8, 1),
        "feels_like": round(66 * float(row["atemp"]) - 16),
        "humidity": round(100 * float(row["hum"])),
        "wind": round(67 * float(row["windspeed"])),
        "rentals": row["cnt"],
    }


def _date(text: str) -> str:
    """The source has 2011-01-31, and a copy that was saved by a spreadsheet 1/31/2011."""
    return datetime.strptime(text, "%m/%d/%Y").date().isoformat() if "/" in text else text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path, help="hour.csv, or a copy with its columns")
    parser.add_argument("--out", type=Path, default=PACKAGED["bikes"][0])
    args = parser.parse_args()

    with args.csv.open(newline="") as file:
        rows = [in_plain_words(row) for row in csv.DictReader(file)]
    lines = [",".join(map(str, cells)) + "\n" for cells in (rows[0], *(row.values() for row in rows))]
    args.out.write_bytes(gzip.compress("".join(lines).encode(), mtime=0))
    print(f"wrote {len(rows):,} rows to {args.out}")


if __name__ == "__main__":
    main()
