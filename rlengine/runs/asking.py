"""Finding out whether the greedy policy of Q is the agent's own, by asking a spare copy of it.

The copy walks through its environment without learning. In each state, a stand-in has it choose
until its answers tell. Exploring never takes an action clearly more often than a best one, so an
agent that does so goes by something other than Q.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from rlengine.interface import masks
from rlengine.interface.environments import Info, StepResult
from rlengine.runs.episode import OutOfSteps
from rlengine.runs.job import Job
from rlengine.runs.python_runner import PythonRun, PythonRunner
from rlengine.runs.results import Results
from rlengine.runs.run import Unscorable
from rlengine.runs.scoring import TELL_TRAIN, Greedy
from rlengine.support.line_limit import TooManyLines, line_limit

QUESTIONS = 500  # on one walk, which then finishes the state that it is in
FEWER_QUESTIONS = 150  # for an untrained agent, which is much the same everywhere
ENOUGH_VISITS = 8  # on average, to the states that a walk has found
MOST_LINES = 1_000_000  # of the student's, on one walk
# Leads of one action over another, in standard deviations: one that is nothing, and a clear one.
SLIGHT, CLEAR = 2, 6
ODD_REWARD = 0.37  # which no table has learned to expect

NEVER_WRITES = (
    "it never writes to the {name} that it is given, and that is what is scored. Change {name} in "
    "place, as in {name}[...] += ... or {name}[:] = ..., since {name} = ... only makes a new array."
)


class Answer(NamedTuple):
    """How often the agent took each action in one state, and a best one that it clearly shuns."""

    state: int
    info: Info
    counts: Counter[int]
    shunned: int | None

    @property
    def favourite(self) -> int:
        return self.counts.most_common(1)[0][0]


def habit_of(job: Job) -> Greedy | Unscorable:
    """How the untrained agent reads its table, or why that is no greedy policy."""
    if job.policy or not (job.scored and job.has_table):
        return Greedy()  # and nobody will look
    untrained = PythonRunner.of(job).start(job.seeds[0], quiet=True)
    greedy = Greedy(_mask_heeded(job, untrained))
    answer = _first_misfit(untrained, greedy, FEWER_QUESTIONS)
    if not answer:
        return greedy
    greedy = replace(greedy, takes_first=True)
    if not _first_misfit(untrained, greedy, FEWER_QUESTIONS):
        return greedy
    return Unscorable(_goes_by_something_else(answer, untrained.name))


def interviews(rows: Sequence[int], checkpoints: np.ndarray) -> set[tuple[int, int]]:
    """Which of these runs to ask, and after how many episodes. A fault may fade as it learns."""
    trained = checkpoints[checkpoints > 0].tolist()
    stops = trained[-1], trained[len(trained) // 3], trained[0]
    return set(zip(itertools.cycle(rows), stops))


def objection(run: PythonRun, greedy: Greedy) -> str:
    """Why the greedy policy is not that of the agent as it stands, or "" if it is."""
    answer = _first_misfit(run, greedy, QUESTIONS)
    return _goes_by_something_else(answer, run.name) if answer else ""


def never_writes(results: Results) -> str:
    """The reason for no score, if no run has changed Q and the algorithm does not even try to."""
    job = results.job
    learns_elsewhere = job.policy and not job.blank.arrays.keys().isdisjoint(job.policy.names)
    if (
        learns_elsewhere
        or not results.scoring.wanted
        or any((Q != job.blank.Q).any() for Q in results.Q)
    ):
        return ""
    if _writes_to_q(PythonRunner.of(job), max(QUESTIONS, results.lengths[0, 0])):
        return ""
    return NEVER_WRITES.format(name=job.blank.name)


def _goes_by_something_else(answer: Answer, name: str) -> str:
    return (
        f"in state {answer.state} it mostly takes action {answer.favourite}, and does not take "
        f"action {answer.shunned} as often, though {name} rates none higher. Perhaps it has a "
        "mask of its own, or a second table, or takes the lowest value. Name the policy that it "
        f"follows, with @rlkit.scored_by(policy) above the function. {TELL_TRAIN}"
    )


@contextmanager
def _trying() -> Iterator[None]:
    """An agent that the stand-in sends into an endless loop has given no answer."""
    with suppress(TooManyLines), line_limit(MOST_LINES), np.errstate(all="ignore"):
        yield


def _first_misfit(run: PythonRun, greedy: Greedy, questions: int) -> Answer | None:
    with _trying():
        return next((x for x in _answers(run, greedy, questions) if x.shunned is not None), None)
    return None


def _mask_heeded(job: Job, run: PythonRun) -> str | None:
    """The entry of `info` that the agent reads as a mask, unless it often goes against it."""
    n_actions = job.problem.n_actions
    key = job.mask_key
    if not job.problem.mdp:
        with suppress(Exception):  # the runs will meet this too
            key = masks.mask_key(run.spare().env.reset()[1], n_actions)
    if key not in job.names_in_code:
        return None
    greedy = Greedy(key)
    against = by_chance = 0.0
    with _trying():
        for answer in _answers(run, greedy, QUESTIONS):
            ruled_out = ~greedy.allowed(answer.info, n_actions)
            against += sum(n for action, n in answer.counts.items() if ruled_out[action])
            by_chance += answer.counts.total() * ruled_out.mean()
    return key if against <= 0.75 * by_chance else None


def _answers(original: PythonRun, greedy: Greedy, questions: int) -> Iterator[Answer]:
    """Walk a spare copy of the run by its own choices, and question it in each state."""
    run = original.spare()
    settings = [_final_settings(run)]
    if run.numbers.final().get("epsilon", 0) > 0.5:  # so much exploring would hide the rest
        settings.append(settings[0] | {"epsilon": 0.05})
    # A first action may be an exploring start. Ask for the second, where that teaches nothing.
    stand_in = StandIn(run, passes=0 if _learns_at_once(original) else 1)
    env = run.env.env
    visits: Counter[int] = Counter()
    asked = 0
    over = True
    for named in itertools.cycle(settings):
        if asked >= questions or visits.total() > ENOUGH_VISITS * len(visits):
            return
        try:
            if over:
                state, info = env.reset()
            answer = _question(stand_in, state, info, named, greedy)
            asked += answer.counts.total()
            visits[answer.state] += 1
            yield answer
            action = run.rng.choice(list(answer.counts.elements()))
            state, _, terminated, truncated, info = env.step(action)
            over = terminated or truncated
        except Exception:  # if it is a bug, the runs will show it better
            asked += questions // 10
            over = True


def _final_settings(run: PythonRun) -> dict[str, object]:
    """The settings in which all schedules end, since those explore least."""
    return {**run.arrays, **run.constants, **run.numbers.final()}


def _question(
    stand_in: "StandIn", state: int, info: Info, settings: dict[str, object], greedy: Greedy
) -> Answer:
    """Ask until every best action keeps up with the favourite, or one has clearly fallen behind."""
    best = greedy.best(stand_in.run.Q[state], info).tolist()
    counts: Counter[int] = Counter()
    for _ in range(QUESTIONS):
        counts[stand_in.ask(state, info, settings)] += 1
        rarest = min(best, key=counts.__getitem__)
        low, high = counts[rarest], max(counts.values())
        lead = (high - low) / math.sqrt(high + low)
        if lead > CLEAR:
            return Answer(int(state), info, counts, rarest)
        if low and lead <= SLIGHT:
            break
    return Answer(int(state), info, counts, None)


class StandIn(gym.Wrapper):
    """Holds an agent in one state. It lets so many steps pass, and stops the agent at the next."""

    def __init__(self, run: PythonRun, passes: int) -> None:
        super().__init__(run.env.env)
        self.run = run
        self.passes = passes

    def ask(self, state: int, info: Info, settings: dict[str, object]) -> int:
        """The last action that the agent takes."""
        self.opening = int(state), info
        self.taken: list[int] = []
        with suppress(OutOfSteps):
            self.run.algorithm(self, self.run.Q, self.run.rng, **settings)
        return range(self.run.env.n_actions).index(self.taken[-1])

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[int, Info]:
        return self.opening

    def step(self, action: int) -> StepResult:
        self.taken.append(int(action))
        if len(self.taken) > self.passes:
            raise OutOfSteps
        state, info = self.opening
        return state, ODD_REWARD, False, False, info


def _learns_at_once(original: PythonRun) -> bool:
    """Whether the agent's arrays change between its first step and its second."""
    run = original.spare()
    with suppress(Exception):
        StandIn(run, passes=1).ask(*run.env.reset(), _final_settings(run))
        pairs = [(run.Q, original.Q), *((x, original.arrays[k]) for k, x in run.arrays.items())]
        return not all(itertools.starmap(np.array_equal, pairs))
    return True


def _writes_to_q(runner: PythonRunner, steps: int) -> bool:
    """Whether the algorithm tries to write to Q, in the episodes that take so many steps."""
    run = runner.start(0, quiet=True)
    run.Q.flags.writeable = False
    run.env.budget = steps
    try:
        runner.advance(run, [len(run.lengths)])
    except OutOfSteps:
        return run.episode == 0  # it may write only when an episode is over
    except Exception:
        return True
    return False
