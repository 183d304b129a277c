"""Checks for notebook 01, Gymnasium's interface."""

import copy
from collections.abc import Iterator

import gymnasium as gym
import numpy as np
from numpy.random import Generator

from rlchecks.diagnoses import CHANCES_MULTIPLY
from rlchecks.scripted import Corridor, random_corridor
from rlengine import Episode, Info
from rlkit.exercises.checking import Formula, cases_of, compare, function, predict, returned, same
from rlkit.exercises.judging import Answer, Wrong, trying
from rlkit.exercises.wording import Case, given, short


def check_taxi_state(answer: Answer) -> None:
    def worth(*places: int) -> Formula:
        return lambda **parts: sum(p * x for p, x in zip(places, parts.values(), strict=True))

    mistakes = {
        "Rows and columns are swapped: the row counts slowest.": worth(20, 100, 4, 1),
        "There are four destinations, so the passenger's place is worth 4.": worth(100, 20, 5, 1),
        "The passenger has five places, counting the taxi.": worth(80, 16, 4, 1),
        "Different states get the same number. Each part needs a place value.": worth(1, 1, 1, 1),
    }
    rows = (0, 0, 1, 2), (2, 1, 0, 3), *np.ndindex(5, 5, 5, 4)
    cases = cases_of("row column passenger destination", *rows)
    compare(answer, worth(100, 20, 4, 1), cases, mistakes)


def check_two_steps_down(answer: Answer) -> None:
    mistakes = {
        "That is the chance for one step. Both must go down.": 1 / 3,
        CHANCES_MULTIPLY: 2 / 3,
        "On slippery ice a step goes where it was meant to only one time in three.": 1,
        "A step goes where it was meant to one time in three, not two.": 4 / 9,
    }
    predict(answer, 1 / 9, mistakes, tolerance=0.002)


class AnySeed(gym.Wrapper):
    """Lets a function seed its episode, which makes no difference to a script."""

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[int, Info]:
        return self.env.reset()


def _corridors(rng: Generator) -> Iterator[Corridor]:
    yield Corridor(3, True, False)
    yield Corridor(2, False, True)
    yield Corridor(1, True, True)
    for length in *sorted(rng.integers(1, 9, size=60).tolist()), 250:
        yield random_corridor(rng, length)


def _plays(answer: Answer, env: Corridor, case: Case, actions: list[int], expected: object) -> None:
    """Try a function of an environment on one episode, in which it should take these actions."""
    arguments = copy.deepcopy(dict(case))
    results: list[Answer] = []

    def play(episode: gym.Env, *_: object) -> None:
        results.append(returned(answer(AnySeed(episode), *arguments.values())))

    with trying(lambda: f"{given(case)}, on {env.story()}"):
        try:
            Episode(env).play(play, None, None)
        except RuntimeError as error:
            if len(env.actions) < env.length or "step was called" not in str(error):
                raise
            flag = "terminated" if env.ending[0] else "truncated"
            raise Wrong(f"It goes on after the episode is {flag}. Stop on either flag.") from None
        if len(env.actions) < env.length:
            raise Wrong("It returns before the episode is terminated or truncated.")
        if env.actions != actions:
            why = "It should take the given action on every step."
            if "policy" in case:
                why = "It does not follow the policy. Is state brought up to date after a step?"
            raise Wrong(f"{why} It took {short(env.actions)}, not {short(actions)}.")
        if not same(results[0], expected):
            raise Wrong(f"It returns {short(results[0])}; the right result is {short(expected)}.")


def check_how_it_ends(answer: Answer) -> None:
    function(answer, "env", "action")
    rng = np.random.default_rng(0)
    for env in _corridors(rng):
        action = int(rng.integers(env.shape[1]))
        _plays(answer, env, {"action": action}, [action] * env.length, (env.length, env.ending[0]))


def check_ported_return(answer: Answer) -> None:
    function(answer, "env", "policy")
    rng = np.random.default_rng(0)
    for env in _corridors(rng):
        policy = rng.integers(env.shape[1], size=env.shape[0]).tolist()
        actions = [policy[state] for state in env.states[:-1]]
        _plays(answer, env, {"policy": policy}, actions, sum(env.rewards))
