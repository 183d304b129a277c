"""Checks for notebook 11, the complete system."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from numbers import Integral

import numpy as np
from numpy.random import Generator

from rlchecks import samples
from rlchecks.constants import expecting
from rlchecks.diagnoses import DDOF_MISSING
from rlchecks.nb08 import MADE_UP, Scorer
from rlkit import stats
from rlkit.exercises.checking import Formula, cases_of, compare, function, returned, same
from rlkit.exercises.judging import Answer, Wrong, trying
from rlkit.exercises.wording import given, short


def check_top_up_policy(answer: Answer) -> None:
    def clipped(low: float, high: float) -> Formula:
        return lambda level: np.clip(level - np.arange(11), low, high)

    mistakes = {
        "With enough in stock, the order is 0, not negative.": clipped(-np.inf, 6),
        "The largest order is 6.": clipped(0, np.inf),
        "An order must lie between 0 and 6.": clipped(-np.inf, np.inf),
    }
    cases = cases_of("level", [4], [9], *([level] for level in range(11)))
    with expecting(answer, CAPACITY=10, LARGEST_ORDER=6):
        compare(answer, clipped(0, 6), cases, mistakes)


def check_fresh_seeds(answer: Answer) -> None:
    if isinstance(answer, Integral):
        raise Wrong(f"seeds={answer} counts from 0, so it includes the tuning seeds. Use a range.")
    seeds: list[Answer] = list(islice(answer, 100_000)) if isinstance(answer, Iterable) else [None]
    if not all(isinstance(seed, Integral) and int(seed) >= 0 for seed in seeds):
        raise Wrong("Give a list or a range of whole numbers, none below 0.")
    if used := sorted(set(seeds) & set(range(10))):
        raise Wrong(f"The seeds {used} were used for tuning. Their luck chose the winner.")
    if len(set(seeds)) < len(seeds):
        raise Wrong("A seed that is repeated gives the same run again, not more evidence.")
    if len(seeds) < 17:
        raise Wrong(f"{len(seeds)} runs are too few for that power. Ask stats.runs_needed.")


def check_honest_score(answer: Answer) -> None:
    def score(choose: Formula, report: Formula) -> Formula:
        return lambda scores: report(scores)[choose(scores).mean(axis=1).argmax()].mean()

    def first(scores: np.ndarray) -> np.ndarray:
        return np.hsplit(scores, 2)[0]

    def second(scores: np.ndarray) -> np.ndarray:
        return np.hsplit(scores, 2)[1]

    def both(scores: np.ndarray) -> np.ndarray:
        return scores

    def draw(rng: Generator) -> list[np.ndarray]:
        while True:
            scores = samples.values(rng, samples.whole(rng, 1, 5), 2 * samples.whole(rng, 1, 5))
            if len(set(first(scores).sum(axis=1))) == len(scores):  # a tie has no one winner
                return [scores]

    mistakes = {
        "It reports the runs that chose the winner, luck and all.": score(first, first),
        "It chooses and reports on the same runs.": score(both, both),
        "It chooses by the test runs, which makes them tuning runs.": score(second, second),
        "The test runs help to choose, so they are no longer fresh.": score(both, second),
        "The tuning runs are part of the reported mean.": score(first, both),
        "The halves are swapped: choose on the first, and report on the second.": (
            score(second, first)
        ),
    }
    tables = [[9, 7, 1, 3], [5, 5, 6, 8], [0, 1, 9, 7]], [[1, 2, 3, 4], [4, 3, 0, 1]]
    cases = cases_of("scores", *([np.array(table, float)] for table in tables), draw=draw)
    compare(answer, score(first, second), cases, mistakes)


# The whole experiment: tune, size the test, and test.

MISTAKES = {
    "no test": "It reports the runs that chose the winners, luck and all. Test on fresh seeds.",
    "old seeds": "The test includes the tuning seeds, whose luck chose the winners.",
    "shared seeds": "Both winners are tested on the same seeds. compare needs independent samples.",
    "unsized": "The test has as many runs as the tuning. Ask stats.runs_needed how many it needs.",
    "variance": "runs_needed takes a standard deviation. Take the root of the mean variance.",
    "ddof": DDOF_MISSING,
    "worst": "It chooses the setting with the lowest mean.",
    "best run": "It chooses the setting with the best single run. Choose by the mean.",
    "swapped": "The sign is reversed. The interval is for the first learner minus the second.",
}


@dataclass(frozen=True)
class Contest:
    """The arguments of one call, and the luck of its made-up scores."""

    first: list[float]
    second: list[float]
    runs: int
    difference: float
    luck: int

    def story(self) -> str:
        arguments = {name: value for name, value in vars(self).items() if name != "luck"}
        return f"{MADE_UP}, {given(arguments)}"

    def interval(self, score: Scorer, mistake: str = "") -> tuple[float, float]:
        winners = []
        tuning = []
        for settings in self.first, self.second:
            table = np.array([score(setting, range(self.runs)) for setting in settings])
            merit = table.max(axis=1) if mistake == "best run" else table.mean(axis=1)
            best = merit.argmin() if mistake == "worst" else merit.argmax()
            winners.append(settings[best])
            tuning.append(table[best])
        variance = float(np.var(tuning, axis=1, ddof=int(mistake != "ddof")).mean())
        sd = variance if mistake == "variance" else variance**0.5
        n = self.runs if mistake == "unsized" else stats.runs_needed(self.difference, sd)
        start = 0 if mistake == "old seeds" else self.runs
        starts = start, start if mistake == "shared seeds" else start + n
        tests = [score(x, range(seed, seed + n)) for x, seed in zip(winners, starts, strict=True)]
        a, b = tuning if mistake == "no test" else tests
        return (stats.compare(b, a) if mistake == "swapped" else stats.compare(a, b)).interval


def check_fair_contest(answer: Answer) -> None:
    function(answer, "score", "first", "second", "runs", "difference")
    rng = np.random.default_rng(0)
    _hold(answer, Contest([0.1, 0.2, 0.3], [0.6, 0.7, 0.8], 4, 3.0, luck=0))
    for luck in range(1, 20):
        settings = rng.permutation(np.arange(1, 20) / 20).tolist()
        first = settings[: samples.whole(rng, 1, 4)]
        second = settings[-samples.whole(rng, 1, 4) :]
        difference = samples.one_of(rng, 2.0, 3.0, 5.0)
        _hold(answer, Contest(first, second, samples.whole(rng, 3, 8), difference, luck))


def _hold(answer: Answer, contest: Contest) -> None:
    theirs = Scorer(contest.luck)
    with trying(contest.story):
        settings = list(contest.first), list(contest.second)
        got = returned(answer(theirs, *settings, contest.runs, contest.difference))
        if isinstance(got, stats.Comparison):
            raise Wrong("That is the whole comparison. Return its .interval.")
    ours = Scorer(contest.luck)
    right = contest.interval(ours)
    if same(got, right):
        return

    def explains(mistake: str) -> bool:
        try:
            return same(got, contest.interval(Scorer(contest.luck), mistake))
        except Wrong:  # this mistake asks for more runs than the scorer gives
            return False

    fits = (why for name, why in MISTAKES.items() if explains(name))
    why = "Compare the runs that it made with the plan."
    if ours.asked == theirs.asked:
        why = "The runs are right. Return the interval of the two tests' comparison."
    raise Wrong(
        f"{next(fits, why)}\nWith {contest.story()}, it ran {theirs.story()}, "
        f"and gave {short(got)}.\nIt should run {ours.story()}, and give {short(right)}."
    )
