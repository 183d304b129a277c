"""The check for notebook 08's whole experiment: successive halving."""

from collections.abc import Iterable, Sequence
from numbers import Integral

import numpy as np

from rlkit.exercises import samples
from rlkit.exercises.checking import Formula, function, left_alone, returned
from rlkit.exercises.judging import Answer, Wrong, trying
from rlkit.exercises.wording import given, short

MADE_UP = "score = a stand-in that makes up its scores"
MISTAKES = {
    "worst": "It keeps the worse half. Sorting puts the lowest mean first.",
    "best run": "It ranks the settings by their best run. Rank them by their mean.",
    "same seeds": "A round uses earlier seeds again, whose luck chose the survivors.",
    "no doubling": "The number of runs must double from each round to the next.",
    "round down": "Of an odd number of settings, keep the larger half: 3 of 5.",
    "one round": "It picks the winner after one round. Drop only half, and go on.",
}


class Scorer:
    """Stands in for training: a run's score is made up, and depends on its setting and seed."""

    def __init__(self, luck: int) -> None:
        self.luck = luck
        self.asked: dict[float, list[int]] = {}

    def __call__(self, setting: float, seeds: Iterable[int]) -> np.ndarray:
        if not isinstance(seeds, Iterable):
            raise Wrong(f"score takes a range or a list of seeds, got {short(seeds)}.")
        seeds = list(seeds)
        if not 0 < len(seeds) <= 2_000 or not all(isinstance(s, Integral) for s in seeds):
            raise Wrong(f"score takes from 1 to 2,000 whole numbers as seeds, got {short(seeds)}.")
        self.asked[setting] = sorted([*self.asked.get(setting, []), *map(int, seeds)])
        angles = (np.array(seeds) + 1.0) * 12.9898 + setting * 78.233 + self.luck
        return 10 * (43758.5453 * np.sin(angles) % 1)

    def story(self) -> str:
        """The seeds on which each setting was run."""
        runs = [f"{setting} on {_span(seeds)}" for setting, seeds in sorted(self.asked.items())]
        return ", ".join(runs) or "nothing"


def _span(seeds: list[int]) -> str:
    if len(seeds) > 1 and seeds == list(range(seeds[0], seeds[-1] + 1)):
        return f"seeds {seeds[0]} to {seeds[-1]}"
    return f"seeds {short(seeds)}"


def _halving(score: Formula, settings: Sequence[float], runs: int, mistake: str = "") -> float:
    alive = list(settings)
    first = 0
    while len(alive) > 1:
        summary = np.max if mistake == "best run" else np.mean
        merit = {setting: summary(score(setting, range(first, first + runs))) for setting in alive}
        alive.sort(key=merit.__getitem__, reverse=mistake != "worst")
        half = (len(alive) + (mistake != "round down")) // 2
        alive = alive[: 1 if mistake == "one round" else half]
        first += 0 if mistake == "same seeds" else runs
        runs *= 1 if mistake == "no doubling" else 2
    return alive[0]


def check_successive_halving(answer: Answer) -> None:
    function(answer, "score", "settings", "runs")
    rng = np.random.default_rng(0)
    _hold(answer, [0.1, 0.2, 0.3, 0.4, 0.5], 2, luck=0)
    for luck in range(1, 60):
        settings = rng.permutation(np.arange(1, 20) / 20)[: samples.whole(rng, 1, 12)]
        _hold(answer, settings.tolist(), samples.whole(rng, 1, 4), luck)


def _hold(answer: Answer, settings: list[float], runs: int, luck: int) -> None:
    inputs = f"{MADE_UP}, {given({'settings': settings, 'runs': runs})}"
    theirs = Scorer(luck)
    with trying(lambda: inputs):
        lent = list(settings)
        winner = returned(answer(theirs, lent, runs))
        left_alone({"settings": lent}, {"settings": settings})
        if not isinstance(winner, float) or winner not in settings:
            raise Wrong(f"Return the winning setting itself, got {short(winner)}.")

    def agrees(mistake: str) -> bool:
        ours = Scorer(luck)
        return _halving(ours, settings, runs, mistake) == winner and ours.asked == theirs.asked

    if agrees(""):
        return
    ours = Scorer(luck)
    right = _halving(ours, settings, runs)
    fits = (why for name, why in MISTAKES.items() if agrees(name))
    why = "Each round scores every survivor once, on seeds that no round has used."
    if ours.asked == theirs.asked:
        why = "The runs are right. The winner is the setting with the last round's best mean."
    raise Wrong(
        f"{next(fits, why)}\nWith {inputs}, it ran {theirs.story()}, and "
        f"chose {winner}.\nIt should run {ours.story()}, and choose {right}."
    )
