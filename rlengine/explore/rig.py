"""A copy of an environment, rigged to be played from any inner state, with listed draws."""

import copy
import dis
import enum
import math
import traceback
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

import gymnasium as gym
import numpy as np

from rlengine.explore.branching import FIXED_SEED, Brancher, Stream, Unlistable
from rlengine.explore.inner_states import InnerState, Place, Recorder, Role
from rlengine.explore.listed_draws import ListedChance, ListedGenerator
from rlengine.explore.unknowns import Unknown, Unread, WasRead
from rlengine.interface import environments, seeding, spaces
from rlengine.interface.environments import Info, NoModelError
from rlengine.interface.isolation import Capsule, Opener
from rlengine.interface.masks import MaskNotes
from rlengine.interface.seeding import Streams, attach
from rlengine.support.own_code import LIBRARIES, describe, package_of

MOST_CLOCK_EDGES = 8
REAL_TRIES = 1_000


class Outcome(NamedTuple):
    """What the agent gets to see of a reset or a step."""

    state: int
    reward: float
    terminated: bool
    truncated: bool


class Arrival(NamedTuple):
    outcome: Outcome
    inner: InnerState


class Call(NamedTuple):
    """A step after so many others, or with no action a reset."""

    inner: InnerState
    action: int | None
    elapsed: int


class Culprit(enum.Enum):
    ATTRIBUTES = "a stand-in for a log or a clock"
    DRAWS = "a stand-in for a generator or for what it draws"
    ITSELF = "the environment's own code"


@dataclass
class Findings:
    """What earlier attempts at exploring have found out, and the next one starts from."""

    roles: dict[Place, Role] = field(default_factory=dict)
    samples: dict[Place, object] = field(default_factory=dict)  # a real value of each log
    ticks: dict[Place, int] = field(default_factory=dict)  # what a step adds to each clock
    clock_edges: list[int] = field(default_factory=list)  # step counts at which a test flips
    own_limit: int | None = None
    masks_bind: bool = False
    calls: int = 0


class StartAgain(BaseException):
    """The findings have changed, so all that was explored under the old ones is void."""


@dataclass
class Elapsed:
    """A range of counts of the steps that an episode has taken, as the `Span` of an `Unknown`."""

    low: int
    high: int
    findings: Findings

    def split(self, edges: list[int]) -> None:
        self.findings.clock_edges = sorted({*self.findings.clock_edges, *edges})
        if len(self.findings.clock_edges) > MOST_CLOCK_EDGES:
            self.findings.clock_edges = []
            self.give_up()
        raise StartAgain

    def give_up(self) -> NoReturn:
        raise WasRead(place for place, role in self.findings.roles.items() if role is Role.CLOCK)


