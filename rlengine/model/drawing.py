"""Refusing a policy that draws its action, where one call of it would be taken for the whole."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from rlengine.explore.branching import Brancher, Unlistable
from rlengine.explore.listed_draws import ListedChance
from rlengine.interface.isolation import Opener, seal
from rlengine.interface.seeding import global_generators

Policy = Callable[..., Any]
LEAST_CALLS = 20
DRAWS = (
    "The policy chooses at random, so its answer in a state is only a sample. Return each action's "
    "probability, as rlkit.greedy(Q) does. Or play it, with "
    "rlkit.evaluate(env, policy, episodes=1_000)."
)


def refuse_draws(
    policy_of: Callable[[], Policy], ask: Callable[[Policy, int], Any], states: Sequence[int]
) -> None:
    """Raise a `ValueError` unless `ask(policy_of(), state)` can only ever give one answer."""
    # A copy whose draws are listed shows even a rare one. `rng.random() < 0` goes only one way.
    brancher: Brancher[None] = Brancher(lambda variables: None)
    before = global_generators()
    try:
        with suppress(Exception):  # a bug shows below, in the real one
            twin = Opener(seal(policy_of()), ListedChance(brancher), quiet=True).load()  # type: ignore[arg-type]
            for state in states:
                brancher.trees_of(partial(_discarded, ask, twin, state), most=1)
    except Unlistable:
        raise ValueError(DRAWS) from None
    if global_generators() != before:  # it has drawn inside a library
        raise ValueError(DRAWS)
    # Any other source, such as a space that seeds itself, shows when a question is repeated.
    first = list(map(partial(ask, policy_of()), states))
    for _ in range(1 + LEAST_CALLS // len(states)):
        if not all(map(_same, first, map(partial(ask, policy_of()), states))):
            raise ValueError(DRAWS)


def _discarded(ask: Callable[[Policy, int], Any], policy: Policy, state: int) -> None:
    ask(policy, state)


def _same(first: Any, second: Any) -> bool:
    """Two answers that hold NaN are alike too. That is refused elsewhere, in better words."""
    return np.array_equal(first, second) or repr(first) == repr(second)
