"""Values that stand for many at once while an environment is explored.

An `Unknown` is a number in a range, such as a uniform draw or a step counter. Comparing it splits
the range, and each piece is explored in turn. An `Unread` takes the place of an attribute that is
thought to be only written, such as a log, and objects as soon as anything depends on it.
"""

import math
import operator
from collections.abc import Callable, Iterable
from numbers import Real
from typing import Any, NoReturn, Protocol

import numpy as np

Operator = Callable[[Any, Any], Any]
MOST_PIECES = 10_000


class Span(Protocol):
    """The whole numbers from `low` up to, but without, `high`."""

    low: int
    high: int

    def split(self, edges: list[int]) -> None:
        """Go on with the piece below the first edge, and see that the others get their turn."""

    def give_up(self) -> NoReturn:
        """Raise, because the number is used in a way that a few pieces cannot describe."""


def _arithmetic(operation: Operator, swapped: bool = False) -> Callable[["Unknown", Any], Any]:
    def method(self: "Unknown", other: Any) -> Any:
        if type(other) is Unread:
            return other
        if isinstance(other, np.ndarray):
            return np.frompyfunc(lambda entry: method(self, entry), 1, 1)(other)
        if not isinstance(other, Real):
            self.span.give_up()
        at = self.at
        if swapped:
            return Unknown(self.span, lambda k: operation(other, at(k)))
        return Unknown(self.span, lambda k: operation(at(k), other))

    return method


def _comparison(operation: Operator) -> Callable[["Unknown", Any], Any]:
    def method(self: "Unknown", other: Any) -> Any:
        if isinstance(other, Unknown):
            self.span.give_up()
        return self.settle(lambda value: operation(value, other), other)

    return method


class Unknown:
    """The number `at(k)`, for some k in the span. `at` only rises or only falls."""

    __array_ufunc__ = None  # so that NumPy leaves its operators to ours

    def __init__(self, span: Span, at: Callable[[int], Any], scale: float = 0) -> None:
        self.span = span
        self.at = at
        self.scale = scale  # if not 0, at(k) is k / scale, which tells where to look for edges

    def settle(self, stepwise: Callable[[Any], Any], thresholds: Any = ()) -> Any:
        """The value of a function that moves one way in steps, once the span fits in one step."""

        def key(k: int) -> object:
            value = stepwise(self.at(k))
            return value.tobytes() if isinstance(value, np.ndarray) else value

        low, last = self.span.low, self.span.high - 1
        if key(low) != key(last):
            guesses = np.ceil(np.unique(thresholds).clip(0, 1) * self.scale) if self.scale else []
            near = {int(guess) + off for guess in guesses for off in (-1, 0)}
            edges = edges_of(key, [low, *sorted(k for k in near if low < k < last), last])
            if len(edges) > MOST_PIECES:
                self.span.give_up()
            self.span.split(edges)
        return stepwise(self.at(self.span.low))

    __add__ = __radd__ = _arithmetic(operator.add)
    __mul__ = __rmul__ = _arithmetic(operator.mul)
    __sub__ = _arithmetic(operator.sub)
    __rsub__ = _arithmetic(operator.sub, swapped=True)
    __truediv__ = _arithmetic(operator.truediv)
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)

    def __array_function__(
        self, function: Any, kinds: object, args: tuple, options: dict[str, object]
    ) -> Any:
        if function not in (np.searchsorted, np.digitize):
            return function.__wrapped__(*args, **options)
        return self.settle(lambda x: function(*(x if a is self else a for a in args), **options))

    def __eq__(self, other: object) -> Any:
        return isinstance(other, Real | np.ndarray | Unknown) and (self >= other) & (self <= other)

    def __ne__(self, other: object) -> Any:
        return np.logical_not(self == other)

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __neg__(self) -> "Unknown":
        return self * -1

    def __int__(self) -> int:
        return self.settle(int)

    def __floor__(self) -> int:
        return self.settle(math.floor)

    def __ceil__(self) -> int:
        return self.settle(math.ceil)

    def __round__(self, digits: int | None = None) -> Any:
        return self.settle(lambda value: round(value, digits))

    def __floordiv__(self, other: float) -> Any:
        return self.settle(lambda value: value // other)

    def _give_up(self, *others: object) -> NoReturn:
        self.span.give_up()

    __float__ = __index__ = __hash__ = __abs__ = __mod__ = __pow__ = __rpow__ = _give_up
    __rtruediv__ = _give_up

    def __format__(self, style: str) -> str:
        return "?"  # for a message or a debugging line


def edges_of(key: Callable[[int], object], points: list[int]) -> list[int]:
    """Each k at which `key` changes, by bisection between the given points."""
    known = [(k, key(k)) for k in reversed(points)]
    edges: list[int] = []
    left, left_key = known.pop()
    while known and len(edges) <= MOST_PIECES:
        right, right_key = known[-1]
        if left_key != right_key and right - left > 1:
            middle = (left + right) // 2
            known.append((middle, key(middle)))
            continue
        if left_key != right_key:
            edges.append(right)
        left, left_key = known.pop()
    return edges


class WasRead(BaseException):
    """Something depends on these attributes. No `except Exception` in the way can catch it."""

    def __init__(self, sources: Iterable[object]) -> None:
        self.sources = frozenset(sources)


class Unread:
    """Swallows whatever is added, appended or stored. `sources` are the attributes behind it.

    A test with `is` cannot be noticed. So an item that is taken out waits in `loose` until it is
    added to or stored into, as in `visits[state] += 1`. One that is left there has been read.
    """

    __array_ufunc__ = None

    def __init__(self, sources: Iterable[object], loose: dict[int, "Unread"] | None = None) -> None:
        self.sources = frozenset(sources)
        self.loose = {} if loose is None else loose

    def _swallow(self, *others: object) -> "Unread":
        self.loose.pop(id(self), None)
        more = [other.sources for other in others if type(other) is Unread]
        return Unread(self.sources.union(*more), self.loose)

    def __getitem__(self, key: object) -> "Unread":
        item = self._swallow(key)
        self.loose[id(item)] = item
        return item

    def get(self, key: object, default: object = None) -> "Unread":
        return self.object_to_it() if default is None else self[key]

    def object_to_it(self, *others: object, **options: object) -> NoReturn:
        raise WasRead(self.sources)

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = _swallow
    __setitem__ = append = extend = add = clear = fill = copy = _swallow
    __bool__ = __int__ = __float__ = __index__ = __len__ = __iter__ = __contains__ = object_to_it
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __hash__ = object_to_it
    __getattr__ = __reduce_ex__ = __array__ = object_to_it
    __format__ = __repr__ = object_to_it
    __class__ = property(object_to_it)