class Rig:
    """`outer_limit` is the time limit of the outermost wrappers, which are left off."""

    def __init__(self, capsule: Capsule[gym.Env], findings: Findings) -> None:
        self.findings = findings
        self.brancher: Brancher[Arrival | None] = Brancher(lambda x: self.recorder.describe(x))
        opener = Opener(capsule, ListedChance(self.brancher), quiet=True)  # type: ignore[arg-type]
        self.env, self.outer_limit = _without_onlookers(opener.load())
        self.use_generators(None)
        self.state_of = spaces.state_reader(self.env.observation_space)
        self.actions = spaces.numbering(self.env.action_space, "action")
        self.masks = MaskNotes(self.actions.size)
        self.recorder = Recorder([*environments.layers(self.env), *opener.scopes], findings.roles)
        self.clocks = [place for place, role in findings.roles.items() if role is Role.CLOCK]
        self.clock_starts: dict[Place, int] = {}
        self.last_call: Call | None = None
        self.last_refusal = ""

    def use_generators(self, real: Streams | None) -> None:
        """Have the environment draw from real generators, or with None, list its draws."""
        self.lists_draws = real is None
        listed = (ListedGenerator(self.brancher, x) for x in (Stream.ENVIRONMENT, Stream.SAMPLER))
        environment, sampler = listed
        if not spaces.is_numbered(self.env.action_space):  # the agent samples another space
            sampler = environment
        attach(self.env, real or Streams(environment, environment, sampler))  # type: ignore[arg-type]

    def reset(self, inner: InnerState) -> Arrival:
        self.last_call = Call(inner, None, 0)
        self.recorder.restore(inner)
        for place in self.clocks:
            self.recorder.set(place, Unread([place]))
        observation, info = environments.checked_reset(self.env)
        for place in self.clocks:
            value = self.recorder.get(place)
            if type(value) is not int or self.clock_starts.setdefault(place, value) != value:
                raise WasRead([place])
        return self._arrival(Outcome(self.state_of(observation), 0.0, False, False), info)

    def step(
        self, inner: InnerState, action: int, elapsed: Elapsed, masked: bool
    ) -> Arrival | None:
        """Gives None if the action is refused. `masked` is whether `info` ruled it out."""
        self.last_call = Call(inner, action, elapsed.low)
        self.recorder.restore(inner)
        for place in self.clocks:
            start, tick = self.clock_starts[place], self.findings.ticks.get(place, 1)
            self.recorder.set(place, Unknown(elapsed, lambda k, a=start, b=tick: a + b * k))  # type: ignore[misc]
        try:
            result = environments.checked_step(self.env, self.actions.value_of(action))
        except Exception as error:
            self._count_call()
            if masked or _is_deliberate(error, action):
                self.last_refusal = describe(error)
                return None
            raise
        observation, reward, terminated, truncated, info = result
        state = self.state_of(observation)
        outcome = Outcome(state, float(reward), bool(terminated), bool(truncated))
        if not math.isfinite(outcome.reward):
            raise NoModelError(f"step gave the reward {reward}, which is not a finite number.")
        if not outcome.terminated:
            self._check_clocks()
        return self._arrival(outcome, info)

    def culprit(self, error: Exception) -> Culprit:
        """What caused the last call's error, by making it again with fewer stand-ins."""
        path = tuple(self.brancher.path)
        if not self.brancher.repeat(lambda: self._fails(type(error)), path):  # type: ignore[arg-type, return-value]
            return Culprit.ATTRIBUTES
        in_libraries = [
            value
            for frame, _ in traceback.walk_tb(error.__traceback__)
            if package_of(frame.f_globals.get("__name__")) in LIBRARIES
            for value in frame.f_locals.values()
        ]
        if any(type(value) is ListedGenerator for value in in_libraries):
            return Culprit.DRAWS
        self.use_generators(seeding.streams(0))
        fails = any(self._fails(type(error)) for _ in range(REAL_TRIES))
        return Culprit.ITSELF if fails else Culprit.DRAWS

    def _fails(self, kind: type[Exception]) -> bool:
        """Whether the last call raises such an error, with real values in its logs and clocks."""
        assert self.last_call
        inner, action, elapsed = self.last_call
        try:
            self.recorder.restore(inner)
        except TypeError:  # some places, such as a function's defaults, take no stand-in
            return False
        for place, sample in self.findings.samples.items():
            if self.findings.roles[place] in (Role.LOG, Role.CLOCK):
                self.recorder.set(place, copy.copy(sample))
        for place, start in self.clock_starts.items():
            self.recorder.set(place, start + self.findings.ticks.get(place, 1) * elapsed)
        try:
            if action is None:
                environments.checked_reset(self.env)
            else:
                environments.checked_step(self.env, self.actions.value_of(action))
        except Exception as error:
            return type(error) is kind
        return False

    def _refuse_fixed_draws(self) -> None:
        """An environment may seed itself anew in each episode, if it then draws nothing."""
        core = self.env.unwrapped
        if self.lists_draws and isinstance(core.np_random, np.random.Generator):
            fresh, _ = gym.utils.seeding.np_random(max(core.np_random_seed, 0))
            if core.np_random.bit_generator.state != fresh.bit_generator.state:
                raise Unlistable("seeds its random numbers anew in each episode", FIXED_SEED)

    def _check_clocks(self) -> None:
        for place in self.clocks:
            now, start = self.recorder.get(place), self.clock_starts[place]
            if type(now) is not Unknown or type(now.span) is not Elapsed:
                raise WasRead([place])
            tick = self.findings.ticks.get(place, 1)
            if (now.at(0), now.at(1)) != (start + tick, start + 2 * tick):
                if place in self.findings.ticks:
                    raise WasRead([place])
                self.findings.ticks[place] = now.at(0) - start
                self.findings.clock_edges = []
                raise StartAgain
            self.findings.ticks[place] = tick

    def _count_call(self) -> None:
        self.findings.calls += 1
        self.recorder.check_constants()

    def _arrival(self, outcome: Outcome, info: Info) -> Arrival:
        self._count_call()
        self._refuse_fixed_draws()
        self.masks.note(outcome.state, outcome.terminated, info)
        return Arrival(outcome, self.recorder.capture())


def _without_onlookers(env: gym.Env) -> tuple[gym.Env, int | None]:
    """The environment without the wrappers that only watch, and the outer limits among them."""
    *wrappers, core = environments.layers(env)
    limits = []
    kept: list[gym.Wrapper] = []
    for wrapper in wrappers:
        assert isinstance(wrapper, gym.Wrapper)
        if environments.is_time_limit(wrapper) and not kept:
            limits.append(vars(wrapper)["_max_episode_steps"])
        elif not environments.is_onlooker(wrapper) or _has_own_spaces(wrapper):
            kept.append(wrapper)
    for wrapper in reversed(kept):
        wrapper.env = core
        core = wrapper
    return core, min(limits, default=None)


def _has_own_spaces(wrapper: gym.Wrapper) -> bool:
    return wrapper._observation_space is not None or wrapper._action_space is not None


def _is_deliberate(error: Exception, action: int) -> bool:
    """Whether an error from `step` is its way to refuse an action, as opposed to a bug."""
    last = error.__traceback__
    assert last is not None
    while last.tb_next:
        last = last.tb_next
    frame = last.tb_frame
    module = str(frame.f_globals.get("__name__"))
    if isinstance(error, NotImplementedError) or module.startswith("rlengine."):
        return False
    if isinstance(error, LookupError) and "P" in frame.f_code.co_names:  # a row that P lacks
        return isinstance(error, IndexError) or np.array_equal(error.args, [action])
    raised = dis.opname[frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    return raised and package_of(module) not in LIBRARIES
