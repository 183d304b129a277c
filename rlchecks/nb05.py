"""Checks for notebook 05, learning from experience."""

import gymnasium as gym
import numpy as np
from numpy.random import Generator

from rlchecks import samples
from rlchecks.choices import any_best, compare_choices, evenly, first_best
from rlchecks.diagnoses import AT_TRUNCATION, FIXED_TIES, GAMMA_MISSING, PAST_TERMINATION
from rlchecks.whole_episodes import is_unlikely
from rlkit.exercises.checking import Formula, as_if, cases_of, compare, function, predict, same
from rlkit.exercises.judging import Answer, Wrong, trying
from rlkit.exercises.wording import Case, given, short


def check_epsilon_greedy(answer: Answer) -> None:
    def policy(greedy: Formula = any_best, explore: Formula = np.isfinite) -> Formula:
        return lambda q, epsilon: (1 - epsilon) * greedy(q) + epsilon * evenly(explore(q))

    def others(q: np.ndarray) -> np.ndarray:
        return (q < q.max()) | (np.ptp(q) == 0)

    def otherwise(case: Case, counts: np.ndarray) -> str:
        q = case["q"]
        if case["epsilon"] == 0 and q.max() < 0:
            return "It fails when all values are negative. Does a search for the best start from 0?"
        if case["epsilon"] == 0 and 0 < np.ptp(q) < 1e-9:
            return "Values that are merely close are not tied. Early estimates can be this small."
        if case["epsilon"] == 1 and not counts.all():
            return "Exploring should pick among all len(q) actions, and some are never picked."
        return "Explore with probability ε among all actions; otherwise take a best one."

    def draw(rng: Generator) -> tuple[np.ndarray, float]:
        return samples.values(rng, samples.whole(rng, 1, 10)), samples.one_of(
            rng, 0, 0, 0.2, 0.8, 1
        )

    mistakes = [(FIXED_TIES, policy(first_best))]
    for greedy in any_best, first_best:
        mistakes += [
            (
                "It explores when it should be greedy. Is the comparison with ε reversed?",
                lambda q, epsilon, greedy=greedy: policy(greedy)(q, 1 - epsilon),
            ),
            ("It never explores.", as_if(policy(greedy), epsilon=0)),
            ("It always explores.", as_if(policy(greedy), epsilon=1)),
            ("It takes the worst action.", policy(lambda q, greedy=greedy: greedy(-q))),
            (
                "Exploring leaves out the best action. It should pick among all of them.",
                policy(greedy, others),
            ),
        ]
    telling: list[tuple[list[float], float]] = [
        ([1, 5, 3], 0), ([-1, -5, -3], 0), ([1, 5, 3], 1), ([0, 0, 0, 0], 0), ([2, 7, 1, 7], 0),
        ([1e-12, 3e-12, 0], 0), ([1, 5, 3], 0.3), ([2, 7, 1, 7, 0, 3], 0.6), ([4, 4, 4, 1], 0),
    ]  # fmt: skip
    rows = [(np.array(q, float), epsilon) for q, epsilon in telling]
    cases = cases_of("q epsilon", *rows, draw=draw, count=40)
    cases += 12 * cases[6:9]  # a small error in the chances shows only in many draws
    compare_choices(answer, policy(), cases, mistakes, otherwise)


def check_new_mean(answer: Answer) -> None:
    mistakes = {
        "n already counts this reward.": lambda mean, reward, n: mean + (reward - mean) / (n + 1),
        "That gives the new reward as much weight as all the earlier ones together.": (
            lambda mean, reward, n: (mean + reward) / 2
        ),
        "Move by a share of the gap, reward − mean, not of the reward.": (
            lambda mean, reward, n: mean + reward / n
        ),
    }  # fmt: skip
    cases = cases_of(
        "mean reward n",
        (2.0, 6.0, 4),
        (0.0, 1.0, 1),
        draw=lambda rng: (samples.number(rng), samples.number(rng), samples.whole(rng, 1, 20)),
    )
    compare(answer, lambda mean, reward, n: mean + (reward - mean) / n, cases, mistakes)


