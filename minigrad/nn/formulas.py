"""A trace as text, for NumPy or in LaTeX: what `layer.formula()` returns."""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from minigrad.core.modes import no_grad
from minigrad.core.stand_ins import Step
from minigrad.core.trace import simplified
from minigrad.guards.arguments import UsageError
from minigrad.nn.tracing import layer_trace, tensors_of
from minigrad.ops.activations import ERFC

LOGIC, SUM, PRODUCT, POWER, ATOM = range(5)  # how tightly a text holds together
# name: NumPy's spelling, LaTeX's, how tightly it holds, and how tightly each argument must
_SPELLINGS: dict[str, tuple[Any, ...]] = {
    "add": ("{} + {}", "{} + {}", SUM, SUM, SUM),
    "subtract": ("{} - {}", "{} - {}", SUM, SUM, PRODUCT),
    "negative": ("-{}", "-{}", PRODUCT, PRODUCT),
    "multiply": ("{}*{}", r"{}\,{}", PRODUCT, PRODUCT, PRODUCT),
    "divide": ("{}/{}", r"\frac{{{}}}{{{}}}", PRODUCT, PRODUCT, POWER),
    "power": ("{}**{}", "{}^{{{}}}", POWER, ATOM, ATOM),
    "less": ("{} < {}", "{} < {}", LOGIC, SUM, SUM),
    "greater": ("{} > {}", "{} > {}", LOGIC, SUM, SUM),
    "less_equal": ("{} <= {}", r"{} \leq {}", LOGIC, SUM, SUM),
    "greater_equal": ("{} >= {}", r"{} \geq {}", LOGIC, SUM, SUM),
    "equal": ("{} == {}", "{} = {}", LOGIC, SUM, SUM),
    "not_equal": ("{} != {}", r"{} \neq {}", LOGIC, SUM, SUM),
    "bitwise_and": ("{} & {}", r"{} \wedge {}", LOGIC, ATOM, ATOM),
    "bitwise_or": ("{} | {}", r"{} \vee {}", LOGIC, ATOM, ATOM),
    "astype": ("np.float64({})", r"\left[{}\right]", ATOM),
    "absolute": ("np.abs({})", r"\left|{}\right|", ATOM),
    "exp": ("np.exp({})", "e^{{{}}}", ATOM),
    "sqrt": ("np.sqrt({})", r"\sqrt{{{}}}", ATOM),
    "log1p": ("np.log1p({})", r"\ln(1 + {})", ATOM),
    "expm1": ("np.expm1({})", "(e^{{{}}} - 1)", ATOM),
    "erfc": (f"(1 - np.tanh({{0}}*np.polyval({ERFC}, {{0}}**2)/2))", r"\mathrm{{erfc}}({0})", ATOM, ATOM),
    # exp would overflow in NumPy's 1/(1 + e⁻ˣ), and warn.
    "logistic": ("(1 - np.tanh({}/2))/2", r"\frac{{1}}{{1 + e^{{{}}}}}", PRODUCT, PRODUCT),
}
_IN_LATEX = {name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "arctan")}
_IN_LATEX |= {"log": "ln", "maximum": "max", "minimum": "min"}


class Text(NamedTuple):
    text: str
    level: int = ATOM
    name: str = ""  # of the step that made it from `args`
    args: tuple[Any, ...] = ()


@no_grad
def formula(layer: Any, unit: int, latex: bool) -> str:
    per_unit, shared = tensors_of(layer)
    count = math.prod(layer.units) if per_unit else 1
    if not -count <= unit < count:
        raise IndexError(f"formula: unit must be from 0 to {count - 1}, not {unit}")
    rows = [x.numpy().reshape(count, -1)[unit] for x in per_unit.values()]
    numbers = np.concatenate([*rows, *(x.numpy().ravel() for x in shared.values()), []])
    if not np.isfinite(numbers).all():
        raise UsageError(f"formula: the weights of unit {unit} hold NaN or infinity")
    trace = simplified(layer_trace("formula", layer), numbers.tolist())
    is_double = all(x.dtype != np.float32 for x in (*per_unit.values(), *shared.values()))
    writer = Writer(bool(latex), digits=4 if latex else 17 if is_double else 9)
    order = [trace.steps[place] for place, _ in trace.schedule([trace.value])]
    uses = Counter(trace.steps[arg] for step in order for arg in set(step.args))
    (y,) = trace.replay([Text("x")], [trace.value], lambda step, *args: writer.take(step, args, uses[step]))
    return writer.whole(
        writer("add", writer("multiply", writer.number(0), Text("x")), y) if y.name == "number" else y
    )


