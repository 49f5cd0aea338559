"""Reading settings from a page's address, with a note for each part that cannot be used as it stands."""

import difflib
import math
import re
from collections.abc import Collection, Mapping
from typing import Any

_LONGEST_QUOTE = 40


class Address:
    def __init__(self, query: Mapping[str, str]) -> None:
        self.unread = dict(query)
        self.used: dict[str, Any] = {}
        self.changed: list[str] = []

    def choice(self, name: str, options: Collection[str], default: str) -> str:
        text = self.unread.pop(name, default)
        self.used[name] = text if text in options else default
        if text not in options:
            self._note(name, text, f"one of {', '.join(options)}")
        return self.used[name]

    def number(self, name: str, limits: tuple[float, float], default: Any) -> Any:
        """Of the default's type, and brought within the limits."""
        text, (least, most) = self.unread.pop(name, default), limits
        asked = _as_number(text)
        self.used[name] = default if math.isnan(asked) else type(default)(min(max(asked, least), most))
        if self.used[name] != asked:
            kind = "whole number" if isinstance(default, int) else "number"
            self._note(name, text, f"a {kind} from {least:g} to {most:g}")
        return self.used[name]

    def notes(self, other_names: Mapping[str, str]) -> list[str]:
        """Call it once all settings are read. What is left is then no setting."""
        notes = list(self.changed)
        for name, text in self.unread.items():
            meant = self._meant(name, text, other_names)
            instead = f"uses {meant}={self.used[meant]}" if meant else f"knows {', '.join(self.used)}"
            notes.append(f"Ignored {_quoted(name, text)}, which is no setting. This page {instead}.")
        return notes

    def _meant(self, name: str, text: str, other_names: Mapping[str, str]) -> str | None:
        """A setting that the name holds or is close to. One that takes such a value comes first."""
        is_word = math.isnan(_as_number(text))
        names = {**other_names, **{setting: setting for setting in self.used}}
        close = difflib.get_close_matches(name.lower(), names, cutoff=0.7)
        alike = [names[each] for each in close + re.split("[^a-z0-9]", name.lower()) if each in names]
        fitting = [setting for setting in alike if isinstance(self.used[setting], str) == is_word]
        return next(iter(fitting + alike), None)

    def _note(self, name: str, text: str, allowed: str) -> None:
        instead = f"This page uses {name}={self.used[name]}."
        self.changed.append(f"Ignored {_quoted(name, text)}, which is not {allowed}. {instead}")


def _as_number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _quoted(name: str, text: str) -> str:
    pair = f"{name}={text}"
    return f"“{pair[:_LONGEST_QUOTE]}{'…' if len(pair) > _LONGEST_QUOTE else ''}”"
