"""PyTorch's spellings, and what to write in minigrad. There is one way to write each thing."""

from collections.abc import Callable, Mapping
from typing import Any, NoReturn

ARGUMENTS = {"dim": "axis", "dims": "axis", "keepdim": "keepdims", "unbiased": "ddof", "correction": "ddof"}
FUNCTIONS = {
    "cat": "mg.concatenate(tensors, axis)",
    "concat": "mg.concatenate(tensors, axis)",
    "unsqueeze": "mg.expand_dims(x, axis)",
    "permute": "x.transpose(*axes)",
    "clamp": "x.clip(min, max)",
    "gather": "mg.take_along_axis(x, indices, axis)",
    "chunk": "mg.split(x, parts, axis)",
    "mm": "a @ b",
    "bmm": "a @ b",
    "pow": "x ** exponent",
    "from_numpy": "mg.tensor(array)",
}
METHODS = FUNCTIONS | {
    "view": "x.reshape(*shape)",
    "expand": "x.broadcast_to(shape)",
    "contiguous": "x",
    "clone": "x * 1, or mg.tensor(x) for a copy without the graph",
    "masked_fill": "mg.where(mask, value, x)",
    "dim": "x.ndim",
    "numel": "x.size",
    "t": "x.T",
    "float": "x.astype(np.float32)",
    "double": "x.astype(np.float64)",
    "long": "x.astype(np.int64)",
    "cpu": 'x.to("cpu")',
    "cuda": 'x.to("cuda")',
    "requires_grad_": "x.requires_grad = True",
}


def refuser(owner: str, spellings: Mapping[str, str]) -> Callable[[str], Any]:
    """What to do about an attribute that is not there."""

    def refuse(name: str) -> NoReturn:
        advice = f". That is PyTorch's name; write {spellings[name]}" if name in spellings else ""
        raise AttributeError(f"{owner} has no attribute {name!r}{advice}")

    return refuse
