"""What both pages share. Bokeh draws the plots. All else is plain HTML in web/, which page.js keeps live."""

from typing import Any

from bokeh.models import ColumnDataSource, CustomJS
from bokeh.plotting import figure
from jinja2 import Environment, PackageLoader

from minigrad.viz import style

_TEMPLATES = Environment(loader=PackageLoader("minigrad.play", "web"), autoescape=True)


class Page:
    """One tab. A subclass writes `show`, `change` for a control, and a method for each of its `buttons`."""

    title: str
    buttons: tuple[str, ...]

    def __init__(self, document: Any) -> None:
        arguments = document.session_context.request.arguments
        self.query = {name: values[-1].decode(errors="replace") for name, values in arguments.items()}
        self.document, self.notes = document, list[str]()
        document.page = self  # Bokeh holds a callback only weakly, so the document must keep its page alive
        self.first_query = ""  # the settings that the notes are about
        self.heard = self.sent = self.drawn = 0  # counts of the visitor's actions, and of our pictures
        # Bokeh keeps the `tags` of any model the same on both sides. These two models draw nothing.
        self.outbox, self.inbox = ColumnDataSource(name="outbox"), ColumnDataSource(name="inbox")
        self.inbox.on_change("tags", self._receive)

    def open(self, template: str, plots: list[Any], **variables: Any) -> None:
        document = self.document
        for root in (*plots, self.outbox, self.inbox):
            document.add_root(root)
        document.template = _TEMPLATES.get_template(template)
        document.title = f"{self.title} | minigrad"
        document.template_variables.update(variables, style=style, heading=self.title)
        document.js_on_event("document_ready", CustomJS(code="connect(Bokeh.documents[0])"))
        # A server that was started again has lost the networks, so page.js says so and offers a reload.
        document.config.update(reconnect_session=False, notify_connection_status=False)
        self.show()

    def show(self) -> None:
        raise NotImplementedError

    def change(self, name: str, value: str) -> None:
        raise NotImplementedError

    def send(self, texts: dict[str, str], query: str, **state: Any) -> None:
        """The texts of elements, by their ids. `apply` in page.js lists the rest of the state."""
        self.sent += 1
        self.first_query = self.first_query or query
        if query != self.first_query:
            self.notes = []
        texts = {**texts, "notes": "\n".join(self.notes)}
        self.outbox.tags = [{"texts": texts, "query": query, "heard": self.heard, "sent": self.sent, **state}]

    def _receive(self, attribute: str, old: Any, new: Any) -> None:
        self.heard, name, value = new
        if name == "drawn":
            self.drawn = value
            return
        try:
            if name in self.buttons:
                getattr(self, name)(*value.split())
            else:
                self.change(name, value)
        finally:  # page.js sends no further action until it has an answer
            self.show()


def plot(name: str, **options: Any) -> Any:
    """It fills the box that the page has for this name. Its title is the box's caption, which can wrap."""
    drawn = figure(name=name, sizing_mode="stretch_both", toolbar_location=None, tools="", **options)
    drawn.min_border_left = 45 if drawn.axis else 5
    drawn.center = []  # no grid
    for axis in drawn.axis:
        axis.minor_tick_line_color, axis.ticker.desired_num_ticks = None, 4
    return drawn
