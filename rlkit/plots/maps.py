"""Values, policies and paths, drawn on the map of a grid world."""

from contextlib import suppress
from functools import partial

import gymnasium as gym
import numpy as np
from gymnasium.envs.toy_text import CliffWalkingEnv, TaxiEnv
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Normalize, to_rgba
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from numpy.typing import ArrayLike

from rlengine import Env, environments, policies, spaces, world_of
from rlkit._support.number_format import with_minus
from rlkit.algorithms import epsilon_greedy
from rlkit.plots.actions import action_names, direction
from rlkit.plots.style import INK, axes, literal

# The agent never acts from these tiles, so they show neither a value nor an arrow.
FILLS = {"H": "#33424f", "#": "#777777", "C": "#8a5a33", "G": "#f3c94f"}
FLOOR = "#eef3f7"
LONGEST_PATH = 50
TAXI_STOPS = ("R", "G", "Y", "B")
# The outline of an arrow of length 1 that points to the right.
ARROW = np.array([[0, 1], [4, 1], [4, 3], [9, 0], [4, -3], [4, -1], [0, -1]]) / 9


def tiles_of(env: gym.Env) -> np.ndarray:
    """The map's letters: H is a hole, C a cliff, # a wall, S a start and G a goal."""
    core = env.unwrapped
    if isinstance(core, TaxiEnv):
        return np.full((5, 5), ".")
    if isinstance(core, CliffWalkingEnv):
        tiles = np.full((4, 12), ".")
        tiles[-1] = list("SCCCCCCCCCCG")
        return tiles
    tiles = np.array([list(row) for row in getattr(core, "desc", [])], "U1")
    if not tiles.size:
        tiles = np.full(getattr(core, "shape", spaces.grid_shape(env.observation_space)), ".")
    if tiles.ndim != 2 or tiles.size != spaces.table_shape(env)[0]:
        raise ValueError(
            "To be drawn, an environment needs a state for each tile, numbered row by row, and "
            "either a map, desc, or a shape = (rows, columns), or observations (row, column)."
        )
    return tiles


