"""Reading the edges of the two wrappers whose bins compiled code knows."""

from typing import NamedTuple

import gymnasium as gym
import numpy as np

from rlengine.interface import environments


class Bins(NamedTuple):
    """A grid over an observation's entries, whose cells are numbered with the last axis fastest.

    A value's place is the count of its axis's edges up to it, so an axis has one edge fewer than
    `places`. `edges` holds those of one axis after another.
    """

    edges: np.ndarray
    places: np.ndarray


def bins_of(wrapper: gym.Env) -> Bins | None:
    """The grid of `rlkit.envs.Binned` or of Gymnasium's `DiscretizeObservation`, else None."""
    if not environments.only_observes(wrapper) or "observation" in vars(wrapper):
        return None
    if type(wrapper) is gym.wrappers.DiscretizeObservation:
        edges = wrapper.bin_edges
    elif vars(type(wrapper)).get("simulated_as") == "bins":
        edges = wrapper.edges  # type: ignore[attr-defined]
    else:
        return None
    places = np.array([len(row) + 1 for row in edges], np.int64)
    return Bins(np.concatenate(edges, dtype=float), places)