class Writer:
    """Puts one formula together. A long part that is used twice gets a name."""

    def __init__(self, latex: bool, digits: int) -> None:
        self.latex, self.digits = latex, digits
        self.names: dict[str, str] = {}

    def take(self, step: Step, args: tuple[Text, ...], uses: int) -> Text:
        if step.name == "number":
            return self.number(step.value)
        part = self._tidy(step.name, *args)
        if uses > 1 and len(part.text) > (8 if self.latex else 200) and part.name != "power":
            name = f"u_{{{len(self.names) + 1}}}" if self.latex else f"u{len(self.names) + 1}"
            self.names[name] = part.text
            return Text(name)
        return part

    def _tidy(self, name: str, *args: Text) -> Text:
        """The step as a person would write it."""
        first, last = args[0], args[-1]
        if name == "multiply":
            (a, m), (b, n) = ((x.args[0], x.args[1].args[0]) if _is_power(x) else (x, 1) for x in args)
            if a.text == b.text:
                return self("power", a, self.number(m + n))
            if last.text == "-1":
                return self("negative", first)
            if last.name == "number":
                return first if last.text == "1" else self(name, last, first)
        elif name == "subtract" and last.name == "number":
            return self("add", first, self.number(-last.args[0]))
        elif name == "clip" and (
            open_ends := [end for end in args[1:] if end.args in ((np.inf,), (-np.inf,))]
        ):
            name, args = ("maximum", args[:2]) if open_ends[0] is last else ("minimum", args[::2])
            return first if len(open_ends) == 2 else self(name, *args)
        elif name == "divide" and first.text == "1" and (power := _exponent_below(last)):
            return self("logistic", power)
        return self(name, *args)

    def __call__(self, name: str, *args: Text) -> Text:
        if name not in _SPELLINGS and not self.latex and not hasattr(np, name):
            raise UsageError(f"formula: NumPy has no {name}; with latex=True it can be written")
        blanks = ", ".join(["{}"] * len(args))
        typeset = _IN_LATEX.get(name) or "mathrm{{" + name.replace("_", r"\_") + "}}"
        usual = f"np.{name}({blanks})", f"\\{typeset}({blanks})", ATOM
        *spellings, level = _SPELLINGS.get(name, usual)[:3]
        needs = [*_SPELLINGS.get(name, ())[3:], LOGIC, LOGIC, LOGIC]
        if self.latex and name in ("divide", "power", "erfc", "logistic"):  # braces hold them together
            needs = [ATOM if name == "power" else LOGIC, LOGIC]
        if name == "multiply" and args[1].text[0] in "-0123456789":
            needs[1] = ATOM + 1
        bracket = r"\left({}\right)" if self.latex else "({})"
        texts = [
            a.text if a.level >= need else bracket.format(a.text)
            for a, need in zip(args, needs, strict=False)
        ]
        text = spellings[self.latex].format(*texts).replace("+ -", "- ").replace("- -", "+ ")
        return Text(text.removeprefix("--"), POWER if self.latex and name == "exp" else level, name, args)

    def number(self, value: float) -> Text:
        text = repr(float(f"{value:.{self.digits}g}")).removesuffix(".0")
        mantissa, _, exponent = text.partition("e")
        if not math.isfinite(value):
            text = text.replace("inf", r"\infty" if self.latex else "np.inf").replace("nan", "np.nan")
        elif self.latex and exponent:
            return Text(rf"{mantissa} \cdot 10^{{{int(exponent)}}}", PRODUCT, "number", (value,))
        return Text(text, PRODUCT if text[0] == "-" else ATOM, "number", (value,))

    def whole(self, y: Text) -> str:
        """LaTeX defines the names behind the formula. NumPy's form stays one expression."""
        if self.latex:
            return r",\quad ".join(
                [y.text, *(f"{name} = {text}" for name, text in reversed(self.names.items()))]
            )
        definitions = "".join(f"{name} := {text}, " for name, text in self.names.items())
        return f"({definitions}{y.text})[-1]" if definitions else y.text


def _exponent_below(x: Text) -> Text | None:
    """a, if x is eᵃ + 1."""
    return x.args[0].args[0] if x.name == "add" and (x.args[0].name, x.args[1].text) == ("exp", "1") else None


def _is_power(x: Text) -> bool:
    """Whether it is a whole power, so that exponents may be added."""
    return x.name == "power" and x.args[1].name == "number" and x.args[1].args[0] % 1 == 0
