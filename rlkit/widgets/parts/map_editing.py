"""What `lake` and `maze` share: a map of letters that the student changes."""

import numpy as np

from rlengine import MDP, solving

HOW_TO_EDIT = "Click a tile to change it. Then the arrow keys and Enter work too."
NO_WAY = f"There is no way to the goal. {HOW_TO_EDIT}"


def has_way(mdp: MDP) -> bool:
    """Whether any reward can be reached from the start."""
    rewards = mdp.expected_reward.reshape(mdp.n_states, mdp.n_actions)
    return bool((rewards[solving.reachable(mdp)] > 0).any())


def paint(tiles: np.ndarray, tile: tuple[int, int], letter: str, floor: str) -> None:
    """Put a letter on a tile, or take it off. The start moves, and cannot be painted over."""
    if letter == "S":
        tiles[tiles == "S"] = floor
    if tiles[tile] != "S":
        tiles[tile] = floor if tiles[tile] == letter else letter


def rows_of(tiles: np.ndarray) -> list[str]:
    """The map as an environment takes it: a string for each row."""
    return ["".join(row) for row in tiles]