def check_best_arm_share(answer: Answer) -> None:
    mistakes = {
        "A random pull can land on the best machine too.": 0.8,
        "That is the share of exploring pulls that land on it. Add the greedy ones.": 0.02,
        "A random pull picks among all ten machines, the best one included.": 0.8 + 0.2 / 9,
    }
    predict(answer, 0.82, mistakes, tolerance=1e-6)


def check_td_target(answer: Answer) -> None:
    def target(ends: Formula, discount: Formula = lambda gamma: gamma) -> Formula:
        return lambda reward, next_value, terminated, truncated, gamma: (
            reward + discount(gamma) * next_value * (not ends(terminated, truncated))
        )

    mistakes = {
        PAST_TERMINATION: target(lambda *_: False),
        AT_TRUNCATION: target(lambda terminated, truncated: terminated or truncated),
        GAMMA_MISSING: target(lambda terminated, _: terminated, lambda gamma: 1),
        "A step can be both terminated and truncated, and then termination decides.": target(
            lambda terminated, truncated: terminated and not truncated
        ),
    }  # fmt: skip
    rows = [
        (1, 10, terminated, truncated, 0.9)
        for terminated in (False, True)
        for truncated in (False, True)
    ]

    def draw(rng: Generator) -> tuple[object, ...]:
        flags = samples.flag(rng), samples.flag(rng)
        return samples.number(rng), samples.number(rng), *flags, samples.rate(rng)

    cases = cases_of("reward next_value terminated truncated gamma", *rows, draw=draw)
    compare(answer, target(lambda terminated, _: terminated), cases, mistakes)


# The whole algorithm, a bandit learner that counts its pulls.

PULLS = 1_000  # from the same tables, to measure the chance of each choice


class _Machines(gym.Env):
    """A bandit whose machines all pay the same known reward. It notes the pulls."""

    def __init__(self, n_actions: int, reward: float) -> None:
        self.observation_space = gym.spaces.Discrete(1)
        self.action_space = gym.spaces.Discrete(n_actions, seed=1)
        self.reward = reward
        self.running = False
        self.pulls: list[int] = []

    def reset(
        self, *, seed: int | None = None, options: object = None
    ) -> tuple[int, dict[str, object]]:
        self.running = True
        return 0, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, object]]:
        if not self.running:
            raise Wrong("An episode is one reset and then one pull. It pulls without a reset.")
        if not self.action_space.contains(action):
            raise Wrong(f"An action is the number of a machine, but step got {short(action)}.")
        self.running = False
        self.pulls.append(int(action))
        return 0, self.reward, True, False, {}


def _pull(
    answer: Answer, env: _Machines, case: Case, rng: Generator
) -> tuple[int, np.ndarray, np.ndarray]:
    """The machine that the answer pulls, and its two tables afterwards."""
    Q = case["Q"].copy()
    counts = case["counts"].copy()
    env.pulls.clear()
    with trying(lambda: given(case)):
        if answer(env, Q, rng, counts, case["patience"]) is ...:
            raise NotImplementedError
        if len(env.pulls) != 1:
            raise Wrong(f"One call should pull one machine. It made {len(env.pulls)} pulls.")
    return env.pulls[0], Q, counts


def _check_update(answer: Answer, case: Case, rng: Generator) -> None:
    reward = case["reward"]
    action, Q, counts = _pull(answer, _Machines(case["Q"].size, reward), case, rng)
    pulled = np.arange(Q.size) == action
    right_counts = case["counts"] + pulled
    n = right_counts[0, action]

    def moved(step_size: float) -> np.ndarray:
        return np.where(pulled, case["Q"] + step_size * (reward - case["Q"]), case["Q"])

    if not same(counts, right_counts):
        why = "Add 1 to the count of the machine that was pulled, in place, and to no other."
        result = f"counts = {short(counts)}, which should be {short(right_counts)}"
    elif not same(Q, moved(1 / n)):
        step_sizes = {
            "Q has not changed. Update it in place.": 0,
            "Count the pull first, and then divide: n includes this pull.": 1 / (n - 1),
            "The step size uses all the pulls. Each mean has its own n.": 1 / counts.sum(),
            "The estimate is just the last reward. Close only 1/n of the gap.": 1,
        }
        fits = (why for why, size in step_sizes.items() if same(Q, moved(size)))
        why = next(fits, "The pulled machine's estimate should move 1/n of the way to the reward.")
        result = f"Q = {short(Q)}, which should be {short(moved(1 / n))}"
    else:
        return
    raise Wrong(f"{why}\nWith {given(case)}, it pulled machine {action} and left {result}.")


