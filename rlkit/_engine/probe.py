"""Finding out which actions an agent allows itself, by trying a spare copy of it.

The probe holds the agent in one state, makes one action look far better than the rest, and sees
what the agent does. One that chooses by Q takes that action, unless it has a mask of its own.
"""

from collections import Counter
from contextlib import suppress
from functools import cached_property

import gymnasium as gym
import numpy as np

from rlkit._engine.episode import OutOfSteps
from rlkit._engine.python_runner import PythonRun, PythonRunner
from rlkit._model.environments import Info, StepResult
from rlkit._support.line_limit import TooManyLines, line_limit

FAR_WORSE = -1_000.0
EPSILON = 0.05  # above 0, since an agent may draw again and again until it gets an allowed action
TRIES = 60
SELDOM, MOSTLY = 0.15 * TRIES, 0.75 * TRIES
MOST_SURVEYS = 5  # of an agent that does not choose by Q, which takes many tries to judge
MOST_LINES = 200_000


class Held(gym.Wrapper):
    """Stays in one state, and stops the agent at its second action. The first may be special."""

    def hold(self, state: int, info: Info, Q: np.ndarray, favourite: int, rest: float) -> None:
        self.state = state
        self.info = info
        self.row = Q[state]
        self.favourite = favourite
        self.rest = rest
        self.actions: list[int] = []
        self._tempt()

    def _tempt(self) -> None:
        self.row[self.row != -np.inf] = self.rest
        self.row[self.favourite] = 0

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[int, Info]:
        return self.state, self.info

    def step(self, action: int) -> StepResult:
        self.actions.append(int(action))
        if len(self.actions) == 2:
            raise OutOfSteps
        self._tempt()
        return self.state, 0.0, False, False, self.info


class Probe:
    def __init__(self, runner: PythonRunner) -> None:
        self.runner = runner
        self.numbers = runner.numbers.at(0, 0)
        if "epsilon" in self.numbers:
            self.numbers["epsilon"] = EPSILON
        self.stuck = False  # whether being held has sent the agent into an endless loop
        self.surveys = 0
        self.rest = FAR_WORSE  # the value of all actions but the favourite, which has 0

    @cached_property
    def run(self) -> PythonRun:
        return self.runner.start(0, quiet=True)

    @cached_property
    def held(self) -> Held:
        return Held(self.run.env.env)

    @cached_property
    def first_info(self) -> Info:
        """A real `info`, for an agent that reads more of it than the mask."""
        return self.held.env.reset()[1]

    def choice(self, state: int, info: Info, favourite: int) -> int | None:
        """What the agent does, or None if it fails."""
        run = self.run
        self.held.hold(state, info, run.Q, favourite, self.rest)
        settings = run.arrays | run.constants | self.numbers
        try:
            with suppress(OutOfSteps, Exception), np.errstate(all="ignore"), line_limit(MOST_LINES):
                if not self.stuck:
                    run.algorithm(self.held, run.Q, run.rng, **settings)
        except TooManyLines:
            self.stuck = True
        run.Q[state] = self.runner.origin.Q[state]
        return self.held.actions[-1] if self.held.actions else None

    def follows(self, state: int, info: Info, action: int, tries: int = 12) -> bool:
        """Whether the agent mostly takes an action that looks best."""
        return sum(self.choice(state, info, action) == action for _ in range(tries)) >= 0.75 * tries

    def withholds(self, state: int, info: Info, action: int) -> bool:
        """Whether the agent keeps from an action, though it does have a choice."""
        if self.follows(state, info, action, tries=2):
            return False
        if self.stuck or self.surveys == MOST_SURVEYS:
            return False
        if sum(self.choice(state, info, action) == action for _ in range(TRIES)) > SELDOM:
            self.surveys += not self.chooses_by_q
            return False
        if self.chooses_by_q:
            return self.choice(state, info, action) is not None or self._has_choice(state, info)
        self.surveys += 1
        counts = self._survey(state, info)
        often = [other for other, count in counts.items() if other is not None and count >= MOSTLY]
        return counts[action] <= SELDOM and len(often) > 1

    def _survey(self, state: int, info: Info) -> Counter[int | None]:
        """The agent's choices, when each action in turn looks best."""
        actions = np.flatnonzero(self.runner.origin.Q[state] > -np.inf).tolist()
        return Counter(self.choice(state, info, a) for a in actions for _ in range(TRIES))

    def _has_choice(self, state: int, info: Info) -> bool:
        return any(self.follows(state, info, a, 2) for a in range(self.run.env.n_actions))

    @cached_property
    def chooses_by_q(self) -> bool:
        return self._can_be_steered()

    def minimises(self) -> bool:
        """Whether the agent takes the action with the lowest value, as if Q held costs."""
        if self.chooses_by_q:
            return False
        self.rest = -FAR_WORSE
        found = self._can_be_steered()
        self.rest = FAR_WORSE
        return found

    def _can_be_steered(self) -> bool:
        """Whether, in some state on its way, the agent takes either of two actions on demand."""
        run = self.runner.start(0, quiet=True)
        with suppress(OutOfSteps, Exception):
            state, info = run.env.reset()
            for _ in range(5):
                actions = np.flatnonzero(self.runner.origin.Q[state] > -np.inf).tolist()
                followed = [a for a in actions[:20] if self.follows(state, info, a)]
                if len(followed) > 1:
                    return True
                state, _, _, _, info = run.env.step((followed or actions)[0])
        return False

    def writes_to_q(self, steps: int) -> bool:
        """Whether the algorithm tries to write to Q, in the episodes that take so many steps."""
        run = self.runner.start(0, quiet=True)
        run.Q.flags.writeable = False
        run.env.budget = steps
        try:
            self.runner.advance(run, [self.runner.origin.episodes])
        except OutOfSteps:
            return run.episode == 0  # it may write only when an episode is over
        except Exception:
            return True
        return False
