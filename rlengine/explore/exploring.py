"""Deriving a model from `reset` and `step`, by trying every action and every draw in every state.

The environment may remember more than its observation tells. That is harmless if nothing reads it
(a log), if it only counts steps to truncate (a clock), or if every action has the same outcomes
whatever its value. Anything else is hidden state, and then there is no model.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice, pairwise

import gymnasium as gym
import numpy as np

from rlengine.explore import branching
from rlengine.explore.branching import Trees, Unlistable, chances_of
from rlengine.explore.inner_states import Changed, InnerState, Role
from rlengine.explore.rig import Arrival, Culprit, Elapsed, Findings, Outcome, Rig, StartAgain
from rlengine.explore.table_checks import Sampling
from rlengine.explore.unknowns import WasRead
from rlengine.interface import seeding, spaces
from rlengine.interface.environments import NoModelError, plays_its_table
from rlengine.interface.isolation import Capsule
from rlengine.interface.masks import Masks
from rlengine.interface.tables import Entry, Table
from rlengine.support.own_code import last_own_line
from rlengine.support.progress import Report, progress

MOST_CALLS = 2_000_000  # of reset and step
# A space with more pairs of a state and an action than this must prove sparse in few calls.
LARGE_SPACE, FEW_CALLS = 1_000_000, 40_000
MOST_WAYS_TO_STEP, MOST_WAYS_TO_START = 10_000, 100_000
MOST_VARIANTS = 32  # inner states behind one observation
SCOUTED_STEPS = 20
NO_LIMIT = 2**53


@dataclass(frozen=True, eq=False)
class Survey:
    """All that an environment does.

    Attributes:
        start: the draws of `reset`, which end in an `Outcome`.
        rows: the same for each state that can be reached, and each action that it allows.
        flags_last_step: whether a step that terminates at the time limit is truncated too.
        one_way: whether each observation always makes its draws in the same way.
        sampled: whether some rows could only be sampled, and are the stated table's.
        refusals: a note on the actions that `step` refuses with no mask or table to explain it.
    """

    start: Trees
    rows: dict[tuple[int, int], Trees]
    time_limit: int | None
    flags_last_step: bool
    masks: Masks | None
    one_way: bool
    sampled: bool
    refusals: str

    @property
    def cuts_early(self) -> bool:
        """Whether some steps are truncated by their state and action, not by the clock."""
        outcomes = (outcome for trees in self.rows.values() for outcome in _outcomes(trees))
        return any(outcome.truncated for outcome in outcomes)


@dataclass(frozen=True, eq=False)
class Stated:
    """What an environment says about itself, for draws that can only be sampled."""

    table: Table | None = None
    start: np.ndarray | None = None
    unreadable: str = ""  # why there is no table, though there is something called P


def entries_of(trees: Trees) -> list[Entry]:
    """A row as `P` would have it. An episode that is cut short is over too."""
    outcomes: dict[Outcome, float] = chances_of(trees)  # type: ignore[assignment]
    return [(p, x.state, x.reward, x.terminated or x.truncated) for x, p in outcomes.items()]


def explore(capsule: Capsule[gym.Env], stated: Stated) -> Survey:
    """Survey an environment, or raise a `NoModelError` that says why that cannot be done."""
    before = seeding.global_generators()
    try:
        survey = _attempts(capsule, stated)
        if seeding.global_generators() == before:
            return survey
    except NoModelError:
        if seeding.global_generators() == before:  # else those draws explain the complaint
            raise
    raise NoModelError(
        "The environment draws inside a library, such as SciPy or PyTorch, where its draws "
        "cannot be listed. For an exact model, draw from self.np_random."
    )


def _attempts(capsule: Capsule[gym.Env], stated: Stated) -> Survey:
    findings = Findings()
    with progress("Exploring the environment") as report:
        while True:
            try:
                return Explorer(Rig(capsule, findings), stated, report).survey()
            except StartAgain:
                continue
            except Changed as changed:
                findings.roles.update(dict.fromkeys(changed.places, Role.STATE))
            except WasRead as read:
                for place in [place for place in findings.roles if place in read.sources]:
                    was_log = findings.roles[place] is Role.LOG
                    findings.roles[place] = Role.CLOCK if was_log else Role.HIDDEN
            except Unlistable as error:
                message = f"The environment {error.why}{_where(error)}. {error.cure}"
                raise NoModelError(message) from None
            except Exception as error:
                if isinstance(error, NoModelError) or "old Gym" in str(error):
                    raise
                message = f"The environment's attributes could not be saved and restored: {error!r}"
                raise NoModelError(message) from error


def _where(error: BaseException) -> str:
    line = last_own_line(error)
    return f", in `{line.source}`" if line and line.source else ""


class Explorer:
    """One attempt at a survey, under the findings so far."""

    def __init__(self, rig: Rig, stated: Stated, report: Report) -> None:
        self.rig = rig
        self.findings = rig.findings
        self.stated = stated
        self.report = report
        self.n_states, self.n_actions = spaces.table_shape(rig.env)
        self.variants: dict[int, list[InnerState]] = {}
        self.waiting: deque[tuple[int, InnerState]] = deque()
        self.unreset: deque[InnerState] = deque()
        self.seen: set[InnerState] = set()
        self.rows: dict[int, list[Trees | None]] = {}
        self.sampling: Sampling | None = None
        self.real_generators = seeding.streams(0)
        self.refused: dict[tuple[int, int], str] = {}  # by state and action: the error
        self.one_way = True
        self.flags_last_step = True
        if not rig.clocks:  # what was taken for one has turned out to be more
            self.findings.clock_edges, self.findings.own_limit = [], None
        self.limit = min(filter(None, [rig.outer_limit, self.findings.own_limit]), default=None)
        horizon = self.limit or NO_LIMIT
        edges = [edge for edge in self.findings.clock_edges if edge < horizon]
        self.times = [Elapsed(*piece, self.findings) for piece in pairwise([0, *edges, horizon])]
        self.budget = FEW_CALLS if self.n_states * self.n_actions > LARGE_SPACE else MOST_CALLS
        if stated.table is not None:  # as large as the job: a table that is there gets checked
            self.budget = MOST_CALLS + 10 * len(stated.table.reward)

    def survey(self) -> Survey:
        new = self.rig.recorder.capture()
        self._scout(new)
        start, starts = self._start(new)
        # Each inner state is reset along one path of draws. All the paths take their turn.
        turns = cycle(starts.items())
        calls_before, done = self.findings.calls, 0
        while self.waiting or (self.unreset and starts):
            if self.unreset and starts:
                self._check_reset(self.unreset.popleft(), *next(turns))
                continue
            self._expand(*self.waiting.popleft())
            done += 1
            known = done + len(self.waiting)
            self._check_budget(self.findings.calls - calls_before, done, known)
            self.report(done, known)
        self.rig.recorder.check_constants(thoroughly=True)
        rows = {
            (state, action): trees
            for state, row in self.rows.items()
            for action, trees in enumerate(row)
            if trees is not None
        }
        masks = self.rig.masks.collected(self.n_states)
        flags_last_step = self.flags_last_step or self.limit == self.rig.outer_limit
        sampled = self.sampling is not None
        return Survey(
            start=start,
            rows=rows,
            time_limit=self.limit,
            flags_last_step=flags_last_step,
            masks=masks,
            one_way=self.one_way,
            sampled=sampled,
            refusals=self._refusals(masks),
        )

    def _refusals(self, masks: Masks | None) -> str:
        unexplained = [pair for pair in self.refused if not masks or masks.allowed[pair]]
        if not unexplained or plays_its_table(self.rig.env.unwrapped):
            return ""
        state, action = unexplained[0]
        return (
            f"step refuses {len(unexplained):,} of the {len(self.rows) * self.n_actions:,} pairs "
            "of a state and an action, and they count as forbidden. If that is not meant, it is a "
            f"bug. One is action {self.rig.actions.value_of(action)} in state {state}: "
            f"{self.refused[state, action]}"
        )

    def _check_budget(self, calls: int, done: int, known: int) -> None:
        if calls > self.budget or (calls > FEW_CALLS and calls / done * known > self.budget):
            raise NoModelError(
                f"The environment is too large to explore: it has {known:,} states or more, and "
                f"trying them all would take over {self.budget:,} steps. Try a smaller version, "
                "or an observation space with fewer values."
            )

    def _scout(self, new: InnerState) -> None:
        """Take a few steps, so that most reasons to start again come before the long work."""
        with suppress(Unlistable, Exception):  # the survey will meet these too, and say more
            here = self.rig.brancher.first_path(partial(self.rig.reset, new))
            for action in islice(cycle(range(self.n_actions)), SCOUTED_STEPS):
                if here and not self.rig.masks.rules_out(here.outcome.state, action):
                    step = partial(self.rig.step, here.inner, action, self.times[0], False)
                    there = self.rig.brancher.first_path(step)
                    if there and not (there.outcome.terminated or there.outcome.truncated):
                        here = there

    def _start(self, new: InnerState) -> tuple[Trees, dict[branching.Path, Arrival | None]]:
        try:
            trees, paths = self._list(lambda: self.rig.reset(new), MOST_WAYS_TO_START, "reset")
        except Unlistable:
            if self.stated.start is None or self.stated.table is None:
                raise
            entries = [(p, s, 0.0, False) for s, p in enumerate(self.stated.start.tolist()) if p]
            trees = self._sample(
                lambda: self.rig.reset(new), "initial_state_distrib", entries, 10_000
            )
            paths = {}
        assert trees is not None
        return trees, paths

    def _check_reset(self, inner: InnerState, path: branching.Path, first: Arrival | None) -> None:
        assert first is not None
        arrival = self.rig.brancher.repeat(
            lambda: self._visit(lambda: self.rig.reset(inner), "reset"), path
        )
        if arrival is None or arrival.outcome != first.outcome:
            raise NoModelError(
                "State survives reset: how an episode starts depends on the episodes before it. "
                "Whatever step changes, reset must put back."
            )

    def _expand(self, state: int, inner: InnerState) -> None:
        row = [self._row(state, inner, action) for action in range(self.n_actions)]
        if all(trees is None for trees in row):
            raise NoModelError(
                f"step refuses every action in state {state}, though the episode has not ended. "
                "Return terminated=True on the way there."
            )
        for action, (first, this) in enumerate(
            zip(self.rows.setdefault(state, row), row, strict=True)
        ):
            if first != this:
                if first is None or this is None or not _same_chances(first, this):
                    raise self._hidden(state, inner, f"action {action} depends on it")
                self.one_way = False

    def _row(self, state: int, inner: InnerState, action: int) -> Trees | None:
        """What an action does, which may change with the clock only by being truncated."""
        masked = self.rig.masks.rules_out(state, action)
        table = self.stated.table
        unlisted = table is not None and not table.entries(state * self.n_actions + action)
        if unlisted or (masked and self.findings.masks_bind):
            return None
        usual, *later = (self._step(state, inner, action, time, masked) for time in self.times)
        if usual is None:
            self.refused[state, action] = self.rig.last_refusal
        if masked and usual and any(x.state != state for x in _outcomes(usual)):
            # step does not check such a move, and leaves it to the agent to heed the mask.
            self.findings.masks_bind = True
            raise StartAgain
        for time, trees in zip(self.times[1:], later, strict=True):
            if usual is None or trees is None:
                alike = usual is trees
            elif time.high == self.findings.own_limit or trees != usual:
                alike = self._is_cut(usual, trees)
                if alike and time.low + 1 != self.findings.own_limit:
                    self.findings.own_limit = time.low + 1
                    raise StartAgain
            else:
                alike = True
            if not alike:
                clocks = " and ".join(map(self.rig.recorder.label, self.rig.clocks))
                raise NoModelError(
                    f"The environment counts its steps in {clocks}, and after {time.low:,} of them "
                    f"action {action} does something else in state {state}. The observation does "
                    "not tell that. Put the count in the observation, or use it only to truncate."
                )
        return usual

    def _is_cut(self, usual: Trees, trees: Trees) -> bool:
        """Whether these are the usual outcomes, but with the episode cut short."""

        def plain(some: Trees) -> list[Hashable]:
            return [branching.relabelled(tree, lambda x: x[:3]) for tree in some]  # type: ignore[index]

        outcomes = _outcomes(trees)
        if any(x.terminated and not x.truncated for x in outcomes):
            self.flags_last_step = False
        return plain(usual) == plain(trees) and all(x.terminated or x.truncated for x in outcomes)

    def _step(
        self, state: int, inner: InnerState, action: int, time: Elapsed, masked: bool
    ) -> Trees | None:
        def run() -> Arrival | None:
            return self.rig.step(inner, action, time, masked)

        what = f"step({action}) in state {state}"
        table = self.stated.table
        try:
            if self.sampling is None or table is None:
                return self._list(run, MOST_WAYS_TO_STEP, what)[0]
        except Unlistable:
            if table is None:
                raise
        entries = table.entries(state * self.n_actions + action)
        tries = max(30, 30_000 // (self.n_states * self.n_actions))
        return self._sample(run, f"P[{state}][{action}]", entries, tries)

    def _visit(self, run: Callable[[], Arrival | None], what: str) -> Arrival | None:
        """Make one call of `reset` or `step`, and note where it arrives."""
        try:
            arrival = run()
        except NoModelError:
            raise
        except Exception as error:
            if "old Gym" in str(error):
                raise
            culprit, roles = self.rig.culprit(error), self.findings.roles
            stand_ins = [x for x in roles if roles[x] in (Role.LOG, Role.CLOCK)]
            if culprit is Culprit.ATTRIBUTES and stand_ins:
                roles.update(dict.fromkeys(stand_ins, Role.HIDDEN))
                raise StartAgain from None
            if culprit is Culprit.DRAWS:
                why = "has draws that cannot be listed, such as continuous ones or SciPy's"
                raise Unlistable(why).with_traceback(error.__traceback__) from None
            raise NoModelError(f"{what} raised {error!r}{_where(error)}.") from error
        if arrival:
            self._arrive(arrival)
        return arrival

    def _list(
        self, run: Callable[[], Arrival | None], most: int, what: str
    ) -> tuple[Trees | None, dict[branching.Path, Arrival | None]]:
        trees, paths = self.rig.brancher.trees_of(lambda: self._visit(run, what), most)
        if not self._is_allowed(paths.values(), what):
            return None, paths
        return tuple(branching.relabelled(tree, _outcome_of) for tree in trees), paths

    def _sample(
        self, run: Callable[[], Arrival | None], name: str, stated: list[Entry], tries: int
    ) -> Trees | None:
        """The stated outcomes as a tree, if real draws bear them out."""
        self.sampling = self.sampling or Sampling()
        self.rig.use_generators(self.real_generators)
        arrivals = [self._visit(run, name) for _ in range(tries)]
        self.rig.use_generators(None)
        if not self._is_allowed(arrivals, name):
            return None
        seen = [arrival.outcome for arrival in arrivals if arrival]
        self.sampling.hold(name, stated, [(1, x.state, x.reward, x.terminated) for x in seen])
        cut = any(x.truncated for x in seen)
        outcomes = tuple(Outcome(*entry[1:], truncated=cut) for entry in stated)
        cumulative = np.cumsum([entry[0] for entry in stated])
        ends = tuple(round(x / cumulative[-1] * NO_LIMIT) for x in cumulative.tolist())
        return (
            branching.Fork(
                branching.Kind.UNIFORM, branching.Stream.OTHER, NO_LIMIT, ends, outcomes
            ),
        )

    def _is_allowed(self, arrivals: Iterable[Arrival | None], what: str) -> bool:
        refused = {arrival is None for arrival in arrivals}
        if len(refused) > 1:
            raise NoModelError(f"{what} raises an error for some of its random draws.")
        return True not in refused

    def _arrive(self, arrival: Arrival) -> None:
        outcome, inner = arrival
        if inner not in self.seen:
            self.seen.add(inner)
            self.unreset.append(inner)
        if outcome.terminated or outcome.truncated:
            return
        variants = self.variants.setdefault(outcome.state, [])
        if inner in variants:
            return
        if variants:
            roles = self.findings.roles
            differences = self.rig.recorder.differences(variants[0], inner)
            if logs := [x for x, fits in differences.items() if fits and roles[x] is Role.STATE]:
                roles.update(dict.fromkeys(logs, Role.LOG))
                values = self.rig.recorder.unpack(inner)
                self.findings.samples |= {place: values[place] for place in logs}
                raise StartAgain
        if len(variants) == MOST_VARIANTS:
            raise self._hidden(outcome.state, inner, "it reads what it remembers")
        variants.append(inner)
        self.waiting.append((outcome.state, inner))

    def _hidden(self, state: int, inner: InnerState, consequence: str) -> NoModelError:
        recorder = self.rig.recorder
        places = recorder.differences(self.variants[state][0], inner)
        names = " and ".join(map(recorder.label, places))
        resets = (partial(self.rig.reset, x) for x in (self.variants[state][0], inner))
        first, second = map(self.rig.brancher.first_path, resets)
        lasting = recorder.differences(first.inner, second.inner) if first and second else {}
        if lasting.keys() & places.keys():
            return NoModelError(
                "The environment changes from one episode to the next, so no one model describes "
                f"it: reset does not put back {' and '.join(map(recorder.label, lasting))}. If "
                "that is not meant, have it do so."
            )
        return NoModelError(
            f"The environment remembers more than its observation tells: in state {state}, "
            f"{names} can differ, and {consequence}. Add that to the observation."
        )


def _outcome_of(arrival: Hashable) -> Outcome:
    assert isinstance(arrival, Arrival)
    return arrival.outcome


def _outcomes(trees: Trees) -> list[Outcome]:
    return [x for x in chances_of(trees) if isinstance(x, Outcome)]


def _same_chances(first: Trees, second: Trees) -> bool:
    ours, theirs = chances_of(first), chances_of(second)
    return ours.keys() == theirs.keys() and all(
        abs(p - theirs[outcome]) <= 1e-12 * p + 1e-15 for outcome, p in ours.items()
    )
