"""Checks for notebook 16, exploration."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from rlchecks import samples
from rlchecks.scripted import Corridor
from rlchecks.whole_episodes import Trial
from rlkit.exercises.checking import Formula, as_if, cases_of, compare, function, predict, same
from rlkit.exercises.judging import Answer, Wrong
from rlkit.exercises.wording import given, short


def check_total_regret(answer: Answer) -> None:
    def regret(means: np.ndarray, counts: np.ndarray) -> float:
        return counts @ (means.max() - means)

    mistakes: dict[str, Formula] = {
        "The sign is reversed. A gap is the best mean less the arm's own.": (
            lambda **case: -regret(**case)
        ),
        "That is the regret of an average pull. Give the total over all the pulls.": (
            lambda means, counts: regret(means, counts) / counts.sum()
        ),
        "That is what the pulls earn. Regret is what they lose, against the best arm.": (
            lambda means, counts: counts @ means
        ),
        "Each gap counts once for every pull of its arm.": (
            lambda means, counts: np.sum(means.max() - means)
        ),
        "The gaps are measured from the arm with the highest mean, not the most pulled one.": (
            lambda means, counts: counts @ (means[counts.argmax()] - means)
        ),
        "argmax gives the number of the best arm. A gap needs its value, means.max().": (
            lambda means, counts: counts @ (means.argmax() - means)
        ),
        "That is a loss for each arm. Add them up.": (
            lambda means, counts: counts * (means.max() - means)
        ),
    }

    def draw(rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        arms = samples.whole(rng, 1, 12)
        return samples.values(rng, arms), rng.integers(samples.one_of(rng, 3, 200), size=arms)

    telling = np.array([0.5, 2.0, 1.0]), np.array([4, 3, 10])
    compare(answer, regret, cases_of("means counts", telling, draw=draw), mistakes)


def check_lasting_regret(answer: Answer) -> None:
    mistakes = {
        "That is the regret of one pull. The question asks for 1,000.": 0.04,
        "That is the number of random pulls. Each loses only the gap of its arm.": 100,
        "That would be so if every pull were random. Only a share ε is.": 400,
        "A random pull picks among all ten arms, the best included.": 400 / 9,
        "The mean of all ten arms already includes the best one. Do not allow for it twice.": 36,
        "That is what the agent earns. Regret is what it loses, against the best arm.": 760,
        "A random pull still earns something. It loses only the gap of its arm.": 80,
    }
    predict(answer, 40, mistakes)


def check_steps_to_goal(answer: Answer) -> None:
    def steps(length: int, p: float) -> float:
        return sum(p**-k for k in range(1, length + 1))

    mistakes = {
        "That is the number of attempts. An attempt can take several steps.": (
            lambda length, p: p**-length
        ),
        "Most attempts fail early, and take fewer steps than the chain is long.": (
            lambda length, p: length * p**-length
        ),
        "That would be so if a wrong step stayed in place. It leads back to the start.": (
            lambda length, p: length / p
        ),
        "That holds for p = 1/2 only. Use p in place of the coin.": as_if(steps, p=0.5),
        "The formula 2^(n+1) − 2 does not carry over to other coins. Go back to the recurrence.": (
            lambda length, p: p ** -(length + 1) - 2
        ),
        "That is for a chain one state shorter.": lambda length, p: steps(length - 1, p),
        "That is for a chain one state longer.": lambda length, p: steps(length + 1, p),
        "It is one step too many. A chain of length 0 takes no steps.": (
            lambda length, p: steps(length, p) + 1
        ),
        "p is the chance of going forward, not of going back.": (
            lambda length, p: steps(length, 1 - p)
        ),
    }

    def draw(rng: Generator) -> tuple[int, float]:
        return samples.whole(rng, 1, 12), samples.one_of(rng, 0.3, 0.4, 0.5, 0.6, 0.75)

    cases = cases_of("length p", (3, 0.25), (1, 0.1), (2, 0.5), (4, 0.9), (20, 0.6), draw=draw)
    compare(answer, steps, cases, mistakes, tolerance=1e-4)


# The whole algorithm, successive elimination.

NEVER = "No arm is ever dropped. Change `dropped` in place, once a round is complete."
MID_ROUND = "It drops arms in the middle of a round. Wait until those left have equal counts."
ALL_COUNTS = "It waits for the dropped arms' counts too. Compare only those of the arms left."
BEST_OF_ALL = "It measures from the best of all the arms. Use the best of those that are left."
COMES_BACK = "A dropped arm comes back. Once dropped, it stays dropped."
NO_ROOT = "The margin is c / n. It should be c / √n."
ALL_PULLS = "The margin uses the pulls of all the arms. n is the count of one arm that is left."
TWICE = "The margin is twice too wide. It is c / √n in all."
STALE = "It judges by the estimates from before the pull. Update first."
AT_MARGIN = "An arm exactly at the margin is dropped. With c = 0 that drops the best arm too."
UNEXPLAINED = "The wrong arms are dropped. Follow step 3 through this case by hand."
MISTAKES = (
    NEVER, MID_ROUND, ALL_COUNTS, BEST_OF_ALL, COMES_BACK, NO_ROOT, ALL_PULLS, TWICE, STALE,
    AT_MARGIN,
)  # fmt: skip


def _updated(trial: Trial) -> tuple[np.ndarray, np.ndarray]:
    """Q and N as they should be after the pull that was made."""
    (arm,) = trial.env.actions
    Q = trial.before["Q"].copy()
    N = trial.before["N"].copy()
    N[0, arm] += 1
    Q[0, arm] += (trial.env.rewards[0] - Q[0, arm]) / N[0, arm]
    return Q, N


def _dropped(trial: Trial, mistake: str | None = None, slack: float = 0) -> np.ndarray:
    """The flags after the pull: the right ones, or those of the mistake with this wording."""
    Q, N = _updated(trial)
    before = trial.before["dropped"]
    counts = N if mistake == ALL_COUNTS else N[~before]
    if mistake == NEVER or (np.ptp(counts) > 0 and mistake != MID_ROUND):
        return before
    if mistake == STALE:
        Q = trial.before["Q"]
    n = N[~before].min()
    divisors = {NO_ROOT: n, ALL_PULLS: np.sqrt(N.sum()), TWICE: np.sqrt(n) / 2}
    margin = trial.settings["c"] / divisors.get(mistake or "", np.sqrt(n))
    gaps = (Q if mistake == BEST_OF_ALL else Q[~before]).max() - Q
    behind = gaps >= margin if mistake == AT_MARGIN else gaps > margin + slack * (gaps > 0)
    return behind if mistake == COMES_BACK else before | behind


def _drops_mid_round(trial: Trial) -> bool:
    """Whether an arm was dropped while the counts differed, by whatever margin."""
    _, N = _updated(trial)
    left = ~trial.before["dropped"]
    return bool(np.ptp(N[left]) > 0 and trial.after["dropped"][left].any())


def _is_close_call(trial: Trial) -> bool:
    """Whether rounding could decide an arm's fate, so that right answers may differ."""
    return not np.array_equal(_dropped(trial, slack=-1e-9), _dropped(trial, slack=1e-9))


