"""PyTorch's spellings, and what to write in minigrad. There is one way to write each thing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn, TypeVar

T = TypeVar("T")

ARGUMENTS = {"dim": "axis", "dims": "axis", "keepdim": "keepdims", "unbiased": "ddof", "correction": "ddof"}
NO_AXIS = {  # where we take an axis, PyTorch also takes a flag or a second tensor
    "var": ". For PyTorch's `unbiased`, write ddof=1 or ddof=0",
    "std": ". For PyTorch's `unbiased`, write ddof=1 or ddof=0",
    "max": ". To compare two tensors, write mg.maximum(a, b)",
    "min": ". To compare two tensors, write mg.minimum(a, b)",
}
_SHARED = {  # both functions and methods in PyTorch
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
    "multinomial": "mg.backend.rng().choice(len(p), size, p=p), for chances p in NumPy that sum to 1",
    "topk": "np.argsort(-x, axis) for the places, and mg.take_along_axis for the values",
    "rsqrt": "1 / x.sqrt()",
}
FUNCTIONS = _SHARED | {
    "randperm": "mg.backend.rng().permutation(n)",
    "randn_like": "mg.randn(x.shape)",
    "rand_like": "mg.rand(x.shape)",
    "full": "value * mg.ones(shape)",
    "float32": "np.float32",
    "float64": "np.float64",
    "eye": "mg.tensor(np.eye(n), dtype=np.float32)",
    "autograd": "mg.grad for gradients, and mg.record for an op of your own",
    "save": "mg.train.save_weights(model, path)",
    "load": "mg.train.load_weights(model, path)",
}
FUNCTIONAL = {
    "one_hot": "np.eye(classes)[labels]",
    "nll_loss": "F.cross_entropy, which also takes the result of log_softmax",
    "l1_loss": "abs(prediction - target).mean()",
    "binary_cross_entropy": "F.binary_cross_entropy_with_logits, and leave the sigmoid out",
    "normalize": "x / mg.norm(x, axis=1, keepdims=True)",
    "interpolate": "mg.repeat(mg.repeat(x, 2, 2), 2, 3), to double images (N, C, H, W)",
    "embedding": "weight[tokens]",
    "layer_norm": "nn.LayerNorm",
    "max_pool1d": "F.max_pool2d(x[..., None], (size, 1))[..., 0]",
    "scaled_dot_product_attention": "F.softmax(q @ k.swapaxes(-1, -2) / size**0.5) @ v",
}
TENSOR_METHODS = _SHARED | {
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
    "add_": "x += y",
    "sub_": "x -= y",
    "mul_": "x *= y",
    "div_": "x /= y",
    "zero_": "x[...] = 0",
    "fill_": "x[...] = value",
    "copy_": "x[...] = y",
    "ravel": "x.flatten()",
    "uniform_": "nn.init.uniform_(x, a, b)",
    "normal_": "nn.init.normal_(x, mean, std)",
}
MODULE_METHODS = {
    "register_buffer": "self.name = nn.Buffer(value)",
    "register_parameter": "self.name = nn.Parameter(value)",
    "add_module": "self.name = layer, or model.append(layer) in a Sequential",
    "requires_grad_": "p.requires_grad = False for each p in model.parameters()",
    "double": "model.astype(np.float64)",
    "cpu": 'model.to("cpu")',
    "cuda": 'model.to("cuda")',
}
NN = {
    "ModuleList": "a plain list",
    "ParameterList": "a plain list",
    "ModuleDict": "a plain dict",
    "ParameterDict": "a plain dict",
    "functional": "from minigrad import functional as F",
    "utils": "optim.clip_grad_norm_ for clipping",
    **dict.fromkeys(
        ["RNN", "GRU", "LSTM", "RNNCell", "GRUCell", "LSTMCell"],
        "a loop over time around nn.Linear, as in examples/language_model.py",
    ),
    **dict.fromkeys(
        ["MultiheadAttention", "TransformerEncoderLayer"], "the few lines of examples/attention.py"
    ),
    "NLLLoss": "nn.CrossEntropyLoss(), which also takes the result of log_softmax",
    "LogSoftmax": "F.log_softmax(x, axis)",
    "BCELoss": FUNCTIONAL["binary_cross_entropy"],
    "BCEWithLogitsLoss": "F.binary_cross_entropy_with_logits",
    "L1Loss": FUNCTIONAL["l1_loss"],
    "Upsample": FUNCTIONAL["interpolate"],
    "ConvTranspose2d": f"{FUNCTIONAL['interpolate']}, and then nn.Conv2d",
    "MaxPool1d": FUNCTIONAL["max_pool1d"],
    "AdaptiveAvgPool1d": "x.mean(-1, keepdims=True), for a length of 1",
    "EmbeddingBag": "nn.Embedding, and .mean(1)",
}
OPTIM = {"lr_scheduler": "optim.Scheduler(optimizer, optim.cosine(), total_steps), or pass a schedule to fit"}


@dataclass
class _Refusal:
    message: str

    def __get__(self, instance: object, kind: type) -> NoReturn:
        raise AttributeError(self.message)


def refusing(names: dict[str, str], what: str) -> Callable[[type[T]], type[T]]:
    """Give a class attributes that only raise. A `__getattr__` would slow down all its other attributes."""

    def decorate(kind: type[T]) -> type[T]:
        for name, ours in names.items():
            setattr(kind, name, _Refusal(f"{what} has no {name!r}. That is PyTorch's name; write {ours}"))
        return kind

    return decorate
