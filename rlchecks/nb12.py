"""Checks for notebook 12, Expected SARSA and Double Q-learning."""

from collections.abc import Iterator
from itertools import pairwise, product

import numpy as np
from numpy.random import Generator

from rlchecks import samples
from rlchecks.scripted import ENDINGS, TABLE, Corridor, random_corridor
from rlchecks.whole_episodes import FIRST, LATER, Choice, Outcome, Step, Trial, follows, is_unlikely
from rlkit.exercises.checking import Formula, cases_of, compare, predict
from rlkit.exercises.judging import Answer, Wrong


def check_expected_value(answer: Answer) -> None:
    def mix(greedy: Formula, exploring: Formula) -> Formula:
        return lambda q, epsilon: (1 - epsilon) * greedy(q) + epsilon * exploring(q)

    mistakes = {
        "That is Q-learning's estimate. The policy explores too.": mix(np.max, np.max),
        "That is a random policy's value. Most choices are greedy.": mix(np.mean, np.mean),
        "Exploring can pick the best action too.": mix(np.max, lambda q: np.sort(q)[:-1].mean()),
        "The actions share ε between them: use their mean, not their sum.": mix(np.max, np.sum),
        "Tied best actions share 1 − ε. They do not each get it.": mix(
            lambda q: q[q == q.max()].sum(), np.mean
        ),
    }
    rows = [(np.array(q, float), e) for q, e in (([0, 8, 4, 0], 0.5), ([6, 6, -3], 0.3))]
    cases = cases_of(
        "q epsilon",
        *rows,
        draw=lambda rng: (samples.values(rng, samples.whole(rng, 2, 7)), samples.rate(rng)),
    )
    compare(answer, mix(np.max, np.mean), cases, mistakes)


def check_mean_of_max(answer: Answer) -> None:
    mistakes = {
        "That is the larger of the two means. Take the larger estimate first, then the mean.": 0,
        "That is the chance that the larger is +1. When it is not, it is −1.": 0.75,
    }
    predict(answer, 0.5, mistakes, tolerance=1e-6)


