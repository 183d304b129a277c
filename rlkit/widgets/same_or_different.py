"""A guessing game that shows how little a few runs can tell."""

from dataclasses import dataclass

import numpy as np

from rlkit.plots.bands import caption, draw_in_band
from rlkit.plots.curves import by_episodes
from rlkit.plots.style import INK, PALETTE
from rlkit.results import Runs
from rlkit.widgets.parts.controls import slider
from rlkit.widgets.parts.panel import Panel, View
from rlkit.widgets.parts.populations import population_canvas

GROUP_SIZE = 20
LEAST_RUNS = 2 * GROUP_SIZE  # both groups may come from one population, and share no run


@dataclass(frozen=True)
class Group:
    """The `returns` of some runs, and the index of the population that they were drawn from."""

    source: int
    returns: np.ndarray


class Game:
    """The score, and the current round: its two groups and, after a guess, the verdict."""

    def __init__(self, populations: list[np.ndarray], seed: int | None) -> None:
        self.populations = populations
        self.rng = np.random.default_rng(seed or 0)  # the first round is the notebook's picture
        self.start_again()
        if seed is None:
            self.rng = np.random.default_rng()

    def start_again(self) -> None:
        self.round = 0
        self.guesses = 0
        self.right = 0
        self.deal()

    def deal(self) -> None:
        """Start the next round."""
        orders = [self.rng.permutation(len(returns)) for returns in self.populations]
        sources = self.rng.integers(2, size=2)  # so half of the rounds are "same"
        self.groups = []
        for i, source in enumerate(sources):
            runs = orders[source][i * GROUP_SIZE : (i + 1) * GROUP_SIZE]
            self.groups.append(Group(source, self.populations[source][runs]))
        self.round += 1
        self.verdict = ""

    def guess(self, same: bool) -> None:
        """Score a guess. If this round has had one, start the next instead."""
        if self.verdict:
            self.deal()
            return
        first, second = self.groups
        are_same = first.source == second.source
        truth = "the same" if are_same else "different"
        self.guesses += 1
        if same == are_same:
            self.right += 1
            self.verdict = f"Right: {truth}."
        else:
            self.verdict = f"Wrong: {truth}."


def same_or_different(a: Runs, b: Runs, seed: int | None = None) -> Panel:
    """A guessing game: are two groups of runs from one population, or one from each?

    Without a seed, every game deals new rounds after the first.
    """
    canvas = population_canvas(a, least=LEAST_RUNS)
    (ax,) = canvas.axes
    episodes = a.checkpoints
    populations = [by_episodes(a).returns, by_episodes(b).returns]
    if not np.array_equal(episodes, b.checkpoints) or len(b.seeds) < LEAST_RUNS:
        raise ValueError(
            f"Both populations need {LEAST_RUNS} runs or more, and the same checkpoints."
        )
    canvas.freeze()
    game = Game(populations, seed)

    def draw(count: int) -> View:
        for group, colour in zip(game.groups, PALETTE[2:], strict=False):
            draw_in_band(ax, episodes, group.returns[:count], colour, band="se")
            if game.verdict:
                true_mean = populations[group.source].mean(axis=0)
                ax.plot(episodes, true_mean, color=INK, linewidth=1.2)
        prompt = f"Round {game.round}. {game.verdict or 'Same or different?'}"
        ax.text(0.98, 0.05, prompt, transform=ax.transAxes, ha="right", size=14)
        shown = "Black: the true means." if game.verdict else f"{caption([count], 'se')}."
        return View(canvas.take(), f"Score: {game.right} of {game.guesses}. {shown}")

    controls = {"count": slider("runs each", (3, 5, 10, GROUP_SIZE), 5)}
    buttons = {
        "Same": lambda: game.guess(same=True),
        "Different": lambda: game.guess(same=False),
        "Next": game.deal,
        "Start again": game.start_again,
    }
    return Panel("two learning curves to judge as same or different", draw, controls, buttons)
