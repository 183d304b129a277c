"""What an algorithm is called with besides `env`, `Q` and `rng`, checked against its signature."""

import inspect
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from rlengine import Algorithm, isolation, name_of, seeding
from rlengine import settings as engine
from rlkit._support.arguments import fraction, number, suggest
from rlkit._support.provenance import plain_data, source_of
from rlkit.schedules import LinearDecay, Tabulated

OF_TRAIN = "episodes", "seeds", "checkpoints", "snapshots", "initial_q", "compiled", "test_episodes"
FRACTIONS = engine.FRACTIONS


class Course(NamedTuple):
    """One numeric setting. `samples` are values that show its type and its range."""

    by_episode: np.ndarray
    samples: list[object]
    by_step: tuple[float, float, float] = (0, 0, 0)


def read_settings(algorithm: Algorithm, given: dict[str, Any], episodes: int) -> engine.Settings:
    """Check the settings against the algorithm's signature and their ranges."""
    given = _bind(algorithm, given)
    record = dict(given)
    courses: dict[str, Course] = {}
    arrays: dict[str, np.ndarray] = {}
    constants: dict[str, object] = {}
    for name, value in given.items():
        if isinstance(value, LinearDecay):
            length = value.length if value.clock == "step" else 0
            column = value(np.arange(episodes), 0)
            courses[name] = Course(
                column, [value.start, value.end], (value.start, value.end, length)
            )
        elif _is_schedule(name, value):
            schedule = isolation.seal(value).open(seeding.Chance(0))  # it may keep count, or draw
            values = [schedule(episode) for episode in range(episodes)]
            courses[name] = Course(np.array(values), values)
            record[name] = Tabulated(getattr(value, "source", source_of(value)), np.array(values))
        elif name in FRACTIONS or (isinstance(value, Real) and not isinstance(value, bool)):
            courses[name] = Course(value, [value])
        elif isinstance(value, np.ndarray):
            arrays[name] = value
        else:
            constants[name] = value
    kinds = {name: _checked_kind(name, course.samples) for name, course in courses.items()}
    timetable = engine.Timetable(np.empty((len(courses), episodes)), np.empty((len(courses), 3)))
    for k, course in enumerate(courses.values()):
        timetable.by_episode[k] = course.by_episode
        timetable.by_step[k] = course.by_step
    return engine.Settings(plain_data(record), engine.Numbers(kinds, timetable), arrays, constants)


def _checked_kind(name: str, samples: list[object]) -> type:
    check = fraction if name in FRACTIONS else number
    values = [check(name, x) for x in samples]
    if name == "alpha" and not any(values):
        raise ValueError("alpha must be above 0, or nothing is learned. Try 0.1.")
    if name in FRACTIONS or not all(isinstance(x, Integral) for x in samples):
        return float
    if max(map(abs, values)) > 2**53:
        raise ValueError(f"{name} is too large to be held exactly. Pass it as a float.")
    return int


def _is_schedule(name: str, value: object) -> bool:
    if not callable(value):
        return False
    parameters = list(inspect.signature(value).parameters)
    if name in FRACTIONS and (len(parameters) != 1 or "step" in parameters[0]):
        raise TypeError(
            f"A schedule for {name} is a function of the episode alone, such as "
            "lambda episode: 0.99**episode, or rlkit.linear_decay(...), which can count steps."
        )
    return name in FRACTIONS or parameters == ["episode"]


def _bind(algorithm: Algorithm, given: dict[str, Any]) -> dict[str, Any]:
    """Every setting that the algorithm takes, with defaults filled in."""
    shape = "a function that plays one episode, such as sarsa(env, Q, rng, alpha, epsilon, gamma)"
    if not callable(algorithm):
        raise TypeError(f"The algorithm must be {shape}, got {algorithm!r}.")
    title = name_of(algorithm)
    declared = getattr(algorithm, "memory", {})
    everything = inspect.signature(algorithm).parameters.values()
    parameters = [p for p in everything if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    leading = [p.name for p in parameters[:3]]
    expected = ["env", "Q", "rng"]
    misplaced = any(n in expected and n != e for n, e in zip(leading, expected, strict=False))
    if len(leading) < 3 or misplaced or set(leading) & {*given, *FRACTIONS}:
        raise TypeError(f"{title} must take env, Q and rng first: it should be {shape}.")
    wanted = {p.name: p.default for p in parameters[3:]}
    if taken := [name for name in wanted if name in OF_TRAIN]:
        raise TypeError(f"{taken[0]} is an argument of train itself. Rename it in {title}.")
    for name in [*declared, *given]:
        if name not in wanted and not any(p.kind is p.VAR_KEYWORD for p in everything):
            known = [*wanted, *OF_TRAIN]
            raise TypeError(f"{title} has no setting {name!r}. {suggest(name, known)}")
        if name in declared and name in given:
            raise TypeError(f"{name} is {title}'s memory, which each run makes for itself.")
    bound = {name: value for name, value in (wanted | given).items() if name not in declared}
    if missing := [name for name, value in bound.items() if value is inspect.Parameter.empty]:
        raise TypeError(f"{title} needs a value for {' and '.join(missing)}: add {missing[0]}=...")
    return bound
