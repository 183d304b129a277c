"""Sliders and menus."""

from collections.abc import Callable, Iterable

from ipywidgets import Dropdown, SelectionSlider

Control = SelectionSlider | Dropdown
Action = Callable[[], object]  # what a button or a key does; its result is ignored

GAMMAS = (0.0, 0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 1.0)
LAMBDAS = (0.0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 1.0)


def slider(name: str, values: Iterable[float], value: float) -> SelectionSlider:
    """A slider over the given values, and over the starting one if that is not among them."""
    options = [(_label(stop), stop) for stop in sorted({*values, value})]
    return SelectionSlider(description=name, options=options, value=value)


def _label(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:.3g}"


def gamma_slider(gamma: float) -> SelectionSlider:
    return slider("discount γ", GAMMAS, gamma)


def menu(name: str, options: Iterable[str | tuple[str, str]]) -> Dropdown:
    """A menu that starts at its first option. An option is a value, or a label and a value."""
    return Dropdown(description=name, options=list(options), layout={"width": "auto"})


def back_and_next(control: SelectionSlider) -> dict[str, Action]:
    """Two buttons that move a slider by one stop."""

    def move(by: int) -> None:
        last = len(control.options) - 1
        control.index = min(max(control.index + by, 0), last)

    return {"Back": lambda: move(-1), "Next": lambda: move(1)}
