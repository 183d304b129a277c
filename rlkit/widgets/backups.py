"""Stepping through dynamic programming, with one tile's backup spelled out."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from rlengine import MDP, Env, environments, policies
from rlkit._support.number_format import with_minus
from rlkit.plots.actions import action_names
from rlkit.plots.maps import blank_map, on_map, tiles_of
from rlkit.widgets.parts.canvas import Canvas, beside
from rlkit.widgets.parts.controls import back_and_next, gamma_slider, slider
from rlkit.widgets.parts.latest_definition import latest
from rlkit.widgets.parts.map_cursor import Cursor
from rlkit.widgets.parts.panel import Panel, View

COUNTS = (*range(21), 30, 50, 100)
FRACTIONS = {"⅓": 1 / 3, "¼": 1 / 4}


def backups(
    sweep: Callable[..., np.ndarray],
    env: Env,
    policy: ArrayLike | None = None,
    gamma: float = 0.99,
) -> Panel:
    """Play `sweep(P, policy, V, gamma)` from V = 0, or with no policy `sweep(P, V, gamma)`.

    >>> backups(two_array_sweep, "FrozenLake-v1", random_policy)  # doctest: +SKIP
    """
    env = environments.private_copy(env)
    mdp = MDP.from_env(env)
    names = action_names(env)
    height, width = tiles_of(env).shape
    if height * width != mdp.n_states:
        raise ValueError("backups needs a map with one state for each tile, which Taxi is not.")
    P = env.unwrapped.P  # type: ignore[attr-defined]
    chances = None
    if policy is not None:
        chances = policies.as_probabilities(policy, env.observation_space, mdp.allowed)

    canvas = Canvas((min(3.2 * width / height, 4.16), 3.2))
    (ax,) = canvas.axes
    blank_map(ax, height, width)
    canvas.freeze()
    cursor = Cursor(ax, (height, width), start=(height - 1, width - 2))

    def back_up_every_state(V: np.ndarray, gamma: float) -> np.ndarray:
        problem = [P] if chances is None else [P, chances]
        new = np.asarray(latest(sweep)(*problem, V.copy(), gamma), float)
        if new.shape != V.shape:
            raise ValueError(f"A sweep must return the new values, of shape {V.shape}.")
        return new

    def draw(count: int, gamma: float) -> View:
        V = before = np.zeros(mdp.n_states)
        for _ in range(count):
            before = V
            V = back_up_every_state(V, gamma)
        on_map(env, V, ax=ax)
        cursor.draw()
        row, column = cursor.tile
        state = row * width + column
        lines, value = _working(mdp, V, state, gamma, names, chances)
        following = back_up_every_state(V, gamma)
        # A sweep in place has already renewed the states before this one.
        partly_new = np.where(np.arange(len(V)) < state, following, V)
        _, in_place = _working(mdp, partly_new, state, gamma, names, chances)
        own = with_minus(f"The function's next sweep gives {following[state]:.3f}.")
        if np.isclose(following[state], value):
            lines.append(own)
        elif np.isclose(following[state], in_place):
            lines.append(f"{own} It uses newer values.")
        else:
            lines.append(f"{own} That is not this backup.")
        text = "Click a tile, then use the arrow keys."
        if not np.isclose(following[state], value):
            text = lines[-1]
        if count:
            text = f"Largest change in sweep {count}: {abs(V - before).max():.2g}. {text}"
        return View(beside(canvas.take(), lines, 23), text)

    controls = {"count": slider("sweeps", COUNTS, 3), "gamma": gamma_slider(gamma)}
    return Panel(
        "values on the map after each sweep, and one tile's backup",
        draw,
        controls,
        buttons=back_and_next(controls["count"]),
        keys=cursor.keys,
        click=cursor.click,
    )


def _working(
    mdp: MDP, V: np.ndarray, state: int, gamma: float, names: list[str], policy: np.ndarray | None
) -> tuple[list[str], float]:
    """A state's backup as lines of arithmetic, and its value: the actions' mean or maximum."""
    lines = [f"The book's backup of state {state} from these values, with γ = {gamma:g}"]
    q = np.zeros(len(names))
    for action, name in enumerate(names):
        terms = []
        for probability, next_state, reward, terminated in mdp.outcomes(state, action):
            if terminated:
                q[action] += probability * reward
                terms.append(f"{_chance(probability)}×({reward:g})")
            else:
                q[action] += probability * (reward + gamma * V[next_state])
                terms.append(f"{_chance(probability)}×({reward:g} + γ×{V[next_state]:.3f})")
        lines.append(f"{name}: {q[action]:.3f}")
        lines.append("   = " + " + ".join(terms))
    if policy is None:
        lines.append(f"The largest of these: {max(q):.3f}")
    else:
        taken = np.flatnonzero(policy[state])
        terms = [f"{_chance(policy[state, action])}×{q[action]:.3f}" for action in taken]
        lines.append(f"{' + '.join(terms)} = {policy[state] @ q:.3f}")
    return [with_minus(line) for line in lines], max(q) if policy is None else policy[state] @ q


def _chance(probability: float) -> str:
    for sign, value in FRACTIONS.items():
        if np.isclose(probability, value):
            return sign
    return f"{probability:.3g}"
