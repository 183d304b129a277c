"""Checks for notebook 08, evaluating and tuning."""

from collections.abc import Iterable, Sequence
from numbers import Integral

import gymnasium as gym
import numpy as np
from numpy.random import Generator

from rlchecks import samples
from rlchecks.diagnoses import DDOF_MISSING, SD_FOR_SE
from rlchecks.scripted import TABLE, Corridor, random_corridor
from rlkit.exercises.checking import (
    Formula,
    cases_of,
    compare,
    function,
    left_alone,
    predict,
    returned,
    same,
)
from rlkit.exercises.judging import LINES_FOR_A_CASE, Answer, Wrong, trying
from rlkit.exercises.wording import given, short


class Tested(gym.Env):
    """Plays a list of scripted episodes, and objects to anything but a greedy test of `Q`."""

    def __init__(self, Q: np.ndarray, scripts: list[Corridor]) -> None:
        self.observation_space = gym.spaces.Discrete(Q.shape[0])
        self.action_space = gym.spaces.Discrete(Q.shape[1])
        self.greedy = Q.argmax(axis=1).tolist()
        self.scripts = scripts
        self.finished = 0
        self.steps: int | None = None  # None between episodes
        self.pending_seed: int | None = None
        self.seeds: set[int] = set()
        self.strays: list[tuple[int, object]] = []

    def reset(
        self, *, seed: int | None = None, options: object = None
    ) -> tuple[int, dict[str, object]]:
        if self.steps:
            raise Wrong("It resets before the episode is terminated or truncated.")
        self.pending_seed = seed
        self.steps = 0
        return self.scripts[self.finished % len(self.scripts)].states[0], {}

    def step(self, action: Answer) -> tuple[int, float, bool, bool, dict[str, object]]:
        if self.steps is None:
            raise Wrong("It steps outside an episode. Reset for each, and stop on either flag.")
        if self.finished == len(self.scripts):
            raise Wrong("It plays more episodes than it was asked for.")
        if self.steps == 0 and self.pending_seed is not None:
            if self.pending_seed in self.seeds:
                raise Wrong("It resets with the same seed again, and so repeats an episode.")
            self.seeds.add(self.pending_seed)
        if not self.action_space.contains(action):
            raise Wrong(f"It passed {short(action)} to step, which is not an action's number.")
        script = self.scripts[self.finished]
        state = script.states[self.steps]
        if action != self.greedy[state]:
            self.strays.append((state, action))
        steps = self.steps + 1
        self.steps = None if steps == script.length else steps
        self.finished += steps == script.length
        return script.states[steps], script.rewards[steps - 1], *script.flags(steps), {}


def _tests(answer: Answer, table: np.ndarray, scripts: list[Corridor], rng: Generator) -> None:
    env = Tested(table, scripts)
    Q = table.copy()
    returns = [sum(script.rewards) for script in scripts]

    def story() -> str:
        case = given({"Q": table, "episodes": len(scripts)})
        return f"{case}, where the episodes pay {short([each.rewards for each in scripts[:6]])}"

    with trying(story, lines=LINES_FOR_A_CASE + 500 * len(scripts)):
        got = returned(answer(env, Q, rng, len(scripts)))
        if not np.array_equal(Q, table):
            raise Wrong("It learns during evaluation: Q changed. A test must leave it as it was.")
        if env.strays:
            state, action = env.strays[0]
            raise Wrong(
                f"In state {state} it took action {action}, and the greedy one is "
                f"{env.greedy[state]}. Either it explores during evaluation, where ε should be 0, "
                "or it does not choose from the row of the state that it is now in."
            )
        if env.steps:
            raise Wrong("It returns before the episode is terminated or truncated.")
        if env.finished < len(scripts):
            raise Wrong(f"It was asked for {len(scripts)} episodes, and played {env.finished}.")
        if not same(got, np.mean(returns)):
            why = "Return the mean of the episodes' undiscounted returns."
            if same(got, sum(returns)):
                why = f"That is the sum. {why}"
            raise Wrong(f"{why} It gave {short(got)}; the mean is {short(np.mean(returns))}.")


def check_test_return(answer: Answer) -> None:
    function(answer, "env", "Q", "rng", "episodes")
    rng = np.random.default_rng(0)
    answer_rng = np.random.default_rng(1)
    _tests(answer, TABLE, [Corridor(3, True, False), Corridor(2, False, True)], answer_rng)
    # The many steps of the last case show even rare exploring.
    for episodes, longest in *((n, 4) for n in (1, 2, 3, 4, 5, 6) * 3), (12, 300):
        shape = samples.whole(rng, 2, 5), samples.whole(rng, 3, 6)
        lengths = rng.integers(1, longest + 1, episodes).tolist()
        scripts = [random_corridor(rng, length, shape) for length in lengths]
        _tests(answer, samples.values(rng, *shape, ties=False), scripts, answer_rng)


def check_standard_error(answer: Answer) -> None:
    mistakes = {
        SD_FOR_SE: lambda scores: scores.std(ddof=1),
        f"{SD_FOR_SE} Also pass ddof=1.": lambda scores: scores.std(),
        DDOF_MISSING: (lambda scores: scores.std() / np.sqrt(len(scores))),
        "Divide by √n, not by n.": lambda scores: scores.std(ddof=1) / len(scores),
    }
    first = [np.array([1.0, 3.0, 5.0, 7.0])]
    cases = cases_of(
        "scores", first, draw=lambda rng: [samples.values(rng, samples.whole(rng, 2, 12))]
    )
    compare(answer, lambda scores: scores.std(ddof=1) / np.sqrt(len(scores)), cases, mistakes)


def check_runs_for_a_third(answer: Answer) -> None:
    mistakes = {
        "The error shrinks with the square root of the number of runs, not with the number.": 30,
        "That is how many more. Give the total.": 80,
    }
    predict(answer, 90, mistakes, tolerance=0.5)


def check_some_trial_hits(answer: Answer) -> None:
    mistakes = {
        "That is the chance that every trial misses.": 0.95**20,
        "The chances do not add up: several trials can hit. Start from all of them missing.": 1,
    }
    predict(answer, 1 - 0.95**20, mistakes, tolerance=0.006)


# The whole experiment: successive halving.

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