def check_double_estimate(answer: Answer) -> None:
    mistakes = {
        "One table both chooses and judges, which is plain Q-learning.": lambda a, b: a.max(),
        "b both chooses and judges, so its own noise is still selected.": lambda a, b: b.max(),
        "That is b's lowest value, whatever a says. Let a choose.": lambda a, b: b.min(),
        "That is the action that a chooses. Return b's value for it.": lambda a, b: a.argmax(),
        "The roles are swapped: a chooses, and b judges.": lambda a, b: a[b.argmax()],
        "Averaging the tables reduces the noise, but still takes its maximum.": (
            lambda a, b: (a + b).max() / 2
        ),
    }
    pairs = ([1, 5, 2], [7, -1, 3]), ([-4, -6], [2, 9])

    def draw(rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        a = samples.varied(rng, most=6)
        return a, samples.values(rng, len(a))

    cases = cases_of("a b", *(np.array(pair, float) for pair in pairs), draw=draw)
    compare(answer, lambda a, b: b[a.argmax()], cases, mistakes)


# The whole algorithm, Double Expected SARSA.

ONE_TABLE = "One table does both jobs. The learner says which action is best, and the judge scores."
ROLES = "The roles are swapped. The table that is updated says which action is best."
JUDGE_ALONE = "The judge picks its own best action, which brings the bias back. The learner picks."
BY_THE_MEAN = "Q picks the best next action, so the judge has a say in it. The learner picks alone."
NO_MEAN = "That is Double Q-learning. With chance ε the next action is any one: add that share."
LEARNERS_MEAN = "The exploring share is scored by the learner. The judge scores every action."
STALE_MEAN = "Q is not kept at the mean of Q1 and Q2. Set its entry after each update."
ERROR_FROM_Q = "The error is measured from Q. Measure it from the learner's own entry."


def _expected(
    learner: np.ndarray, judge: np.ndarray, epsilon: float, mistake: str | None
) -> set[float]:
    """The estimate for a next state with these rows, for each way of breaking a tie."""
    roles = {
        ONE_TABLE: (learner, learner),
        ROLES: (judge, learner),
        JUDGE_ALONE: (judge, judge),
        BY_THE_MEAN: (learner + judge, judge),
    }
    picks, scores = roles.get(mistake or "", (learner, judge))
    share = 0 if mistake == NO_MEAN else epsilon
    mean = (learner if mistake == LEARNERS_MEAN else scores).mean()
    return {(1 - share) * best + share * mean for best in scores[picks >= picks.max() - 1e-9]}


def _double_expected_sarsa(trial: Trial, mistake: str | None) -> Iterator[Outcome]:
    def after(so_far: Outcome, step: Step) -> Iterator[Outcome]:
        old = so_far.tables
        entry = step.state, step.action
        choice = Choice(LATER if so_far.choices else FIRST, tuple(old["Q"][step.state]), entry[1])
        for coin, (learner, judge) in enumerate([("Q1", "Q2"), ("Q2", "Q1")]):
            rows = old[learner][step.next_state], old[judge][step.next_state]
            for ahead in _expected(*rows, trial.settings["epsilon"], mistake):
                new = {name: table.copy() for name, table in old.items()}
                target = step.reward + (0 if step.terminated else trial.gamma(mistake) * ahead)
                error = target - old["Q" if mistake == ERROR_FROM_Q else learner][entry]
                new[learner][entry] += trial.settings["alpha"] * error
                new["Q"][entry] = (new["Q1"][entry] + new["Q2"][entry]) / 2
                yield Outcome(new, [*so_far.choices, choice], [*so_far.draws, coin])

    outcomes = [Outcome(trial.before, [])]
    for step in trial.steps(mistake):
        outcomes = [each for so_far in outcomes for each in after(so_far, step)]
    for outcome in outcomes:
        if mistake == STALE_MEAN:
            del outcome.tables["Q"]
        yield outcome


def _trials() -> list[Trial]:
    def trial(env: Corridor, Q1: np.ndarray, Q2: np.ndarray, **settings: float) -> Trial:
        return Trial(env, {"Q": (Q1 + Q2) / 2, "Q1": Q1, "Q2": Q2}, settings)

    trials = [
        trial(Corridor(length, *ending), TABLE, TABLE[::-1], alpha=0.5, epsilon=0.5, gamma=0.9)
        for length, ending in product((1, 2), ENDINGS)
    ]
    rng = np.random.default_rng(12)
    for _ in range(250):
        env = random_corridor(rng, samples.whole(rng, 1, 4))
        Q1, Q2 = samples.values(rng, 2, *env.shape, ties=False)
        alpha = samples.one_of(rng, 0.1, 0.25, 0.5, 1.0)
        epsilon = samples.one_of(rng, 0.0, 0.25, 0.5, 1.0)
        gamma = samples.one_of(rng, 0.5, 0.9, 1.0)
        trials.append(trial(env, Q1, Q2, alpha=alpha, epsilon=epsilon, gamma=gamma))
    return trials


def check_double_expected_sarsa(answer: Answer) -> None:
    mistakes = STALE_MEAN, NO_MEAN, ONE_TABLE, ROLES, JUDGE_ALONE, BY_THE_MEAN, LEARNERS_MEAN
    fitting = follows(answer, _double_expected_sarsa, _trials(), (*mistakes, ERROR_FROM_Q))
    tosses = [outcomes[0].draws for outcomes in fitting if len(outcomes) == 1]
    coins = [coin for episode in tosses for coin in episode]
    if is_unlikely(sum(coins), [0.5] * len(coins)):
        raise Wrong(f"The coin is not fair: Q2 learned from {sum(coins)} of {len(coins)} steps.")
    changes = [a != b for episode in tosses for a, b in pairwise(episode)]
    if is_unlikely(sum(changes), [0.5] * len(changes)):
        raise Wrong(
            "Toss the coin afresh at every step. Within episodes, the learner changed at "
            f"{sum(changes)} of {len(changes)} steps, where it should at about half."
        )
