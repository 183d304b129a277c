"""Running a function once for every way in which its random draws can fall.

A path is a list of draws, each narrowed to a range of results that the function treats alike.
`Brancher.trees_of` replays the function along one path after another. Wherever a range turns out to
matter, the run goes on with its first piece, and the other pieces wait their turn.
"""

import bisect
import dis
import enum
import math
import sys
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from types import CodeType, FrameType
from typing import Generic, NamedTuple, NoReturn, TypeVar

import numpy as np

Result = TypeVar("Result", bound=Hashable)
UNIFORM_VALUES = 2**53  # `random()` is a whole number below this, divided by it
NEGLIGIBLE = 1e-15  # a path this unlikely is not followed to another draw
LONGEST_PATH = 200
MOST_LOOP_TOPS = 2_000
FEW_OUTCOMES = (
    "An exact model needs a limited number of outcomes, such as self.np_random's integers, choice "
    "and random() < p give."
)
WRITE_P = (
    "For an exact model, write its table P, with the ways to each outcome added up, and use "
    "rlkit.envs.TableEnv(P, start)."
)
FIXED_SEED = "For an exact model, draw from self.np_random, and let reset's seed default to None."


class Kind(enum.IntEnum):
    """How NumPy makes a draw."""

    UNIFORM = 1  # as `random`
    BOUNDED = 2  # as `integers` and `choice`
    MASKED = 3  # as `shuffle` and `permutation`


class Stream(enum.IntEnum):
    """Which of a run's generators makes a draw. Compiled code cannot repeat `OTHER` draws."""

    ENVIRONMENT = 0
    SAMPLER = 1
    OTHER = 2


class Draw(NamedTuple):
    """A draw of a whole number below `size`, known to be from `low` up to `high`."""

    kind: Kind
    stream: Stream
    size: int
    low: int
    high: int


Path = tuple[Draw, ...]


class Fork(NamedTuple):
    """A draw, and what follows it: `children[i]`, if it is below `ends[i]` and no earlier end."""

    kind: Kind
    stream: Stream
    size: int
    ends: tuple[int, ...]
    children: tuple[Hashable, ...]


@dataclass(frozen=True)
class Repeat:
    """Ends a path at the top of a loop, from where tree number `tree` goes on."""

    tree: int


class End(enum.Enum):
    CUT = "too unlikely to follow"


Trees = tuple[Hashable, ...]  # each a Fork, Repeat, End or result; play starts with the first


class Unlistable(BaseException):
    """The draws cannot be listed. No `except Exception` in the way can catch this."""

    def __init__(self, why: str, cure: str = FEW_OUTCOMES) -> None:
        self.why = why
        self.cure = cure


class Caller(NamedTuple):
    """A call that waits for a draw, and how many draws came before the while loop that it is in."""

    frame: FrameType
    offset: int
    loop_entry: int


class _PathEnds(BaseException):
    def __init__(self, ending: Repeat | End) -> None:
        self.ending = ending


@dataclass(eq=False)
class OpenDraw:
    """One draw of the path that is being run, as the `Span` of an `Unknown`."""

    brancher: "Brancher"
    place: int
    low: int
    high: int

    def split(self, edges: list[int]) -> None:
        self.brancher.split(self.place, edges)
        self.high = edges[0]

    def give_up(self) -> NoReturn:
        raise Unlistable("uses a continuous random number for more than a comparison")