def _shares(answer: Answer, case: Case, rng: Generator) -> np.ndarray:
    """How often each machine is pulled, from the same tables."""
    env = _Machines(case["Q"].size, reward=1.0)
    actions = [_pull(answer, env, case, rng)[0] for _ in range(PULLS)]
    return np.bincount(actions, minlength=case["Q"].size) / PULLS


def _choosing(
    rate: Formula = lambda epsilon: epsilon,
    greedy: Formula = lambda q: q == q.max(),
    explored: Formula = np.ones_like,
) -> Formula:
    """The function for each machine's chance. Replacing a default gives a mistaken version."""

    def chances(Q: np.ndarray, counts: np.ndarray, patience: float) -> np.ndarray:
        epsilon = rate(patience / (patience + counts.sum()))
        best = greedy(Q[0])
        others = explored(Q[0])
        return (1 - epsilon) * best / best.sum() + epsilon * others / others.sum()

    return chances


def _fits(shares: np.ndarray, chances: np.ndarray) -> bool:
    pairs = zip(shares, chances, strict=True)
    return not any(is_unlikely(share * PULLS, [chance] * PULLS) for share, chance in pairs)


def _check_choices(answer: Answer, cases: list[Case], rng: Generator) -> None:
    right = _choosing()
    mistakes = {
        FIXED_TIES: _choosing(greedy=lambda q: np.arange(len(q)) == q.argmax()),
        "Exploring picks among all the machines, the best included.": (
            _choosing(explored=lambda q: q < q.max())
        ),
        "It explores with chance 1 − ε, where it should with ε.": _choosing(lambda e: 1 - e),
        "It never explores.": _choosing(lambda _: 0),
    }
    otherwise = "Choose ε-greedily, with ε = patience / (patience + the pulls of all machines)."
    tried = [(case, _shares(answer, case, rng)) for case in cases]
    for case, shares in tried:
        if not _fits(shares, right(**case)):
            named = (
                why
                for why, wrong in mistakes.items()
                if all(_fits(got, wrong(**each)) for each, got in tried)
            )
            raise Wrong(
                f"{next(named, otherwise)}\nWith {given(case)}, the machines got the shares "
                f"{short(shares, 2)} of {PULLS:,} tries; their chances should be "
                f"{short(right(**case), 2)}."
            )


def _tables(rng: Generator) -> tuple[np.ndarray, np.ndarray, float, float]:
    n_actions = samples.whole(rng, 2, 12)
    counts = rng.integers(samples.one_of(rng, 1, 4, 200), size=(1, n_actions)).astype(float)
    patience = samples.one_of(rng, 1.0, 10.0, 300.0)
    return samples.values(rng, 1, n_actions), counts, patience, samples.number(rng)


def check_counting_bandit(answer: Answer) -> None:
    function(answer, "env", "Q", "rng", "counts", "patience")
    rng = np.random.default_rng(0)
    telling = np.array([[2.0, 4.0]]), np.array([[3.0, 3.0]]), 1.0, 12.0
    for case in cases_of("Q counts patience reward", telling, draw=_tables, count=50):
        _check_update(answer, case, rng)
    choices = cases_of(
        "Q counts patience",
        (np.array([[0.2, 0.7, 0.4]]), np.array([[2.0, 3.0, 4.0]]), 3.0),
        (np.array([[-1.0, -3.0, -1.0, -2.0]]), np.array([[20.0, 5.0, 10.0, 5.0]]), 10.0),
        (np.array([[0.0, 0.0, 0.0, 1.0]]), np.array([[0.0, 0.0, 0.0, 1.0]]), 1.0),
        (np.array([[1.0, 0.0]]), np.zeros((1, 2)), 0.5),
    )
    _check_choices(answer, choices, rng)
