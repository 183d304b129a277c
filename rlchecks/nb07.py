"""Checks for notebook 07, Q-learning."""

from collections.abc import Iterator

import gymnasium as gym
import numpy as np
from numpy.random import Generator

from rlchecks import samples
from rlchecks.diagnoses import AT_TRUNCATION, GAMMA_MISSING, PAST_TERMINATION, TILDE
from rlchecks.scripted import ENDINGS, TABLE, Corridor, random_corridor
from rlchecks.update_rules import Estimate, follows_rule
from rlchecks.whole_episodes import Trial
from rlkit.exercises.checking import Formula, cases_of, compare, function, predict, same
from rlkit.exercises.judging import Answer, Wrong
from rlkit.exercises.wording import contrast, short

USES_SARSA = "That is SARSA's target. Q-learning uses the best next action, whichever is taken."


def check_q_target(answer: Answer) -> None:
    def target(estimate: Formula, always: bool = False, discounted: bool = True) -> Formula:
        def of(
            reward: float, next_q: np.ndarray, next_action: int, terminated: bool, gamma: float
        ) -> float:
            if terminated and not always:
                return reward
            return reward + (gamma if discounted else 1) * estimate(next_q, next_action)

        return of

    def best(q: np.ndarray, action: int) -> float:
        return q.max()

    mistakes = {
        USES_SARSA: target(lambda q, action: q[action]),
        "argmax gives the best action. The target needs its value.": target(
            lambda q, _: q.argmax()
        ),
        PAST_TERMINATION: target(best, always=True),
        GAMMA_MISSING: target(best, discounted=False),
        TILDE: lambda reward, next_q, next_action, terminated, gamma: (
            reward + gamma * next_q.max() * (-1 - terminated)
        ),
    }
    rows = [
        (1, np.array(q, float), 0, terminated, 0.9)
        for q in ([2, 10, 4], [-7, -9, -3])
        for terminated in (False, True)
    ]

    def draw(rng: Generator) -> tuple[object, ...]:
        q = samples.values(rng, samples.whole(rng, 2, 6))
        action = int(rng.integers(len(q)))
        return samples.number(rng), q, action, samples.flag(rng), samples.rate(rng)

    cases = cases_of("reward next_q next_action terminated gamma", *rows, draw=draw)
    compare(answer, target(best), cases, mistakes)


def check_fall_chance(answer: Answer) -> None:
    mistakes = {
        "That is the chance of getting past safely.": 0.975**10,
        "Only one of the four random actions leads over the edge.": 1 - 0.9**10,
        "Adding the chances counts a walk with two falls twice. Start from no fall at all.": 0.25,
        "A random action is any of the four, the greedy one included.": 1 - (1 - 0.1 / 3) ** 10,
        "That is the chance on one tile.": 0.025,
    }
    predict(answer, 1 - 0.975**10, mistakes, tolerance=0.005)


def check_repaired_q_learning(answer: Answer) -> None:
    others: dict[str, Estimate] = {
        USES_SARSA: lambda step: step.ahead[step.next_action],
        "argmax gives the best action. The target needs its value.": (
            lambda step: float(step.ahead.argmax())
        ),
        "The best value is taken in the state just left. It should be the next state's.": (
            lambda step: step.here.max()
        ),
    }
    follows_rule(answer, lambda step: step.ahead.max(), others)


# The whole algorithm: Q-learning with a step size for each entry.

MANY = 1e12  # updates, beside which those of one episode change nothing
EPSILON = 0.5
UNCOUNTED = "counts is never changed. Count in place, so that the next episode knows."
LATE = "The count comes too late. Add 1 first, so that an entry's first step size is 1."
WHOLE_ROW = "It counts for the whole state. Each action has a count of its own."
NO_POWER = "power is not used: the step size is 1 / count ** power."
MISTAKES = UNCOUNTED, LATE, WHOLE_ROW, NO_POWER, PAST_TERMINATION, AT_TRUNCATION, GAMMA_MISSING


def _replay(trial: Trial, mistake: str | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Q and the counts after the actions that the answer took."""
    Q, counts = trial.fresh_tables().values()
    power = 1 if mistake == NO_POWER else trial.settings["power"]
    for state, action, reward, next_state, terminated in trial.steps(mistake):
        target = reward + (0 if terminated else trial.gamma(mistake) * Q[next_state].max())
        if mistake != UNCOUNTED:
            counts[state, slice(None) if mistake == WHOLE_ROW else action] += 1
        count = counts[state, action] - (mistake == LATE)
        Q[state, action] += (target - Q[state, action]) / count**power
    return Q, counts


def _trial(env: Corridor, Q: np.ndarray, counts: np.ndarray, power: float, gamma: float) -> Trial:
    settings = {"power": power, "epsilon": EPSILON, "gamma": gamma}
    return Trial(env, {"Q": Q, "counts": counts}, settings)


def _trials() -> Iterator[Trial]:
    for length in 1, 3:
        for ending in ENDINGS:
            yield _trial(Corridor(length, *ending), TABLE, np.full(TABLE.shape, 3.0), 0.5, 0.9)
    rng = np.random.default_rng(1)
    for _ in range(60):
        env = random_corridor(rng, samples.whole(rng, 1, 8))
        counts = rng.integers(4, size=env.shape).astype(float)
        power = samples.one_of(rng, 0.0, 0.5, 0.8, 1.0)
        yield _trial(env, samples.values(rng, *env.shape), counts, power, samples.rate(rng))


def check_counting_q_learning(answer: Answer) -> None:
    function(answer, "env", "Q", "rng", "counts", "power", "epsilon", "gamma")
    rng = np.random.default_rng(0)
    for trial in _trials():
        trial.play(answer, rng)
        Q, counts = got = tuple(trial.after.values())
        right_Q, right_counts = right = _replay(trial)
        if same(got, right):
            continue
        fits = (why for why in MISTAKES if same(got, _replay(trial, why)))
        if same(counts, right_counts):
            why = "An update is off. Its target uses the best value in the next state."
            detail = f"For Q, {contrast(Q, right_Q, 1e-6)}"
        else:
            why = "A count is off. Each step adds 1 to the entry that it updates."
            detail = f"For counts, {contrast(counts, right_counts, 1e-6)}"
        raise Wrong(
            f"{next(fits, why)}\nWith {trial.story()}, it took the actions "
            f"{short(trial.env.actions)}. {detail}."
        )

    def constant_step(
        env: gym.Env, Q: np.ndarray, rng: Generator, alpha: float, epsilon: float, gamma: float
    ) -> None:
        power = -np.log(alpha) / np.log(MANY)
        answer(env, Q, rng, np.full(Q.shape, MANY), power, epsilon, gamma)

    # The updates are right by now. This finds out whether the actions are ε-greedy.
    follows_rule(constant_step, lambda step: step.ahead.max(), {})
