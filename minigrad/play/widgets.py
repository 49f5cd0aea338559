"""What the playground's two pages share: their frame, their plots, and their link to the address."""

from collections.abc import Iterable
from typing import Any

from bokeh.layouts import row
from bokeh.models import ColumnDataSource, CustomJS, Div
from bokeh.plotting import figure

_TEMPLATE = """
{% block preamble %}
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>body { max-width: 1180px; margin: 0 auto !important; padding: 4px 10px !important; }</style>
{% endblock %}
"""
_MENU = '<big><b>minigrad</b></big> &ensp; <a href="./">Train</a> · <a href="shape">One activation</a>'


def query_of(document: Any) -> dict[str, str]:
    arguments = document.session_context.request.arguments
    return {name: values[-1].decode(errors="replace") for name, values in arguments.items()}


def fill(document: Any, title: str, *parts: Any) -> None:
    document.title, document.template = f"{title} | minigrad", _TEMPLATE
    for part in (text(_MENU), *parts):  # in one layout, each change of a text would measure all plots again
        document.add_root(part)


def address_bar() -> Any:
    """An invisible widget. Whatever query it is given as its text goes into the browser's address."""
    widget = Div(visible=False)
    widget.js_on_change("text", CustomJS(code="history.replaceState(null, '', '?' + cb_obj.text)"))
    return widget


class Pacer:
    """The browser reports each picture that it has drawn, or a slow one would fall ever further behind."""

    def __init__(self) -> None:
        self.widget = ColumnDataSource(tags=[0], name="0")  # any model would do; this one draws nothing
        self.widget.js_on_change(
            "tags", CustomJS(code="const [n] = cb_obj.tags; setTimeout(() => cb_obj.name = `${n}`)")
        )

    def sent(self) -> None:
        self.widget.tags = [self.widget.tags[0] + 1]

    def is_ready(self) -> bool:
        """One picture may be on its way while the next is made."""
        return self.widget.tags[0] - int(self.widget.name) < 2


def text(html: str = "", **options: Any) -> Any:
    return Div(
        text=html, disable_math=True, sizing_mode="stretch_width", styles={"font-size": "14px"}, **options
    )


def flowing(parts: Iterable[Any]) -> Any:
    """Side by side on a laptop, and one below the other on a phone."""
    return row(*parts, sizing_mode="stretch_width", styles={"flex-wrap": "wrap", "align-items": "end"})


def plot(title: str, width: int = 350, height: int = 250, **options: Any) -> Any:
    drawn = figure(title=title, width=width, height=height, toolbar_location=None, tools="", **options)
    drawn.title.text_font_style, drawn.min_border_left = "normal", 45 if drawn.axis else 5
    drawn.center = []  # no grid
    for axis in drawn.axis:
        axis.minor_tick_line_color, axis.ticker.desired_num_ticks = None, 4
    return drawn
