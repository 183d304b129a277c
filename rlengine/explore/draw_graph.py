"""A survey's trees of draws as flat arrays, which compiled code walks with the same draws."""

from collections import deque
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from rlengine.explore.branching import Fork, Repeat, Stream, Trees
from rlengine.explore.exploring import Survey
from rlengine.explore.rig import Outcome

EDGE = np.dtype(
    [
        ("upto", float),
        ("then", np.uint32),
        ("next_state", np.uint32),
        ("reward", float),
        ("terminated", np.uint8),
        ("truncated", np.uint8),
    ]
)


class DrawGraph(NamedTuple):
    """Node `state * n_actions + action` begins a step, and the node after those begins an episode.

    A node makes a draw of its `kind` (0 for none) from its `stream`, and that picks one of the
    edges `first[node]` up to `first[node + 1]`: an integer by its place, and a uniform number by
    being below `upto`. An edge leads to the node `then`, or if that is 0, holds an outcome.
    A node without edges is never to be reached.
    """

    kind: np.ndarray
    stream: np.ndarray
    first: np.ndarray
    upto: np.ndarray
    then: np.ndarray
    next_state: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray


def graph_of(survey: Survey, n_states: int, n_actions: int) -> DrawGraph | None:
    """The graph, or None if compiled code cannot make the environment's draws."""
    if survey.sampled or not survey.one_way:
        return None
    roots = {state * n_actions + action: trees for (state, action), trees in survey.rows.items()}
    roots[n_states * n_actions] = survey.start
    n_nodes = n_states * n_actions + 1
    waiting: deque[tuple[int, Hashable, int]] = deque()  # a node, its tree, its row's first loop
    loops: list[tuple[int, Hashable, int]] = []
    for root in sorted(roots):
        trees: Trees = roots[root]
        waiting.append((root, trees[0], n_nodes))
        loops += [(n_nodes + i, tree, n_nodes) for i, tree in enumerate(trees[1:])]
        n_nodes += len(trees) - 1
    waiting += loops
    nodes: list[tuple[int, int, int, int]] = []  # number, kind, stream, count of edges
    edges: list[tuple[float, int, int, float, bool, bool]] = []
    while waiting:
        node, tree, first_loop = waiting.popleft()
        if isinstance(tree, Fork):
            if tree.stream is Stream.OTHER:
                return None
            nodes.append((node, tree.kind, tree.stream, len(tree.ends)))
            ways = [(end / tree.size, x) for end, x in zip(tree.ends, tree.children, strict=True)]
        elif isinstance(tree, Outcome):
            nodes.append((node, 0, 0, 1))
            ways = [(1.0, tree)]
        else:
            ways = []
        for upto, child in ways:
            if isinstance(child, Outcome):
                edges.append((upto, 0, *child))
            elif isinstance(child, Repeat):
                edges.append((upto, first_loop + child.tree - 1, 0, 0.0, False, False))
            else:
                edges.append((upto, n_nodes, 0, 0.0, False, False))
                waiting.append((n_nodes, child, first_loop))
                n_nodes += 1
    columns = np.zeros((3, n_nodes), np.uint32)
    numbers, *values = np.array(nodes).T
    columns[:, numbers] = values
    kind, stream, counts = columns
    first = np.concatenate([[0], counts.cumsum()]).astype(np.uint32)
    flat = np.array(edges, EDGE)
    fields = [flat[name].copy() for name in DrawGraph._fields[3:]]
    return DrawGraph(kind.astype(np.uint8), stream.astype(np.uint8), first, *fields)
