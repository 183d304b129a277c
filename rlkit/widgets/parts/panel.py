"""What every widget is made of: controls, a picture, and a line of status."""

import html
import io
import time
from collections.abc import Callable, Mapping
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple, TypedDict

import anywidget
import ipywidgets
import traitlets
from PIL import Image

from rlengine import own_code
from rlkit.plots.notebook_output import compact, picture_output, png_of
from rlkit.plots.style import FINER
from rlkit.widgets.parts.controls import Action, Control
from rlkit.widgets.parts.printout import Printout

HERE = Path(__file__).parent
DEAF_SECONDS = 2.0

Click = Callable[[float, float], None]  # takes x and y, in pixels from the lower left corner


class View(NamedTuple):
    """What a widget shows: a picture, and a line of text below it."""

    image: Image.Image
    text: str


class Event(TypedDict, total=False):
    """What `picture.js` sends: a key, a click, or the start of a gesture.

    `x` and `y` are in the PNG's pixels, from its lower left corner. A gesture is a drag or a
    key press, and `saw_stop` is whether the page already showed that the work had been stopped.
    """

    key: str
    x: float
    y: float
    gesture: bool
    saw_stop: bool


class Picture(anywidget.AnyWidget):
    """The kernel's side of `picture.js`."""

    _esm = (HERE / "picture.js").read_text(encoding="utf-8")
    _css = (HERE / "picture.css").read_text(encoding="utf-8")
    png = traitlets.Bytes().tag(sync=True)
    alt = traitlets.Unicode().tag(sync=True)
    width = traitlets.Int().tag(sync=True)
    pixels = traitlets.List(traitlets.Int(), [1, 1]).tag(sync=True)  # the PNG's width and height
    stopped = traitlets.Bool().tag(sync=True)
    wanted_keys = traitlets.List(traitlets.Unicode()).tag(sync=True)


class Panel(ipywidgets.VBox):
    """Calls `draw` with the controls' values whenever one changes, and shows what it returns.

    Args:
        alt: what the picture shows, for screen readers.
        draw: takes each control's value by name. If it raises, the error replaces the text.
        controls: sliders and menus, by the name of `draw`'s parameter.
        buttons: what each button does before the redraw, by its label.
        keys: the same for keys, by the browser's name for them, such as "ArrowUp".
        click: the same for a click on the picture.
        leaving: called when the student leaves a setting, once for a whole drag.
    """

    # After an interrupt, changes that were already on their way must not start the work again.
    # That holds for all panels, since they may share a function.
    deaf_until = 0.0

    def __init__(
        self,
        alt: str,
        draw: Callable[..., View],
        controls: Mapping[str, Control],
        buttons: Mapping[str, Action] | None = None,
        keys: Mapping[str, Action] | None = None,
        click: Click | None = None,
        leaving: Action = lambda: None,
    ) -> None:
        self.draw = draw
        self.controls = controls
        self.on_key = keys or {}
        self.on_click = click
        self.busy = False
        self.text = ""
        self.error = ""
        self.printed = ""
        self.leaving = leaving
        self.redraws_in_gesture: int | None = None  # None until a browser reports gestures

        self.picture = Picture(alt=alt, wanted_keys=list(self.on_key))
        self.picture.on_msg(self._receive)
        self.status = ipywidgets.HTML().add_class("rlkit-status")
        self.buttons = {name: self._button(name, does) for name, does in (buttons or {}).items()}
        for control in controls.values():
            control.observe(lambda _: self.update(), "value")
        row = ipywidgets.HBox([*controls.values(), *self.buttons.values()])
        row.add_class("rlkit-controls")
        super().__init__([row, self.picture, self.status])
        self.add_class("rlkit-panel")
        self.update()

    def update(self, action: Action = lambda: None) -> None:
        """Do something, then redraw. Controls that it changes cause no redraws of their own."""
        if self.busy or (self.picture.png and time.monotonic() < Panel.deaf_until):
            return
        self.busy = True
        self.add_class("rlkit-busy")
        printout = Printout()
        try:
            self.picture.stopped = False
            with redirect_stdout(printout), redirect_stderr(printout):
                action()
                self._redraw()
        except KeyboardInterrupt:
            self.error = "Stopped. Move a control to try again."
            if not self.picture.png:
                raise  # the cell itself was running, and the cells after it should not
            Panel.deaf_until = time.monotonic() + DEAF_SECONDS
            self.picture.stopped = True
        except Exception as error:
            self.error = own_code.describe(error)
        finally:
            self.printed = str(printout)
            self._show_status()
            self.remove_class("rlkit-busy")
            self.busy = False

    def _redraw(self) -> None:
        if not self.redraws_in_gesture:
            self.leaving()
        if self.redraws_in_gesture is not None:
            self.redraws_in_gesture += 1
        values = {name: control.value for name, control in self.controls.items()}
        view = self.draw(**values)
        self.text = view.text
        self.error = ""
        with self.picture.hold_sync():
            self.picture.width = round(view.image.width / FINER)
            self.picture.pixels = list(view.image.size)
            self.picture.png = png_of(view.image, compress_level=1)

    def _show_status(self) -> None:
        kind = "rlkit-error" if self.error else ""
        message = f'<span class="{kind}">{html.escape(self.error or self.text)}</span>'
        working = '<b class="rlkit-working">Working…</b>'  # picture.css shows it only while busy
        printed = f"<pre>{html.escape(self.printed)}</pre>" if self.printed else ""
        self.status.value = f'<div role="status">{message} {working}</div>{printed}'

    def _button(self, name: str, action: Action) -> ipywidgets.Button:
        button = ipywidgets.Button(description=name)
        button.on_click(lambda _: self.update(action))
        return button

    def _receive(self, picture: Picture, event: Event, buffers: list[bytes]) -> None:
        if "gesture" in event:
            self.redraws_in_gesture = 0
            if event["saw_stop"]:
                Panel.deaf_until = 0.0
        elif "key" in event:
            self.update(self.on_key[event["key"]])
        elif click := self.on_click:
            self.update(lambda: click(event["x"], event["y"]))

    def _repr_mimebundle_(self, **options: object) -> tuple[dict[str, object], dict[str, object]]:
        """The live widget, and a still picture of it for whoever reads without a kernel."""
        live = super()._repr_mimebundle_(**options)
        if not self.picture.png:
            return live | {"text/plain": self.error}, {}
        png = compact(Image.open(io.BytesIO(self.picture.png)))
        still = picture_output(png, f"Widget: {self.picture.alt}", self.picture.width)
        return live | still.data, still.metadata
