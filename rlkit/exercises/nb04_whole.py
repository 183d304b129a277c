"""The check for notebook 04's whole environment, a climber who tires."""

import gymnasium as gym

from rlkit._model import environments
from rlkit.exercises.dynamics import Rules, obeys
from rlkit.exercises.judging import Answer, Wrong, trying
from rlkit.exercises.nb04 import _check_sound, _made

REST, CLIMB = range(2)
TOP = 6
FALL = 0.25
TRIES = 2_000


def _observation(height: int, tired: bool) -> int:
    return 2 * height + tired


FALLEN = _observation(0, tired=True)


def _chances(state: int, action: int) -> dict[int, float]:
    height, tired = divmod(state, 2)
    if action == REST:
        return {_observation(height, tired=False): 1.0}
    higher = _observation(height + 1, tired=True)
    return {higher: 1 - FALL, FALLEN: FALL} if tired else {higher: 1.0}


def _why(state: int, got: dict[int, float], expected: dict[int, float]) -> str:
    if max(expected) <= state:
        why = "Action 0 rests: the climber stays at the same height, and is no longer tired."
    elif any(after % 2 == 0 for after in got):
        why = "Every climb leaves the climber tired, even one that ends in a fall."
    elif len(expected) == 1:
        why = "A rested climber never falls, and gains exactly one ledge."
    elif got.keys() == expected.keys():
        why = "A tired climber falls one time in four."
    else:
        why = "A tired climber either gains one ledge or falls all the way to the ground."
    return f"{why} The observation is 2 * height + tired."


def _check_falls(env: gym.Env) -> None:
    """Count real falls too, since some ways of drawing them give no exact model."""
    env = environments.private_copy(env)
    falls = 0
    with trying(lines=200 * TRIES):
        env.reset(seed=0)
        for _ in range(TRIES):
            env.reset()
            env.step(CLIMB)
            falls += env.step(CLIMB)[0] == FALLEN
    if abs(falls / TRIES - FALL) > 0.04:
        raise Wrong(
            "A tired climber falls one time in four, by a fresh draw each time.\nOf "
            f"{TRIES:,} episodes that began with two climbs, {falls:,} fell on the second."
        )


def check_climber(answer: Answer) -> None:
    env = _made(answer)
    _check_sound(env)
    goal = _observation(TOP, tired=True)
    obeys(env, Rules(goal + 1, n_actions=2, start=0, goal=goal, chances=_chances, why=_why))
    _check_falls(env)
