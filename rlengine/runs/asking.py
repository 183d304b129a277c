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
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from rlengine.interface import masks
from rlengine.interface.environments import Info, StepResult
from rlengine.model.solver_loops import FIRST, LAST, SHARED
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
MOST_ASKED_RUNS = 6
MOST_AGEING = 5_000  # episodes
MOST_LINES = 1_000_000  # of the student's, on one walk
# Leads of one action over another, in standard deviations: one that is nothing, and a clear one.
SLIGHT, CLEAR = 2, 6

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
    """How the agent reads a table that is full of ties, or why that is no greedy policy."""
    if job.policy or not (job.scored and job.has_table):
        return Greedy()  # and nobody will look
    untrained = PythonRunner.of(job).start(job.seeds[0], quiet=True)
    _age(untrained, min(5 * job.episodes, MOST_AGEING))
    mask_key = _mask_heeded(job, untrained)
    misfits = []
    for ties in SHARED, FIRST, LAST:
        greedy = Greedy(mask_key, ties)
        if not (answer := _first_misfit(untrained, greedy, FEWER_QUESTIONS)):
            return greedy
        misfits.append(answer)
    return Unscorable(_goes_by_something_else(misfits[0], untrained.name))


def _age(run: PythonRun, episodes: int) -> None:
    """Play empty episodes, until an agent that keeps its own ε has got round to exploiting."""
    settings = _final_settings(run)
    with _trying(), suppress(Exception):  # if it is a bug, the runs will show it better
        state, info = run.env.reset()
        for episode in range(episodes):
            if episode.bit_count() <= 1 and _exploits(run, state, info):  # at 0, 1, 2, 4, 8, ...
                return
            StandIn(run, ends=True).ask(state, info, settings)


def _exploits(run: PythonRun, state: int, info: Info) -> bool:
    """Whether the agent nearly always takes an action that is made to look far the best."""
    row, stand_in = run.Q[state].copy(), StandIn(run, passes=0)
    run.Q[state, row.argmax()] += 1_000
    try:
        answers = (stand_in.ask(state, info, _final_settings(run)) for _ in range(20))
        return sum(action == row.argmax() for action in answers) >= 17
    finally:
        run.Q[state] = row


def interviews(job: Job, rows: Sequence[int]) -> set[tuple[int, int]]:
    """Which of these runs to ask, and after how many episodes. A fault may fade as it learns."""
    trained = job.checkpoints[job.checkpoints > 0].tolist()
    stops = trained[-1], trained[len(trained) // 3], trained[0]
    # With more arrays than Q, a fault is likelier, and may show in only a few runs.
    at_the_end = {(row, job.episodes) for row in rows[:MOST_ASKED_RUNS] if job.blank.arrays}
    return at_the_end.union(zip(itertools.cycle(rows), stops))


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
        "mask of its own, or a second table, or an order for ties, or takes the lowest value. Name "
        "the policy that it follows, with @rlkit.scored_by(policy) above the function. "
        + TELL_TRAIN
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
    variants = [_final_settings(run)]
    if run.numbers.final().get("epsilon", 0) > 0.5:  # so much exploring would hide the rest
        variants.append(variants[0] | {"epsilon": 0.05})
    settings, stand_in, env = itertools.cycle(variants), StandIn(run), run.env.env
    visits: Counter[int] = Counter()
    asked = 0
    over = True
    while asked < questions and visits.total() <= ENOUGH_VISITS * len(visits):
        try:
            if over:
                state, info = env.reset()
            answer = _question(stand_in, state, info, next(settings), greedy)
            asked += answer.counts.total()
            visits[answer.state] += 1
            yield answer
            action = run.rng.choice(list(answer.counts.elements()))
            state, _, terminated, truncated, info = env.step(action)
            over = terminated or truncated
        except Exception:  # if it is a bug, the runs will show it better
            asked += questions // 10
            over = True

    # A second table may matter only where the walk has not been. There, no mask is known.
    tables = [array for array in run.arrays.values() if array.shape == run.Q.shape]
    if tables and visits and not greedy.mask_key:
        uneven = np.flatnonzero(np.any([table != table[:, :1] for table in tables], axis=(0, 2)))
        with suppress(Exception):
            for state in run.rng.permutation(uneven.repeat(3))[:FEWER_QUESTIONS]:
                yield _question(stand_in, state, info, variants[-1], greedy)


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
        before = stand_in.passes and _rows(stand_in.run, state)
        counts[stand_in.ask(state, info, settings)] += 1
        if before and _rows(stand_in.run, state) != before:  # the step has taught it something
            stand_in.passes = 0
            return _question(stand_in, state, info, settings, greedy)
        rarest = min(best, key=counts.__getitem__)
        low, high = counts[rarest], max(counts.values())
        lead = (high - low) / math.sqrt(high + low)
        if lead > CLEAR:
            return Answer(int(state), info, counts, rarest)
        if low and lead <= SLIGHT:
            break
    return Answer(int(state), info, counts, None)


def _rows(run: PythonRun, state: int) -> list[bytes]:
    tables = run.Q, *run.arrays.values()
    return [table[state].tobytes() for table in tables if table.shape == run.Q.shape]


class StandIn(gym.Wrapper):
    """Holds an agent in one state. It lets so many steps pass, and stops the agent at the next.

    At first one passes, since that may be an exploring start. With `ends`, it ends the episode.
    """

    def __init__(self, run: PythonRun, passes: int = 1, ends: bool = False) -> None:
        super().__init__(run.env.env)
        self.run = run
        self.ends = ends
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
        return state, 0.0, self.ends, False, info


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
