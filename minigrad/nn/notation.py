"""Writing a learned function down, for NumPy or in LaTeX."""

from collections.abc import Iterable
from typing import Any

from minigrad.nn import activations
from minigrad.nn.module import built_in_class

# NumPy has no erf. GELU is max(x, 0) - |x|·Φ(-|x|), and this polynomial in |x| is a fit to ln Φ(-|x|).
# It gives GELU to within 1e-6 everywhere.
_LOG_TAIL = (
    "np.polyval([-0.0003280726, 0.004910635, -0.03592398, -0.3188425, -0.7976653, -0.6931733], np.abs(x))"
)

# Each piece in NumPy and in LaTeX. A fixed activation is under its class.
_SPELLINGS: dict[Any, tuple[str, str]] = {
    "times": ("{}*{}", r"{}\,{}"),
    "over": ("({})/{}", r"\frac{{1}}{{{1}}}\left({0}\right)"),
    "fraction": ("({})/({})", r"\frac{{{}}}{{{}}}"),
    "brackets": ("({})", r"\left({}\right)"),
    "power": ("{}**{}", "{}^{{{}}}"),
    "angle": ("np.pi/{}*{}", r"\frac{{\pi}}{{{}}}\,{}"),
    "cos": ("np.cos({})", r"\cos({})"),
    "sin": ("np.sin({})", r"\sin({})"),
    "abs": ("np.abs({})", "|{}|"),
    "sign": ("np.sign({})", r"\mathrm{{sign}}({})"),
    "max": ("np.maximum({}, 0)", r"\max({}, 0)"),
    "min": ("np.minimum({}, 0)", r"\min({}, 0)"),
    "clip": ("np.clip({}, {}, {})", r"\mathrm{{clip}}\left({}, {}, {}\right)"),
    "gaussian": ("np.exp(-{}*({})**2)", "e^{{-{}({})^2}}"),
    "chebyshev": ("np.polynomial.Chebyshev.basis({1})({0})", "T_{{{1}}}({0})"),
    "b_spline": (
        "(np.maximum(2 - np.abs({0}), 0)**3 - 4*np.maximum(1 - np.abs({0}), 0)**3)/6",
        r"B\left({}\right)",
    ),
    activations.ReLU: ("np.maximum(x, 0)", r"\max(x, 0)"),
    activations.LeakyReLU: ("np.maximum(x, 0) + {}*np.minimum(x, 0)", r"\max(x, 0) + {}\,\min(x, 0)"),
    activations.ELU: (
        "np.maximum(x, 0) + {}*np.expm1(np.minimum(x, 0))",
        r"\max(x, 0) + {}\,(e^{{\min(x, 0)}} - 1)",
    ),
    activations.Tanh: ("np.tanh(x)", r"\tanh(x)"),
    activations.Sigmoid: ("(1 + np.tanh(x/2))/2", r"\frac{{1}}{{1 + e^{{-x}}}}"),  # tanh cannot overflow
    activations.Softplus: ("np.logaddexp(0, x)", r"\ln(1 + e^x)"),
    activations.SiLU: ("x*(1 + np.tanh(x/2))/2", r"\frac{{x}}{{1 + e^{{-x}}}}"),
    activations.GELU: (f"np.maximum(x, 0) - np.abs(x)*np.exp({_LOG_TAIL})", r"x\,\Phi(x)"),
    activations.Sine: ("np.sin(x)", r"\sin(x)"),
    activations.Abs: ("np.abs(x)", "|x|"),
}


class Notation:
    """Puts one formula together. Its parts are text, and numbers that it rounds to `digits`."""

    def __init__(self, latex: bool, digits: int) -> None:
        self.latex, self.digits = latex, digits
        self.definitions: dict[str, str] = {}

    def __call__(self, piece: Any, *parts: Any) -> str:
        return _SPELLINGS[piece][self.latex].format(*map(self.text, parts))

    def text(self, part: Any) -> str:
        if isinstance(part, str):
            return part
        number = f"{part:.{self.digits}g}"
        mantissa, _, exponent = number.partition("e")
        return rf"{mantissa} \cdot 10^{{{int(exponent)}}}" if self.latex and exponent else number

    def sum(self, *parts: Any) -> str:
        return " + ".join(map(self.text, parts)).replace("+ -", "- ")

    def weighted(self, weights: Iterable[float], terms: Iterable[str]) -> str:
        return self.sum(*(self("times", weight, term) for weight, term in zip(weights, terms, strict=True)))

    def named(self, name: str, expression: str) -> str:
        """LaTeX defines the name behind the formula. NumPy's form is one expression, so it repeats this."""
        if not self.latex:
            return f"({expression})"
        while self.definitions.setdefault(name, expression) != expression:  # a learned base has its own
            name += "'"
        return name

    def base(self, layer: Any) -> str:
        kind = built_in_class("formula, in the base", layer, list(activations.FIXED.values()))
        return self(kind, getattr(layer, "negative_slope" if kind is activations.LeakyReLU else "alpha", ""))

    def with_definitions(self, formula: str) -> str:
        return r",\quad ".join([formula, *(f"{k} = {v}" for k, v in reversed(self.definitions.items()))])