class Brancher(Generic[Result]):
    """Hands out draws along a path. `describe` turns some values into a key, or gives None."""

    def __init__(self, describe: Callable[[object], Hashable]) -> None:
        self.describe = describe
        self.waiting: list[tuple[int, int, Path]] = []  # tree, length of its shared start, path
        self.loops: dict[Hashable, int] = {}
        self._begin(0, 0, ())

    def _begin(self, tree: int, shared: int, path: Path) -> None:
        self.tree = tree
        self.shared = shared
        self.path = list(path)
        self.used = 0
        self.callers: list[Caller] = []
        self.in_one_call = False  # true while one method of a generator makes several draws

    def trees_of(self, run: Callable[[], Result], most: int) -> tuple[Trees, dict[Path, Result]]:
        """All that `run` can do, as trees of draws; and a path to each result that it gave."""
        self.waiting = [(0, 0, ())]
        self.loops = {}
        branches: dict[int, list[tuple[Path, Hashable]]] = {}
        results: dict[Path, Result] = {}
        count = 0
        while self.waiting:
            self._begin(*self.waiting.pop())
            count += 1
            if count + len(self.waiting) > most:
                raise Unlistable(f"can go more than {most:,} ways", WRITE_P)
            ending: Hashable
            try:
                ending = result = run()
                results[tuple(self.path)] = result
            except _PathEnds as stop:
                ending = stop.ending
            branches.setdefault(self.tree, []).append((tuple(self.path[self.shared :]), ending))
        return tuple(_tree(branches[tree], 0) for tree in range(len(branches))), results

    def first_path(self, run: Callable[[], Result]) -> Result | None:
        """Run once, with the first result of every draw. Gives None if that leads into a loop."""
        self.waiting = []
        self.loops = {}
        self._begin(0, 0, ())
        try:
            return run()
        except _PathEnds:
            return None

    def repeat(self, run: Callable[[], Result], path: Path) -> Result | None:
        """Run along a known path. Gives None if the draws now take another course."""
        self.waiting = []
        self._begin(0, 0, path)
        self.loops = {}
        try:
            result = run()
        except _PathEnds:
            return None
        return result if tuple(self.path[: self.used]) == path else None

    def draw(self, kind: Kind, stream: Stream, size: int) -> OpenDraw:
        """The next draw of the path, which is a new one if the path has run out."""
        place = self.used
        loop_entry = self._loop_reentered()
        if place == len(self.path) or self.path[place][:3] != (kind, stream, size):
            del self.path[place:]
            if place > self.shared:
                self._maybe_end_path(loop_entry)
            self.path.append(Draw(kind, stream, size, 0, size))
        self.used += 1
        return OpenDraw(self, place, self.path[place].low, self.path[place].high)

    def integer(self, kind: Kind, stream: Stream, size: int) -> int:
        """A whole number below `size`, each of which gets a path of its own."""
        if size > 1_000_000:
            raise Unlistable(f"draws one of {size:,} numbers", WRITE_P)
        if size == 1:  # NumPy draws nothing
            return 0
        draw = self.draw(kind, stream, size)
        if draw.high - draw.low > 1:
            draw.split(list(range(1, size)))
        return draw.low

    def split(self, place: int, edges: list[int]) -> None:
        if place < self.shared:
            raise Unlistable("compares a random number after a loop that draws others")
        before, draw, after = self.path[:place], self.path[place], self.path[place + 1 :]
        kind, stream, size, low, high = draw
        for start, end in reversed(list(pairwise([*edges, high]))):
            piece = Draw(kind, stream, size, start, end)
            self.waiting.append((self.tree, self.shared, (*before, piece, *after)))
        self.path[place] = Draw(kind, stream, size, low, edges[0])

    def _maybe_end_path(self, loop_entry: int | None) -> None:
        """Stop before a new draw, if what follows is another tree's or is too unlikely to count.

        A loop that draws until it likes the result has endless paths, but comes back to its top
        in only a few conditions. Each of those gets one tree.
        """
        if loop_entry is not None:
            variables = self.describe([dict(caller.frame.f_locals) for caller in self.callers])
            if variables is not None:
                where = tuple((caller.frame.f_code, caller.offset) for caller in self.callers)
                key = tuple(self.path[:loop_entry]), where, variables
                if key not in self.loops:
                    if _chance_of(self.path) < NEGLIGIBLE:  # as in a loop that counts its rounds
                        raise _PathEnds(End.CUT)
                    if len(self.loops) == MOST_LOOP_TOPS:
                        raise Unlistable("has a loop that can go too many ways", WRITE_P)
                    self.loops[key] = len(self.loops) + 1
                    self.waiting.append((self.loops[key], len(self.path), tuple(self.path)))
                raise _PathEnds(Repeat(self.loops[key]))
        if _chance_of(self.path[self.shared :]) < NEGLIGIBLE:
            raise _PathEnds(End.CUT)
        if len(self.path) >= LONGEST_PATH:
            raise Unlistable(f"can draw more than {LONGEST_PATH} random numbers in a row", WRITE_P)

    def _loop_reentered(self) -> int | None:
        """If this draw opens a new round of a while loop: the number of draws before that loop.

        Only there do the variables tell all. Elsewhere, half-finished expressions and the
        iterators of for loops hold values that cannot be seen.
        """
        earlier, self.callers = self.callers, []
        entry = None
        same_calls = True
        for depth, (frame, offset) in enumerate(reversed(list(_waiting_frames()))):
            same_calls = same_calls and depth < len(earlier) and frame is earlier[depth].frame
            loop_entry = self.used
            if same_calls:
                entry = None
                if _in_one_while_loop(frame.f_code, offset, earlier[depth].offset):
                    loop_entry = earlier[depth].loop_entry
                    if offset <= earlier[depth].offset:
                        entry = loop_entry
            self.callers.append(Caller(frame, offset, loop_entry))
        return None if self.in_one_call else entry


