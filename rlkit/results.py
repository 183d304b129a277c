"""The results of training, and saving them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from rlengine import MDP
from rlkit import stats
from rlkit._support import archives
from rlkit.schedules import LinearDecay, Tabulated

if TYPE_CHECKING:
    import pandas as pd

SYMBOLS = {"alpha": "α", "epsilon": "ε", "gamma": "γ", "lam": "λ"}


@dataclass(frozen=True, eq=False, repr=False)
class Runs:
    """One run of an algorithm for each seed.

    Attributes:
        algorithm: the function's name.
        seeds: the seed of each run.
        Q: (seeds, S, A), the final tables. For weights, read `initial_q`'s shape for (S, A).
        returns: (seeds, episodes), what each episode earned while exploring.
        lengths: (seeds, episodes), its number of steps.
        checkpoints: (C,), the episodes played before each test; the last is the end of training.
        greedy_returns: (seeds, C), what the scored policy earns; exact if there is an `mdp`.
        snapshots: (seeds, C, S, A), Q at each checkpoint, if that was asked for.
        memory: the final value of each declared array, and of any among the settings that the
            algorithm changed, with seeds on its first axis.
        mdp: the environment's model, if it has one that can be trusted.
        compiled: whether the runs were made by machine code.
        settings: the algorithm's settings and schedules, and `initial_q` if it is not 0.
        environment: its id, options, time limit and wrappers.
        source: the algorithm's code, with its helpers.
        versions: of Python and the libraries.
        test_episodes: how many episodes made each of `greedy_returns`; None if they are exact.
        allowed: (S, A), the actions that the exact scores choose among; None if they all count.
        unscored: why `greedy_returns` is NaN, where it would not be the agent's own score.
        policy: the name of the function that `scored_by` declared. Otherwise it is "" for the
            greedy policy with ties shared, "argmax" if they go to the first action, or
            "the last of the best".
    """

    algorithm: str
    settings: dict[str, Any]
    seeds: tuple[int, ...]
    Q: np.ndarray
    returns: np.ndarray
    lengths: np.ndarray
    checkpoints: np.ndarray
    greedy_returns: np.ndarray
    snapshots: np.ndarray | None
    memory: dict[str, np.ndarray]
    mdp: MDP | None
    compiled: bool
    environment: dict[str, Any]
    source: str
    versions: dict[str, str]
    test_episodes: int | None
    allowed: np.ndarray | None = None
    unscored: str = ""
    policy: str = ""

    def save(self, path: archives.File) -> None:
        """Write everything to one file, for `rlkit.load`."""
        archives.write(self, path)

    def __repr__(self) -> str:
        settings = "".join(f", {name}={_short(value)}" for name, value in self.settings.items())
        seeds, episodes = self.returns.shape
        return f"Runs({self.algorithm}, seeds={seeds}, episodes={episodes}{settings})"


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """What `sweep` returns: `runs[i]` were trained with `choices[i]`."""

    choices: list[dict[str, Any]]
    runs: list[Runs]
    # The same choices with their functions, where `choices` and a saved file have the source.
    given: list[dict[str, Any]] | None = field(default=None, metadata={"saved": False})

    @property
    def table(self) -> "pd.DataFrame":
        """A pandas table, a row for each choice: the mean final score and its 95% interval."""
        import pandas as pd  # slow to import

        rows = []
        for choice, runs in zip(self.choices, self.runs, strict=True):
            scores = runs.greedy_returns[:, -1]
            known = len(scores) > 1 and np.isfinite(scores).all()
            low, high = stats.interval(scores) if known else (np.nan, np.nan)
            summary = {"mean": scores.mean(), "low": low, "high": high, "runs": len(scores)}
            rows.append(choice | summary)
        return pd.DataFrame(rows)

    @property
    def best(self) -> dict[str, Any]:
        """The choice with the highest mean. Its score flatters it: test it on other seeds."""
        for runs in self.runs:
            if runs.unscored:
                raise ValueError(f"There is no best choice: {runs.unscored}")
        means = np.array([runs.greedy_returns[:, -1].mean() for runs in self.runs])
        if not np.isfinite(means.max()):
            raise ValueError(
                "Under every choice, some greedy policies never finish, so no mean is finite. "
                "Sweep with a time limit, as in gym.make(..., max_episode_steps=200)."
            )
        return (self.given or self.choices)[means.argmax()]

    @property
    def curves(self) -> dict[str, Runs]:
        """Each choice's runs, under a label such as "α = 0.1"."""
        labelled: dict[str, Runs] = {}
        for i, (choice, runs) in enumerate(zip(self.choices, self.runs, strict=True)):
            label = ", ".join(f"{SYMBOLS.get(k, k)} = {label_of(x)}" for k, x in choice.items())
            labelled[f"{label} (row {i})" if label in labelled else label] = runs
        return labelled

    def save(self, path: archives.File) -> None:
        """Write everything to one file, for `rlkit.load`."""
        archives.write(self, path)

    def __repr__(self) -> str:
        names = ", ".join(self.choices[0])
        return f"Sweep({self.runs[0].algorithm}, {len(self.runs)} choices of {names})"


def load(path: archives.File) -> Any:
    """The `Runs` or `Sweep` that was saved in this file. Loading runs no code."""
    return archives.read(path, [Runs, Sweep, MDP, LinearDecay, Tabulated])


def label_of(value: object) -> str:
    """A setting's value, as it reads in a legend."""
    return f"{value:.3g}" if isinstance(value, float) else _short(value, str)


def _short(value: object, form: Callable[[object], str] = repr) -> str:
    if isinstance(value, np.ndarray) and (value.ndim > 1 or value.size > 8):
        return f"<array {value.shape}>"
    is_source = isinstance(value, str) and value.startswith("def ")
    return str(value)[4:].partition("(")[0] if is_source else form(value)
