"""Checks for notebook 08, evaluating and tuning."""

import gymnasium as gym
import numpy as np
from numpy.random import Generator

from rlkit.exercises import samples
from rlkit.exercises.checking import (
    cases_of,
    compare,
    function,
    predict,
    returned,
    same,
)
from rlkit.exercises.diagnoses import DDOF_MISSING, SD_FOR_SE
from rlkit.exercises.judging import LINES_FOR_A_CASE, Answer, Wrong, trying
from rlkit.exercises.scripted import TABLE, Corridor, random_corridor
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
