"""Checks for notebook 01, Gymnasium's interface."""

from typing import cast

import gymnasium as gym

from rlkit._engine.episode import Episode
from rlkit.exercises.checking import (
    Answer,
    Formula,
    Wrong,
    cases_of,
    compare,
    function,
    predict,
    same,
    short,
)
from rlkit.exercises.diagnoses import (
    CHANCES_MULTIPLY,
)
from rlkit.exercises.scripted import REWARDS, Corridor


def check_taxi_state(answer: Answer) -> None:
    def worth(*places: int) -> Formula:
        return lambda **parts: sum(p * x for p, x in zip(places, parts.values(), strict=True))

    mistakes = {
        "Rows and columns are swapped: the row counts slowest.": worth(20, 100, 4, 1),
        "There are four destinations, so the passenger's place is worth 4.": worth(100, 20, 5, 1),
        "The passenger has five places, counting the taxi.": worth(80, 16, 4, 1),
        "Different states get the same number. Each part needs a place value.": worth(1, 1, 1, 1),
    }
    cases = cases_of("row column passenger destination", (0, 0, 1, 2), (2, 1, 0, 3), (4, 3, 4, 1))
    compare(answer, worth(100, 20, 4, 1), cases, mistakes)


def check_two_steps_down(answer: Answer) -> None:
    mistakes = {
        "That is the chance for one step. Both must go down.": 1 / 3,
        CHANCES_MULTIPLY: 2 / 3,
        "On slippery ice a step goes where it was meant to only one time in three.": 1,
        "A step goes where it was meant to one time in three, not two.": 4 / 9,
    }
    predict(answer, 1 / 9, mistakes, tolerance=0.002)


def _plays(answer: Answer, expected: Formula, *arguments: object) -> None:
    """Try a function of an environment on episodes that end in each way."""
    for length, terminated, truncated in (3, True, False), (2, False, True), (1, True, True):
        env = Corridor(length, terminated, truncated)
        results: list[Answer] = []
        try:
            Episode(env).play(
                lambda env, Q, rng, results=results: results.append(answer(env, *arguments)),
                None,
                None,
            )
        except RuntimeError:
            if len(env.actions) < length:
                raise
            flag = "terminated" if terminated else "truncated"
            raise Wrong(f"It goes on after the episode is {flag}. Stop on either flag.") from None
        if not same(results[0], right := expected(length, terminated)):
            raise Wrong(
                f"On an episode with the rewards {short(REWARDS[:length])} that ends with "
                f"{terminated=} and {truncated=}, it returns {short(results[0])}; "
                f"the right result is {short(right)}."
            )


def check_how_it_ends(answer: Answer) -> None:
    _plays(function(answer, "env", "action"), lambda length, terminated: (length, terminated), 1)


def check_ported_return(answer: Answer) -> None:
    policy = [2, 0, 1, 1]

    def follows_policy(env: gym.Env) -> Answer:
        total = answer(env, policy)
        taken = cast(Corridor, env.unwrapped).actions
        if taken != policy[: len(taken)]:
            raise Wrong("It does not follow the policy. Is state brought up to date after a step?")
        return total

    function(answer, "env", "policy")
    _plays(follows_policy, lambda length, _: sum(REWARDS[:length]))
