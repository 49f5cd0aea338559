"""PyTorch's spellings, and what to write in minigrad. There is one way to write each thing."""

from dataclasses import dataclass
from typing import NoReturn, TypeVar

T = TypeVar("T")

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
    "repeat": "mg.tile(x, reps)",
    "repeat_interleave": "mg.repeat(x, repeats, axis)",
    "split": "mg.split(x, parts, axis), which takes a count or positions and no sizes",
    "norm": "mg.norm(x)",
    "softmax": "F.softmax(x, axis)",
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


def refuse_function(name: str) -> NoReturn:
    """The package's `__getattr__`."""
    advice = f". That is PyTorch's name; write {FUNCTIONS[name]}" if name in FUNCTIONS else ""
    raise AttributeError(f"module 'minigrad' has no attribute {name!r}{advice}")


@dataclass
class _Refusal:
    name: str

    def __get__(self, tensor: object, kind: type) -> NoReturn:
        raise AttributeError(
            f"a tensor has no {self.name!r}. That is PyTorch's name; write {METHODS[self.name]}"
        )


def refusing_pytorch_methods(kind: type[T]) -> type[T]:
    """Give a class attributes that only raise. A `__getattr__` would slow down all its other attributes."""
    for name in METHODS:
        setattr(kind, name, _Refusal(name))
    return kind