def on_map(
    env: Env,
    values: policies.ByState | None = None,
    policy: policies.ByState | None = None,
    *,
    title: str = "",
    passenger: str = "R",
    destination: str = "G",
    limits: tuple[float, float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw (S,) values as shades and numbers, and a policy as arrows.

    A policy is (S,) actions, or (S, A) probabilities or booleans; all that it may do is drawn.
    Either may also be a dictionary or a function of the state. A NaN value leaves its tile blank.
    Taxi is shown for one passenger (R, G, Y, B or "taxi") and one destination.

    >>> on_map("FrozenLake-v1", best.V, best.optimal)  # doctest: +SKIP
    """
    env = environments.make(env)
    tiles = tiles_of(env)
    n_states, _ = spaces.table_shape(env)
    height, width = tiles.shape
    inches = min(0.8, 3.2 / height, 9 / width)  # the side of a tile in a figure of its own
    ax = axes(ax, (max(width * inches + 0.2, 3), height * inches + 0.45))
    blank_map(ax, height, width)
    states = np.arange(tiles.size)  # the state that each tile shows, row by row
    if isinstance(env.unwrapped, TaxiEnv):
        states = _taxi_states(env.unwrapped, passenger, destination)
        _draw_walls_and_stops(ax, env.unwrapped)
        title = title or f"Passenger: {passenger}, destination: {destination}"
    if title:
        ax.set_title(literal(title))

    side = _side_in_points(ax, height, width)
    live = ~np.isin(tiles.ravel(), list(FILLS))
    if values is not None or policy is not None:
        live &= _described(env)[states]
    rows, columns = np.divmod(np.arange(tiles.size), width)
    centres = np.column_stack([columns, rows]) + 0.5
    fills = np.array([to_rgba(FILLS.get(tile, FLOOR)) for tile in tiles.ravel()])
    if side > 12:
        _draw_letters(ax, centres, tiles.ravel(), side)

    with_numbers = values is not None and side > 20
    if values is not None:
        by_state = policies.as_values(values, env.observation_space, states[live].tolist())
        shown = _checked_values(by_state, n_states)[states][live]
        fills[live] = _shades(shown, limits)
        if with_numbers:
            below_arrows = 0 if policy is None else 0.31
            _draw_numbers(ax, np.add(centres[live], (0, below_arrows)), shown, side)
    ax.pcolormesh(
        np.arange(width + 1),
        np.arange(height + 1),
        fills.reshape(height, width, 4),
        edgecolors="white",
        linewidth=min(side / 40, 1),
        zorder=0,
    )

    if policy is not None:
        chosen = _possible_actions(policy, env, states[live].tolist())[states][live]
        above_numbers = 0.14 if with_numbers else 0
        length = 0.3 if with_numbers else 0.4
        tails = np.subtract(centres[live], (0, above_numbers))
        _draw_actions(ax, tails, chosen, action_names(env), length, side)
    return ax


def blank_map(ax: Axes, height: int, width: int) -> None:
    """Axes on which the tile in row r and column c spans c to c + 1 and r to r + 1."""
    ax.set(xlim=(0, width), ylim=(height, 0), aspect="equal")
    ax.set_axis_off()


def _side_in_points(ax: Axes, height: int, width: int) -> float:
    """The side of a tile on these axes, in the unit of font sizes."""
    pixels = np.multiply(ax.get_position(original=True).size, ax.figure.bbox.size)
    across, down = pixels * 72 / ax.figure.dpi
    return min(across / width, down / height)


def _checked_values(values: ArrayLike, n_states: int) -> np.ndarray:
    if np.shape(values) != (n_states,):
        raise ValueError(
            f"values must have shape ({n_states},), got {np.shape(values)}. "
            "For a table of action values, pass Q.max(axis=1)."
        )
    return np.asarray(values)


def _possible_actions(policy: policies.ByState, env: gym.Env, states: list[int]) -> np.ndarray:
    """(S, A) booleans: whether the policy may take each action. A function is asked `states`."""
    everything = np.ones(spaces.table_shape(env), bool)
    table = np.asarray(policy)
    if table.dtype == bool and table.shape == everything.shape:
        return table
    first = spaces.first_of(env.action_space)
    return policies.as_probabilities(policy, env.observation_space, everything, states, first) > 0


def _described(env: gym.Env) -> np.ndarray:
    """(S,) booleans: false where a model derived from `step` has never been, and knows no value."""
    if not environments.plays_its_table(env):
        with suppress(environments.NoModelError):
            unknown = world_of(env).mdp.unknown
            if unknown is not None:
                return ~unknown
    return np.ones(spaces.table_shape(env)[0], bool)


def _shades(values: np.ndarray, limits: tuple[float, float] | None) -> np.ndarray:
    """A blue for each value, light enough to write on."""
    finite = values[np.isfinite(values)].astype(float)
    low, high = limits or (finite.min(initial=np.inf), finite.max(initial=-np.inf))
    depth = Normalize(low, high, clip=True)(values) if low < high else 0
    shades = colormaps["Blues"](0.03 + 0.5 * np.asarray(depth))
    return np.where(np.isnan(values)[:, None], to_rgba(FLOOR), shades)


def _write(ax: Axes, x: float, y: float, text: str, size: float, colour: str | None = None) -> None:
    ax.text(x, y, text, ha="center", va="center", size=size, color=colour)


def _type_size(side: float) -> float:
    return min(13, side / 3.4)


def _draw_letters(ax: Axes, centres: np.ndarray, letters: np.ndarray, side: float) -> None:
    for (x, y), letter in zip(centres, letters, strict=True):
        if letter == "H":
            _write(ax, x, y, "H", _type_size(side), "white")
        elif letter == "G":
            _write(ax, x, y, "G", _type_size(side), INK)
        elif letter == "S":  # in a corner, since the start has a value too
            _write(ax, x - 0.36, y - 0.32, "S", min(11, side / 3.5))


def _draw_numbers(ax: Axes, places: np.ndarray, values: np.ndarray, side: float) -> None:
    decimals = _decimals(values, side)
    for (x, y), value in zip(places, values, strict=True):
        if np.isnan(value):
            continue
        rounded = round(value, decimals) + 0.0  # adding 0.0 turns −0.0 into 0.0
        _write(ax, x, y, with_minus(f"{rounded:.{decimals}f}"), _type_size(side))


def _decimals(values: np.ndarray, side: float) -> int:
    """As many decimals as fit on a tile beside the largest value's whole part."""
    if np.issubdtype(values.dtype, np.integer):
        return 0
    largest = np.abs(values[np.isfinite(values)].astype(float)).max(initial=0)
    if largest <= 1.001:
        return 3 if side > 33 else 2
    return 1 if largest < 100 and side > 33 else 0


def _draw_actions(
    ax: Axes, tails: np.ndarray, chosen: np.ndarray, names: list[str], length: float, side: float
) -> None:
    """From each of the (tiles, 2) `tails`, draw the actions that its row of `chosen` marks.

    An action is an arrow if its name is a direction, and otherwise the first word of its name.
    """
    arrows: list[np.ndarray] = []
    for action, name in enumerate(names):
        places = tails[chosen[:, action]]
        if move := direction(name):
            down, right = np.array(move) / np.hypot(*move)
            rotation = [[right, down], [-down, right]]
            arrows.extend(places[:, None] + length * ARROW @ rotation)
            continue
        word = literal(name.replace("action ", "").split()[0])
        if side > 12:
            for x, y in places:
                ax.text(x, y, word, ha="center", va="center", size=10, weight="bold")
        else:  # shrunk to fit, and as one shape, since thousands of texts take seconds
            shape = TextPath((0, 0), word)
            centred = Path(
                shape.vertices - shape.get_extents().get_points().mean(axis=0), shape.codes
            )
            ax.scatter(
                places[:, 0], places[:, 1], (0.8 * side) ** 2, INK, marker=centred, linewidths=0
            )
    ax.add_collection(PolyCollection(arrows, facecolors=INK, linewidths=0), autolim=False)


def _taxi_states(taxi: TaxiEnv, passenger: str, destination: str) -> np.ndarray:
    """The state that each tile stands for, with this passenger and destination."""
    places = [*TAXI_STOPS, "TAXI"]
    if str(passenger).upper() not in places or str(destination).upper() not in TAXI_STOPS:
        raise ValueError(
            "passenger is one of R, G, Y, B and 'taxi'; destination one of the first four."
        )
    origin = places.index(passenger.upper())
    goal = places.index(destination.upper())
    return np.array([taxi.encode(row, column, origin, goal) for row, column in np.ndindex(5, 5)])


def _draw_walls_and_stops(ax: Axes, taxi: TaxiEnv) -> None:
    # Every second character of Taxi's map lies between two tiles, or on the outer edge.
    bars = np.argwhere(taxi.desc[1:-1, ::2] == b"|")
    walls = [[(x, y), (x, y + 1)] for y, x in bars if 0 < x < 5]
    ax.add_collection(LineCollection(walls, colors=INK, linewidths=3), autolim=False)
    for name, (row, column) in zip(TAXI_STOPS, taxi.locs, strict=True):
        ax.text(column + 0.05, row + 0.05, name, va="top", size=10, color="#b3400a", weight="bold")


def paths(env: Env, Q: ArrayLike, colour: str = INK, seed: int = 0, ax: Axes | None = None) -> Axes:
    """Draw one greedy episode for each of the (runs, S, A) tables, on a map from `on_map`."""
    env = spaces.numbered(environments.private_copy(env))
    ax = ax or on_map(env)
    _, width = tiles_of(env).shape
    rng = np.random.default_rng([seed, *colour.encode()])

    def greedy_action(table: np.ndarray, state: int, info: object) -> int:
        return epsilon_greedy(table[state], 0, rng)

    lines = []
    per_tile = 20 if isinstance(env.unwrapped, TaxiEnv) else 1
    for table in np.reshape(Q, (-1, *spaces.table_shape(env))):
        start, moves = policies.roll_out(env, partial(greedy_action, table), LONGEST_PATH, seed)
        states = [start, *(move.observation for move in moves)]
        rows, columns = np.divmod(np.array(states) // per_tile, width)
        # A small offset for each run keeps equal paths from hiding each other.
        lines.append(np.column_stack([columns, rows]) + rng.uniform(0.25, 0.75, 2))
    ax.add_collection(
        LineCollection(lines, colors=colour, linewidths=1.5, alpha=0.6), autolim=False
    )
    return ax
