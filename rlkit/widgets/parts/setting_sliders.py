"""Sliders for an algorithm's numeric settings."""

import inspect
from collections.abc import Iterable, Mapping
from numbers import Integral, Real

from rlengine import Algorithm
from rlkit._support.arguments import fraction, number, suggest
from rlkit._support.settings import FRACTIONS, OF_TRAIN
from rlkit.results import SYMBOLS, Runs
from rlkit.widgets.parts.controls import GAMMAS, LAMBDAS, Control, slider

Wanted = Iterable[str] | Mapping[str, Iterable[float]]
TITLES = {
    "alpha": "step size α",
    "epsilon": "exploration ε",
    "gamma": "discount γ",
    "lam": "decay λ",
}
NOTCHES = {
    "alpha": (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 1.0),
    "epsilon": (0.0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0),
    "gamma": GAMMAS,
    "lam": LAMBDAS,
}
FACTORS = 0.01, 0.03, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 100  # of any other setting's first value
USUAL = {"alpha": 0.1, "epsilon": 0.1}


def with_defaults(algorithm: Algorithm, given: Mapping[str, object]) -> dict[str, object]:
    """The given settings, the algorithm's own numeric defaults, and 0.1 for a missing α or ε."""
    parameters = inspect.signature(algorithm).parameters
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    usual = {name: x for name, x in USUAL.items() if takes_any or name in parameters}
    own = {name: p.default for name, p in parameters.items() if _is_number(p.default)}
    return {**usual, **own, **given}


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def sliders_for(settings: Mapping[str, object], wanted: Wanted | None = None) -> dict[str, Control]:
    """The wanted sliders, or one for each number among the settings, apart from γ."""
    if wanted is None:
        fixed = {"gamma", *OF_TRAIN}
        wanted = [name for name, x in settings.items() if _is_number(x) and name not in fixed]
    controls = {}
    for name in [wanted] if isinstance(wanted, str) else wanted:
        listed = list(wanted[name]) if isinstance(wanted, Mapping) else []
        if name not in settings and not listed:
            raise TypeError(
                f"The slider for {name} needs a value to start from: add {name}=... "
                + suggest(name, settings)
            )
        first = settings[name] if name in settings else listed[len(listed) // 2]
        check = fraction if name in FRACTIONS else number
        start = check(name, first)
        notches = [check(name, x) for x in listed or _notches_around(name, start)]
        if name not in FRACTIONS and all(isinstance(x, Integral) for x in [first, *listed]):
            notches = [int(x) for x in notches if listed or int(x) or not start]
            start = int(start)
        controls[name] = slider(TITLES.get(name, name), notches, start)
    return controls


def _notches_around(name: str, value: float) -> Iterable[float]:
    return NOTCHES.get(name) or [float(f"{(value or 1) * factor:.3g}") for factor in FACTORS]


def pace(sliders: Iterable[Control], runs: Runs) -> None:
    """Retrain during a drag if training is fast, and otherwise when the slider is let go."""
    for control in sliders:
        control.continuous_update = runs.compiled


def in_words(chosen: Mapping[str, object]) -> str:
    """The sliders' values, such as "α = 0.1, ε = 0.3"."""
    return ", ".join(f"{SYMBOLS.get(name, name)} = {value:g}" for name, value in chosen.items())
