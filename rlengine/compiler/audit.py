"""Holding compiled runs against Python, by playing parts of them again in both ways."""

import copy
from contextlib import suppress
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from rlengine.compiler import rng
from rlengine.compiler.compiled_runner import CompiledRun, CompiledRunner
from rlengine.compiler.refusals import CannotCompile
from rlengine.interface import seeding
from rlengine.interface.environments import Info, StepResult
from rlengine.model.classics import Classic
from rlengine.model.mdp import World
from rlengine.model.policies import draw
from rlengine.runs.episode import Episode, OutOfSteps
from rlengine.runs.python_runner import PythonRun, PythonRunner
from rlengine.runs.results import Results
from rlengine.runs.run import Run, refuse_nan

WINDOW = 400  # steps, rounded up to whole episodes
LONGEST_WINDOW = 5_000  # steps, after which even an unfinished episode is compared


class Window(NamedTuple):
    """Some episodes of one run."""

    seed: int
    first: int
    stop: int


class Seen(NamedTuple):
    """How much some runs have shown of a function."""

    episodes: int = 0
    reward: bool = False
    learning: bool = False

    @classmethod
    def in_(cls, results: Results) -> "Seen":
        learning = (results.Q != results.job.blank.Q).any()
        return cls(results.job.episodes, bool(results.returns.any()), bool(learning))

    def exceeds(self, before: "Seen") -> bool:
        """Whether these runs could show something that the earlier ones could not."""
        longer = self.episodes >= 10 * before.episodes
        return longer or self.reward > before.reward or self.learning > before.learning

    def __or__(self, other: "Seen") -> "Seen":
        episodes = max(self.episodes, other.episodes)
        return Seen(episodes, self.reward or other.reward, self.learning or other.learning)


def check(results: Results, fast: CompiledRunner) -> None:
    """Raise `CannotCompile` if Python disagrees with these runs."""
    slow = PythonRunner.of(fast.job)
    run = None
    for window in _windows(results):
        run = run or fast.start(window.seed)
        fast.advance(run, [window.first])
        _compare(run, window.stop, fast, slow)


def _compare(start: CompiledRun, stop: int, fast: CompiledRunner, slow: PythonRunner) -> None:
    ours, theirs = copy.deepcopy(start), in_python(start, slow, fast.world)
    streams = seeding.Streams(theirs.env.np_random, theirs.rng, theirs.env.action_space.np_random)
    cut = False
    for episode in range(start.episode, stop):
        theirs.env.budget = LONGEST_WINDOW
        try:
            slow.advance(theirs, [episode + 1])
        except OutOfSteps:
            cut = True
            break
        except Exception:
            raise CannotCompile("machine code went on where Python raises an error") from None
    with suppress(Exception):  # a failure shows as a difference
        fast.cut_at(LONGEST_WINDOW).advance(ours, [stop])
    same_draws = cut or rng.same_states(ours.words, rng.words_of(streams))
    if not (same_draws and all(map(_agree, _arrays(ours), _arrays(theirs)))):
        raise CannotCompile(
            f"machine code gave other numbers than Python, with seed {start.seed} in episodes "
            f"{start.episode + 1:,} to {stop:,}"
        )


def _arrays(run: Run) -> list[np.ndarray]:
    return [run.Q, run.returns, run.lengths, *run.arrays.values()]


def in_python(run: CompiledRun, slow: PythonRunner, world: World | Classic) -> PythonRun:
    """A Python run that stands where the compiled one does, and will make the same draws."""
    twin = slow.resume(run)
    if isinstance(world, World) and not world.same_draws:
        twin.env = Episode(Replica(world), allowed=slow.allowed)
    twin.rng = seeding.attach(twin.env, rng.streams_of(run.words))
    return twin


def replay_failure(failed: CompiledRun, fast: CompiledRunner) -> None:
    """Play the episode that failed in Python, to raise the student's error with its line."""
    episode = int(np.count_nonzero(failed.lengths))  # the first that has no length
    run = fast.start(failed.seed)
    fast.advance(run, [episode])
    slow = PythonRunner.of(fast.job)
    try:
        refuse_nan(run.Q, run.name)
        stop = min(episode + 1, len(run.lengths))
        refuse_nan(slow.advance(in_python(run, slow, fast.world), [stop]), run.name)
    except Exception as bug:
        bug.add_note(f"This happened with seed {run.seed}, after {episode:,} episodes.")
        raise


def _agree(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Equal, but for the last digits in which `exp`, `log` or `@` may differ from NumPy's."""
    if ours.tobytes() == theirs.tobytes():
        return True
    if ours.dtype.kind != "f":
        return False
    scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
    return np.allclose(ours, theirs, rtol=1e-9, atol=1e-12 * scale, equal_nan=True)


def _windows(runs: Results) -> list[Window]:
    """The start, first reward, middle and end of one run, which has a reward if any run has."""
    rewarded = runs.returns != 0
    row = int(rewarded.any(axis=1).argmax())
    ends = runs.lengths[row].cumsum()
    last = int(np.searchsorted(ends, ends[-1] - WINDOW))
    windows: list[Window] = []
    for first in sorted({0, int(rewarded[row].argmax()), len(ends) // 2, last}):
        steps_before = ends[first] - runs.lengths[row, first]
        stop = min(int(np.searchsorted(ends, steps_before + WINDOW)) + 1, len(ends))
        first = max(first, windows[-1].stop if windows else 0)
        if first < stop:
            windows.append(Window(runs.job.seeds[row], first, stop))
    return windows


class Replica(gym.Env):
    """Plays a model with the simulator's draws, where those are not the real environment's."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.observation_space = gym.spaces.Discrete(world.mdp.n_states)
        self.action_space = gym.spaces.Discrete(world.mdp.n_actions)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[int, Info]:
        self.state = draw(self.world.mdp.start, self.np_random)
        self.steps = 0
        return self.state, self.world.info_at(self.state)

    def step(self, action: int) -> StepResult:
        outcomes = self.world.mdp.outcomes(self.state, action)
        _, self.state, reward, terminated = outcomes[draw([x[0] for x in outcomes], self.np_random)]
        self.steps += 1
        flagged = self.world.flags_last_step or not terminated
        truncated = flagged and self.steps == self.world.mdp.time_limit
        return self.state, reward, terminated, truncated, self.world.info_at(self.state, terminated)
