"""Checks for notebook 06, SARSA."""

import numpy as np

from rlkit.exercises.checking import (
    Answer,
    Wrong,
    as_if,
    cases_of,
    compare,
    function,
    predict,
    short,
)
from rlkit.exercises.diagnoses import (
    FIXED_TIES,
    GAMMA_MISSING,
    PAST_TERMINATION,
    REWARD_DISCOUNTED,
    changes_input,
)
from rlkit.exercises.nb05 import shares
from rlkit.exercises.scripted import Estimate, follows_rule


def check_sarsa_update(answer: Answer) -> None:
    def update(
        q: float, reward: float, next_q: float, terminated: bool, alpha: float, gamma: float
    ) -> float:
        return q + alpha * (reward + gamma * next_q * (not terminated) - q)

    names = "q reward next_q terminated alpha gamma"
    rows = (2, 1, 10, False, 0.5, 0.9), (2, 1, 10, True, 0.5, 0.9), (-3, -1, -4, False, 0.1, 0.5)
    mistakes = {
        PAST_TERMINATION: as_if(update, terminated=False),
        "A terminal step is learned from too: its target is the reward.": (
            lambda **c: c["q"] if c["terminated"] else update(**c)
        ),
        "In Python ~False is −1. Write `not terminated`.": (
            lambda **c: update(
                **c | {"terminated": False, "next_q": c["next_q"] * (-1 - c["terminated"])}
            )
        ),
        GAMMA_MISSING: as_if(update, gamma=1),
        "That is the target. Move only a fraction α of the way there.": as_if(update, alpha=1),
        "The next action's value is left out of the target.": as_if(update, terminated=True),
        "That is the change. Return the old value plus it.": lambda **c: update(**c) - c["q"],
        "It adds α × target. The step is α × (target − q), the gap between the two.": (
            lambda **c: update(**c) + c["alpha"] * c["q"]
        ),
        "It moves away from the target: the TD error is target − q.": (
            lambda **c: 2 * c["q"] - update(**c)
        ),
        REWARD_DISCOUNTED: (lambda **c: update(**c | {"reward": c["gamma"] * c["reward"]})),
    }
    compare(answer, update, cases_of(names, *rows), mistakes)


def check_three_updates(answer: Answer) -> None:
    mistakes = {
        "Each update closes half of the gap that is left, not half of the first gap.": 30,
        "That is the target, which a step size below 1 approaches but never reaches.": 20,
        "That is the value after one update.": 10,
        "That is the value after two updates.": 15,
        "That is the value after four updates.": 18.75,
    }
    predict(answer, 17.5, mistakes, tolerance=0.01)


def check_repaired_sarsa(answer: Answer) -> None:
    others: dict[str, Estimate] = {
        "The target uses the best next action, which is Q-learning. SARSA uses the action that "
        "it takes next.": lambda step: step.ahead.max(),
    }
    follows_rule(answer, lambda step: step.ahead[step.next_action], others)


def check_masked_greedy(answer: Answer) -> None:
    function(answer, "q", "mask", "rng")
    cases = [
        ([1, 0, 2, 9, 5, 0], [1, 0, 1, 0, 1, 0]),
        ([-3, -1, -2, -9, -5, -1], [1, 0, 1, 0, 1, 0]),
        ([4, 4, 1, 4, 0, 0], [0, 1, 1, 1, 0, 0]),
        ([-5e9, 0, -4e9, 0], [1, 0, 1, 0]),
    ]
    for values, allowed in cases:
        q = np.array(values, float)
        mask = np.array(allowed, np.int8)
        got = shares(lambda rng, q=q, mask=mask: answer(q, mask, rng), len(q), draws=300)
        if q.tolist() != values or mask.tolist() != allowed:
            raise Wrong(changes_input("q" if q.tolist() != values else "mask"))
        best = (mask == 1) & (q == q[mask == 1].max())
        if np.array_equal(got > 0, best):
            continue
        why = "It should take the best of the allowed actions."
        if not got[~best].any():
            why = FIXED_TIES
        elif got[q[mask == 1].argmax()] == 1:
            why = "That is a position among the allowed actions, not the action's own number."
        elif got[mask == 0].any() and q.max() <= 0:
            why = "A forbidden action wins. Marking it with a number such as 0 fails when the "
            why += "allowed values are lower still; −np.inf is safe."
        elif not got[q < q[best].max()].any() and values == cases[2][0]:
            why = "A forbidden action that ties with the best allowed one gets picked too."
        elif np.all(got[mask == 1] > 0) and got[best].sum() > 0.5:
            why = "It sometimes explores. This choice should be greedy."
        elif got[mask == 0].any():
            why = "It picks a forbidden action."
        raise Wrong(
            f"{why}\nWith q = {short(q)} and mask = {short(mask)}, it chose "
            f"{short(np.flatnonzero(got))}; the best allowed: {short(np.flatnonzero(best))}."
        )
