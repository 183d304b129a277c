"""Large globals, policies and maps: the same results, without a wait or a pile of copies."""

import gc
import weakref

import matplotlib.pyplot as plt
import numpy as np
import pytest

import rlkit
from rlengine.interface.isolation import seal
from rlengine.interface.seeding import Chance


def reading(expression, table, setting=""):
    cell = {"__name__": "__main__", "TABLE": table}
    exec(
        f"def reads(env, Q, rng{setting}):\n"
        "    s, _ = env.reset()\n"
        "    i = rng.integers(-60, 60)\n"
        f"    Q[s, 0] += env.step(0)[1] + {expression}\n",
        cell,
    )
    return cell["reads"]


NUMBERS = np.random.default_rng(0).normal(size=6_000)


@pytest.mark.parametrize(
    ("expression", "table", "compiled"),
    [
        ("TABLE[i] / TABLE[-1]", NUMBERS[:500].tolist(), True),
        ("sum(TABLE[i])", NUMBERS[:120].reshape(60, 2).tolist(), True),
        ("TABLE[i] / TABLE[-1]", NUMBERS, True),
        ("TABLE[i] / TABLE[-1]", NUMBERS.tolist(), False),
        ("len(TABLE[i] + TABLE[0])", NUMBERS.reshape(60, 100).tolist(), False),
    ],
    ids=["flat", "short rows", "an array", "too long", "too long in all"],
)
def test_a_long_global_list(expression, table, compiled, capsys):
    algorithm = reading(expression, table)
    fast = rlkit.train(algorithm, "FrozenLake-v1", episodes=50)
    assert fast.compiled == compiled
    assert compiled or "Make it a NumPy array" in capsys.readouterr().out
    slow = rlkit.train(algorithm, "FrozenLake-v1", episodes=50, compiled=False)
    np.testing.assert_array_equal(fast.Q, slow.Q)


@pytest.mark.parametrize(
    ("expression", "error"),
    [("TABLE[100 + i]", IndexError), ("1 / TABLE[i]", ZeroDivisionError)],
)
def test_a_long_list_raises_as_a_list_does(expression, error):
    with pytest.raises(error):
        rlkit.train(reading(expression, [0.0] + [1.0] * 149), "FrozenLake-v1", episodes=2_000)


def test_a_long_list_as_a_setting_runs_in_python(capsys):
    algorithm = reading("prices[i]", None, ", prices")
    assert not rlkit.train(algorithm, "FrozenLake-v1", episodes=2, prices=[0.5] * 5_000).compiled
    assert "its setting prices is a list of over 1,000" in capsys.readouterr().out


def test_copies_of_a_large_global_do_not_pile_up():
    capsule = seal(reading("reads(env, Q, rng) + TABLE[i]", np.zeros(2_000_000)))
    gc.disable()
    try:
        copies = [weakref.ref(capsule.open(Chance(0)).__globals__["TABLE"]) for _ in range(4)]
        assert sum(copy() is not None for copy in copies) <= 1
    finally:
        gc.enable()


def test_a_dictionary_may_mix_every_form_of_choice():
    policy = rlkit.solve("FrozenLake-v1", 0.99).policy
    forms = [int, lambda a: np.eye(4)[a], lambda a: {a: 1.0}, np.int8]
    mixed = {s: forms[s % 4](a) for s, a in enumerate(policy.tolist())}
    earned = rlkit.expected_return("FrozenLake-v1", mixed)
    assert earned == rlkit.expected_return("FrozenLake-v1", policy)


def test_a_large_map_draws_its_named_actions_as_shapes():
    env = rlkit.envs.GridWorld(["S" + "." * 59, *["." * 60] * 58, "." * 59 + "G"])
    env.action_names = "buy", "sell", "$x", "wait"
    ax = rlkit.plots.on_map(env, policy=np.arange(3_600) % 4)
    marked = [len(x.get_offsets()) for x in ax.collections if len(x.get_offsets()) > 1]
    assert marked == [900, 900, 900, 899]
    assert len(ax.texts) < 5
    plt.close(ax.figure)


def test_sliders_work_where_greedy_policies_never_finish():
    env = rlkit.envs.GridWorld(["S.......", "........", ".......G"])
    panel = rlkit.widgets.retrain(rlkit.q_learning, env, gamma=0.99, episodes=20, seeds=3)
    assert not panel.error
    assert "never finish" in panel.status.value
