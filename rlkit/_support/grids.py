"""The combinations of settings that a sweep tries: a whole grid, or random points."""

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from rlkit._support.arguments import whole

MOST_SETTINGS = 10_000
Grid = Mapping[str, Any]  # for each setting, its values or a SciPy distribution


def combinations(grid: Grid, samples: int | None, seed: int) -> list[dict[str, Any]]:
    """Every combination of the grid's values, or so many random ones."""
    if not isinstance(grid, Mapping) or not grid:
        raise TypeError(
            f"The grid must be a dictionary such as {{'alpha': [0.1, 0.5]}}, got {grid!r}."
        )
    options = {}
    for name, values in grid.items():
        if hasattr(values, "rvs") and samples is None:
            raise TypeError(f"{name} is a distribution, so say how many to draw: samples=20.")
        listed = isinstance(values, Iterable) and not isinstance(values, str)
        options[name] = list(values) if listed else values
        if not hasattr(values, "rvs") and not (listed and options[name]):
            raise TypeError(f"The grid needs a list of values for {name}, got {values!r}.")
    count = math.prod(map(len, options.values())) if samples is None else whole("samples", samples)
    if count > MOST_SETTINGS:
        raise ValueError(f"{count:,} settings are more than {MOST_SETTINGS:,}. Try samples=100.")
    if samples is None:
        return [
            dict(zip(options, row, strict=True)) for row in itertools.product(*options.values())
        ]
    rng = np.random.default_rng(seed)
    if not any(hasattr(values, "rvs") for values in options.values()):  # so draw no setting twice
        sizes = [len(values) for values in options.values()]
        drawn = rng.choice(math.prod(sizes), min(count, math.prod(sizes)), replace=False)
        rows = zip(*np.unravel_index(drawn, sizes), strict=True)
        return [{k: options[k][i] for k, i in zip(options, row, strict=True)} for row in rows]

    def draw(values: Any) -> Any:
        if hasattr(values, "rvs"):
            return np.asarray(values.rvs(random_state=rng)).item()
        return values[rng.integers(len(values))]

    return [{name: draw(values) for name, values in options.items()} for _ in range(count)]
