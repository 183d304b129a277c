"""The check for notebook 11's whole experiment: tune, size the test, and test."""

from dataclasses import dataclass

import numpy as np

from rlkit import stats
from rlkit.exercises import samples
from rlkit.exercises.checking import function, returned, same
from rlkit.exercises.diagnoses import DDOF_MISSING
from rlkit.exercises.judging import Answer, Wrong, trying
from rlkit.exercises.nb08_whole import MADE_UP, Scorer
from rlkit.exercises.wording import given, short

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