def _trial(Q: object, N: object, dropped: object, c: float, reward: float) -> Trial:
    tables = {
        "Q": np.array([Q], float),
        "N": np.array([N], float),
        "dropped": np.array([dropped], bool),
    }
    env = Corridor(1, True, False, [0, 0], [reward], (1, tables["Q"].size))
    return Trial(env, tables, {"c": c})


def _random_trial(rng: Generator) -> Trial:
    """Tables that a run could reach: in round n, the arms that are left have n or n − 1 pulls."""
    arms = samples.whole(rng, 1, 8)
    n = samples.one_of(rng, 1, 2, 3, 4, 9, 25, 100)
    dropped = rng.random(arms) < samples.one_of(rng, 0, 0.4) * (n > 1)
    waiting = rng.random(arms) < samples.one_of(rng, 0, 0, 0.5)
    due = rng.integers(arms)
    dropped[due] = False
    waiting[due] = True
    N = np.where(dropped, rng.integers(1, max(n, 2), arms), n - waiting)
    Q = rng.normal(samples.one_of(rng, -3, 0, 3), 1, arms).round(2) * (N > 0)
    c = samples.one_of(rng, 0.0, 0.5, 1.0, 2.0, 3.0, 5.0)
    return _trial(Q, N, dropped, c, round(rng.normal(0, 3), 1))


def _trials() -> list[Trial]:
    rng = np.random.default_rng(16)
    telling = [
        _trial([2, 1.25, 0.5], [3, 4, 4], [False] * 3, c=2.0, reward=2.0),
        _trial([2, 0, -3], [4, 3, 3], [False] * 3, c=2.0, reward=1.0),
        _trial([3, 1, 0.5, -1], [1, 3, 4, 4], [True, False, False, False], c=2.0, reward=1.0),
    ]
    drawn = [_random_trial(rng) for _ in range(400)]
    return telling + sorted(drawn, key=lambda trial: trial.before["Q"].size)


def _story(trial: Trial) -> str:
    pulled = f"it pulled arm {trial.env.actions[0]}, which paid {short(trial.env.rewards[0])}"
    return f"With {given(trial.before | trial.settings)}, {pulled}"


def _require_a_fair_pull(trial: Trial) -> None:
    (arm,) = trial.env.actions
    dropped = trial.before["dropped"][0]
    counts = trial.before["N"][0]
    if dropped[arm]:
        raise Wrong(f"It pulls a dropped arm. Choose among those that are left.\n{_story(trial)}.")
    if counts[arm] > counts[~dropped].min():
        raise Wrong(f"Of the arms that are left, pull one with the fewest pulls.\n{_story(trial)}.")
    for name, right in zip("QN", _updated(trial), strict=True):
        if not same(trial.after[name], right):
            raise Wrong(
                "Count the pull and update that arm's mean, in place, as `pull` does.\n"
                f"{_story(trial)}, and left {name} = {short(trial.after[name])}, which should be "
                f"{short(right)}."
            )


def _played(answer: Answer) -> Iterator[Trial]:
    rng = np.random.default_rng(0)
    for trial in _trials():
        trial.play(answer, rng)
        _require_a_fair_pull(trial)
        if not _is_close_call(trial):
            yield trial


def check_successive_elimination(answer: Answer) -> None:
    function(answer, "env", "Q", "rng", "N", "dropped", "c")
    trials = list(_played(answer))

    def fits(trial: Trial, mistake: str | None) -> bool:
        return np.array_equal(trial.after["dropped"], _dropped(trial, mistake))

    for trial in trials:
        if not fits(trial, None):
            named = (why for why in MISTAKES if all(fits(each, why) for each in trials))
            otherwise = MID_ROUND if _drops_mid_round(trial) else UNEXPLAINED
            raise Wrong(
                f"{next(named, otherwise)}\n{_story(trial)}, and left dropped = "
                f"{short(trial.after['dropped'])}, which should be {short(_dropped(trial))}."
            )