def _chance_of(draws: list[Draw]) -> float:
    return math.prod((draw.high - draw.low) / draw.size for draw in draws)


def _waiting_frames() -> Iterator[tuple[FrameType, int]]:
    """The environment's frames that are waiting for a draw, and where in its code each one is."""
    frame: FrameType | None = sys._getframe(2)
    while frame and id(frame.f_code) not in ENTRY_POINTS:
        if not str(frame.f_globals.get("__name__")).startswith("rlengine."):
            yield frame, frame.f_lasti
        frame = frame.f_back


ENTRY_POINTS = {id(f.__code__) for f in (Brancher.trees_of, Brancher.first_path, Brancher.repeat)}


@lru_cache(maxsize=4096)
def _in_one_while_loop(code: CodeType, first: int, second: int) -> bool:
    """Whether the innermost loop around both of these offsets is a while loop."""
    operations = [op for op in dis.get_instructions(code) if op.opname != "EXTENDED_ARG"]
    around = [
        (op.argval, op.offset)
        for op in operations
        if "BACKWARD" in op.opname and "NO_INTERRUPT" not in op.opname
        if op.argval <= min(first, second) and max(first, second) <= op.offset
    ]
    if not around:
        return False
    top, _ = max(around)
    return next(op for op in operations if op.offset >= top).opname != "FOR_ITER"


def _tree(branches: list[tuple[Path, Hashable]], depth: int) -> Hashable:
    """The tree of paths that agree on their first `depth` draws."""
    path, ending = branches[0]
    if len(path) == depth:
        return ending
    if any(len(other) == depth or other[depth][:3] != path[depth][:3] for other, _ in branches):
        raise Unlistable("does not do the same when it is given the same random numbers")
    ends = sorted({other[depth].high for other, _ in branches})
    pieces: list[list[tuple[Path, Hashable]]] = [[] for _ in ends]
    for branch in branches:
        draw = branch[0][depth]
        for piece in range(bisect.bisect(ends, draw.low), bisect.bisect(ends, draw.high)):
            pieces[piece].append(branch)
    children = tuple([_tree(piece, depth + 1) for piece in pieces])
    return Fork(*path[depth][:3], tuple(ends), children)


def relabelled(tree: Hashable, label: Callable[[Hashable], Hashable]) -> Hashable:
    """The tree with `label(result)` for each of its results."""
    if type(tree) is Fork:
        children = tuple([relabelled(child, label) for child in tree.children])
        return Fork(tree.kind, tree.stream, tree.size, tree.ends, children)
    return tree if isinstance(tree, Repeat | End) else label(tree)


def _endings(tree: Hashable) -> dict[Hashable, float]:
    chances: dict[Hashable, float] = {}
    waiting = [(tree, 1.0)]
    while waiting:
        node, chance = waiting.pop()
        if type(node) is Fork:
            shares = [(end - start) / node.size for start, end in pairwise((0, *node.ends))]
            waiting += reversed(
                [(c, chance * s) for c, s in zip(node.children, shares, strict=True)]
            )
        else:
            chances[node] = chances.get(node, 0.0) + chance
    return chances


def chances_of(trees: Trees) -> dict[Hashable, float]:
    """The probability of each result."""
    endings = [_endings(tree) for tree in trees]
    visits = np.ones(1)
    if len(trees) > 1:
        # A tree's expected number of visits is that of the trees that lead to it, plus the start.
        onward = np.zeros((len(trees), len(trees)))
        for tree, chances in enumerate(endings):
            for ending, chance in chances.items():
                if isinstance(ending, Repeat):
                    onward[ending.tree, tree] = chance
        system = np.eye(len(trees)) - onward
        visits = np.linalg.lstsq(system, np.eye(1, len(trees))[0])[0]
    total: dict[Hashable, float] = {}
    for count, chances in zip(visits.tolist(), endings, strict=True):
        for ending, chance in chances.items():
            if not isinstance(ending, Repeat | End):
                total[ending] = total.get(ending, 0.0) + count * chance
    if abs(sum(total.values()) - 1) > 1e-10:
        raise Unlistable("may go on drawing random numbers for ever")
    return total
