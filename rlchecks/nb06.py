"""Checks for notebook 06, SARSA."""

import gymnasium as gym
import numpy as np
from numpy.random import Generator

from rlchecks import samples
from rlchecks.choices import any_best, compare_choices, evenly, first_best
from rlchecks.diagnoses import FIXED_TIES, GAMMA_MISSING, PAST_TERMINATION, REWARD_DISCOUNTED, TILDE
from rlchecks.scripted import ENDINGS, Corridor, play_to_the_end, random_corridor
from rlchecks.update_rules import Estimate, follows_rule
from rlchecks.whole_episodes import is_unlikely
from rlkit.exercises.checking import Formula, as_if, cases_of, compare, function, predict, same
from rlkit.exercises.judging import Answer, Wrong, trying
from rlkit.exercises.wording import Case, given, short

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


# The whole algorithm: SARSA with an ε for each state.

MANY = 1e12  # visits, beside which those of one episode change nothing
REPEATS = 200
# The states of an episode of two steps, their visits before it, and the patience.
EXPLORING = [
    ([0, 1, 2], [0.0, 900.0, 0.0], 0.25),
    ([2, 1, 0], [900.0, 0.0, 900.0], 0.25),
    ([1, 1, 2], [900.0, 0.0, 900.0], 0.01),
    ([1, 2, 0], [0.0, 12.0, 2.0], 4.0),
]


def check_counting_sarsa(answer: Answer) -> None:
    function(answer, "env", "Q", "rng", "visits", "alpha", "patience", "gamma")
    rng = np.random.default_rng(0)
    for ending in ENDINGS:
        _counts(answer, Corridor(2, *ending), np.array([3.0, 0.0, 5.0, 1.0]), rng)
    cases = np.random.default_rng(1)
    for _ in range(20):
        env = random_corridor(cases, samples.whole(cases, 1, 6))
        _counts(answer, env, cases.integers(9, size=env.shape[0]).astype(float), rng)
    for states, visits, patience in EXPLORING:
        _explores(answer, states, np.array(visits), patience, rng)
    _updates(answer)


def _play(
    answer: Answer, env: Corridor, Q: np.ndarray, before: np.ndarray, wait: float, rng: Generator
) -> np.ndarray:
    """The visits after one episode."""
    visits = before.copy()
    settings = {"alpha": 0.1, "patience": wait, "gamma": 0.9}
    case = {"Q": Q.copy(), "visits": before} | settings
    with trying(lambda: f"{given(case)}, on {env.story()}"):
        play_to_the_end(env, lambda *first: answer(*first, visits, *settings.values()), Q, rng)
    return visits


def _counts(answer: Answer, env: Corridor, before: np.ndarray, rng: Generator) -> None:
    def after(states: list[int]) -> np.ndarray:
        return before + np.bincount(np.array(states, int), minlength=len(before))

    got = _play(answer, env, np.zeros(env.shape), before, 2.0, rng)
    right = after(env.states[:-1])
    if same(got, right):
        return
    mistakes = {
        "visits is never changed. Count in place, so that the next episode knows.": before,
        "It counts the state arrived in. Count the state in which the action was taken.": (
            after(env.states[1:])
        ),
        "The last state is counted, although no action is taken there.": after(env.states),
        "The last step is not counted.": after(env.states[:-2]),
        "The counts start afresh. They must add up over all episodes.": right - before,
    }
    why = next((why for why, wrong in mistakes.items() if same(got, wrong)), "A count is off.")
    raise Wrong(
        f"{why}\nOn {env.story()}, visits went from {short(before)} to {short(got)}; "
        f"it should be {short(right)}."
    )


def _explores(
    answer: Answer, states: list[int], visits: np.ndarray, patience: float, rng: Generator
) -> None:
    """Object if either of two actions strays from the greedy one more or less than it should."""
    table = 100 * np.eye(3, 8)  # in state s, action s is greedy by more than an update can undo
    strays = np.zeros(2)
    for _ in range(REPEATS):
        env = Corridor(2, True, False, states, shape=(3, 8))
        _play(answer, env, table.copy(), visits, patience, rng)
        strays += np.not_equal(env.actions, states[:2])
    counts = visits[states[0]], visits[states[1]] + (states[0] == states[1])
    for step, count in enumerate(counts):
        epsilon = patience / (patience + count)
        chance = epsilon * 7 / 8
        if not is_unlikely(strays[step], [chance] * REPEATS):
            continue
        why = "The first action has the wrong ε. It is patience / (patience + visits[state])."
        if step and states[0] == states[1]:
            why = "The count comes too late. Add the visit before choosing the next action."
        elif step:
            why = "The next action has the wrong ε. Work it out anew, from the next state's visits."
        raise Wrong(
            f"{why}\nWith {given({'visits': visits, 'patience': patience})}, on {env.story()}, "
            f"action number {step + 1} has ε = {epsilon:.2g}. Among 8 actions, it should miss the "
            f"greedy one about {REPEATS * chance:.0f} times in {REPEATS}; it did "
            f"{strays[step]:.0f} times."
        )


def _updates(answer: Answer) -> None:
    def plain_sarsa(
        env: gym.Env, Q: np.ndarray, rng: Generator, alpha: float, epsilon: float, gamma: float
    ) -> None:
        visits = np.full(len(Q), MANY * (1 - epsilon))
        answer(env, Q, rng, visits, alpha, MANY * epsilon, gamma)

    others: dict[str, Estimate] = {
        "The target uses the best next action. SARSA uses the one that is taken next.": (
            lambda step: step.ahead.max()
        ),
        "The target uses the action just taken. SARSA uses the one that is taken next.": (
            lambda step: step.ahead[step.action]
        ),
    }
    try:
        follows_rule(plain_sarsa, lambda step: step.ahead[step.next_action], others)
    except Wrong as wrong:
        note = "In this trial, visits and patience made every state's ε equal to epsilon."
        raise Wrong(f"{wrong}\n{note}") from None
