"""Checks for notebook 06, SARSA."""

import numpy as np
from numpy.random import Generator

from rlkit.exercises import samples
from rlkit.exercises.checking import (
    Formula,
    as_if,
    cases_of,
    compare,
    predict,
)
from rlkit.exercises.choices import any_best, compare_choices, evenly, first_best
from rlkit.exercises.diagnoses import (
    FIXED_TIES,
    GAMMA_MISSING,
    PAST_TERMINATION,
    REWARD_DISCOUNTED,
    TILDE,
)
from rlkit.exercises.judging import Answer
from rlkit.exercises.update_rules import Estimate, follows_rule
from rlkit.exercises.wording import Case

TOO_HIGH = (
    "A forbidden action wins. Marking it with an ordinary number fails when the allowed values are "
    "lower still; −np.inf is safe."
)


def check_sarsa_update(answer: Answer) -> None:
    def update(
        q: float, reward: float, next_q: float, terminated: bool, alpha: float, gamma: float
    ) -> float:
        return q + alpha * (reward + gamma * next_q * (not terminated) - q)

    def draw(rng: Generator) -> tuple[object, ...]:
        numbers = [samples.number(rng) for _ in range(3)]
        return *numbers, samples.flag(rng), samples.rate(rng), samples.rate(rng)

    names = "q reward next_q terminated alpha gamma"
    rows = (2, 1, 10, False, 0.5, 0.9), (2, 1, 10, True, 0.5, 0.9), (-3, -1, -4, False, 0.1, 0.5)
    mistakes = {
        PAST_TERMINATION: as_if(update, terminated=False),
        "A terminal step is learned from too: its target is the reward.": (
            lambda **c: c["q"] if c["terminated"] else update(**c)
        ),
        "A terminal step has the reward as its target, and still moves only α of the way.": (
            lambda **c: c["reward"] if c["terminated"] else update(**c)
        ),
        TILDE: (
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
    compare(answer, update, cases_of(names, *rows, draw=draw), mistakes)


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
        "The target uses the action that was just taken. SARSA chooses a new one in the next "
        "state, and uses that.": lambda step: step.ahead[step.action],
        "The target averages over the next actions, which is Expected SARSA. SARSA uses the one "
        "that it chooses.": (
            lambda step: (1 - step.epsilon) * step.ahead.max() + step.epsilon * step.ahead.mean()
        ),
    }
    follows_rule(answer, lambda step: step.ahead[step.next_action], others)


def check_masked_greedy(answer: Answer) -> None:
    def marked(low: float, greedy: Formula = any_best) -> Formula:
        return lambda q, mask: greedy(np.where(mask == 1, q, low))

    def position(greedy: Formula) -> Formula:
        return lambda q, mask: np.append(greedy(q[mask == 1]), np.zeros(np.sum(mask == 0)))

    def otherwise(case: Case, counts: np.ndarray) -> str:
        allowed = case["mask"] == 1
        if counts[~allowed].any() and case["q"][allowed].max() < -100:
            return TOO_HIGH
        if counts[~allowed].any():
            return "It picks a forbidden action."
        if counts[allowed].all() and case["q"][counts.argmax()] == case["q"][allowed].max():
            return "It sometimes explores. This choice should be greedy."
        return "It should take the best of the allowed actions, and each of them equally often."

    def draw(rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        mask = rng.integers(2, size=6, dtype=np.int8)
        mask[rng.integers(6)] = 1
        return samples.values(rng, 6), mask

    mistakes = [
        (FIXED_TIES, marked(-np.inf, first_best)),
        (
            "A forbidden action that ties with the best allowed one gets picked too.",
            lambda q, mask: evenly(q == q[mask == 1].max()),
        ),
        ("It ignores the values: take the best allowed action.", lambda q, mask: evenly(mask == 1)),
    ]
    for greedy in any_best, first_best:
        mistakes += [
            (
                "That is a position among the allowed actions, not the action's own number.",
                position(greedy),
            ),
            (TOO_HIGH, marked(0, greedy)),
            ("It ignores the mask.", lambda q, mask, greedy=greedy: greedy(q)),
        ]
    telling = [
        ([1, 0, 2, 9, 5, 0], [1, 0, 1, 0, 1, 0]),
        ([-3, -1, -2, -9, -5, -1], [1, 0, 1, 0, 1, 0]),
        ([4, 4, 1, 4, 0, 0], [0, 1, 1, 1, 0, 0]),
        ([0, 0, 0, 0, 0, 0], [1, 1, 0, 1, 0, 1]),
        ([-5e9, 0, -4e9, 0, 0, 0], [1, 0, 1, 0, 0, 0]),
    ]
    rows = [(np.array(q, float), np.array(mask, np.int8)) for q, mask in telling]
    cases = cases_of("q mask", *rows, draw=draw, count=60)
    cases += 10 * cases[2:4]  # rare exploring and uneven ties show only in many draws
    compare_choices(answer, marked(-np.inf), cases, mistakes, otherwise)
