"""Holding an environment's own table `P` against what its `step` does."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from rlengine.interface.environments import NoModelError
from rlengine.interface.tables import SINGLE_PRECISION, Entry

Result = tuple[int, float, bool]  # the next state, the reward, and whether the episode terminates
MOST_SURPRISE = 25  # reached by chance less than once in 10¹⁰


def by_result(entries: Iterable[Entry]) -> dict[Result, float]:
    """The probability of each result, with rewards that differ only by rounding as one."""
    chances: dict[Result, float] = {}
    for p, state, reward, terminated in entries:
        # Where an episode ends makes no difference to any value.
        result = -1 if terminated else state, float(f"{reward:.9g}"), terminated
        chances[result] = chances.get(result, 0.0) + p
    return chances


def _words(result: Result) -> str:
    state, reward, terminated = result
    return f"the reward {reward:g} and " + ("the end" if terminated else f"state {state}")


def disagreement(state: int, action: int, stated: list[Entry], real: list[Entry]) -> str:
    """How a row of `P` differs from what `step` really does, or "" if it does not."""
    claimed, found = by_result(stated), by_result(real)
    for result in [*found, *claimed]:
        ours, theirs = found.get(result, 0.0), claimed.get(result, 0.0)
        if not math.isclose(ours, theirs, rel_tol=SINGLE_PRECISION, abs_tol=1e-12):
            return (
                f"P disagrees with step: action {action} in state {state} gives {_words(result)} "
                f"with probability {ours:.6g}, but P[{state}][{action}] says {theirs:.6g}. "
                "Make the two agree, or delete P."
            )
    return ""


@dataclass
class Tally:
    """How often something of a stated probability happened."""

    what: str
    probability: float
    count: int = 0
    trials: int = 0

    def surprise(self) -> float:
        """Chernoff's exponent: a count this far off has a chance below exp(−surprise)."""
        expected = self.trials * self.probability
        rest = self.trials * max(1 - self.probability, 1e-12)
        sides = (self.count, expected), (self.trials - self.count, rest)
        return sum(got * math.log(got / wanted) for got, wanted in sides if got)


class Sampling:
    """Holds rows against samples, for a `step` whose draws cannot be listed."""

    def __init__(self) -> None:
        # One row is tried too seldom to show a small bias, so like rows are pooled as well.
        self.pools: dict[tuple[int, float], Tally] = {}

    def hold(self, row: str, stated: list[Entry], seen: Iterable[Entry]) -> None:
        """Raise if the samples of a row are impossible or very unlikely by its stated outcomes."""
        claimed = by_result(stated)
        counts: Mapping[Result, float] = Counter(by_result(seen))
        trials = round(sum(counts.values()))
        for result in counts.keys() - claimed.keys():
            raise NoModelError(
                f"The table disagrees with the environment, which gave {_words(result)} where "
                f"{row} has no such outcome. Make the two agree."
            )
        for place, (result, p) in enumerate(claimed.items()):
            what = f"{row} gave {_words(result)}"
            pool = self.pools.setdefault((place, round(p, 9)), Tally(f"{what}, or its like,", p))
            for tally in Tally(what, p), pool:
                tally.count += round(counts[result])
                tally.trials += trials
                if tally.surprise() > MOST_SURPRISE:
                    raise NoModelError(
                        f"The table disagrees with the environment: {tally.what} in "
                        f"{tally.count / tally.trials:.0%} of {tally.trials} tries, against a "
                        f"stated probability of {p:.3g}. Make the two agree."
                    )
