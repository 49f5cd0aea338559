"""Catching a value that was changed in place between forward and backward.

One clock ticks for each recorded op and each edit. An op is stale if memory that it used was edited
after its tick. Edits are noted against the array that owns the memory, so all views share them.
"""

import itertools
import weakref
from typing import Any

tick = itertools.count(1).__next__
latest = 0  # the newest edit anywhere: ops recorded after it need no look-up at all
_edited_at: dict[int, int] = {}  # id of an owning array -> tick


def owner(array: Any) -> Any:
    """The array whose memory this one views, or the array itself."""
    while isinstance(array.base, type(array)):
        array = array.base
    return array


def now() -> int:
    """The tick of an edit."""
    global latest
    latest = tick()
    return latest


def note_edit(array: Any) -> None:
    """Call this on changing an array in place. Optimisers and `load_state_dict` do."""
    array = owner(array)
    if id(array) not in _edited_at:
        weakref.finalize(array, _edited_at.pop, id(array))  # ids are reused once an array is gone
    _edited_at[id(array)] = now()


def edited_since(array: Any, then: int) -> bool:
    return _edited_at.get(id(owner(array)), 0) > then
