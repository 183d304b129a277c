"""What the engine owes a student."""

import traceback
import types

import gymnasium as gym
import numba
import numpy as np
import pytest
from worlds import SETTINGS, Line, spins

import rlkit
from rlengine.compiler import building


def train(algorithm=rlkit.sarsa, env="FrozenLake-v1", **options):
    return rlkit.train(algorithm, env, **{"episodes": 5} | options)


@pytest.mark.parametrize("algorithm", [rlkit.sarsa, rlkit.q_learning])
def test_agents_learn(algorithm):
    epsilon = rlkit.linear_decay(0.3, 0.01, episodes=5_800)
    settings = {"episodes": 10_000, "seeds": 20, "alpha": 0.1, "gamma": 0.95, "epsilon": epsilon}
    assert np.median(train(algorithm, "Taxi-v4", **settings).greedy_returns[:, -1]) > 7.8
    assert train(algorithm, "FrozenLake-v1", **settings).greedy_returns[:, -1].mean() > 0.55


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"alpha": 0}, "alpha must be above 0"),
        ({"alpha": float("nan")}, "alpha must be a finite number"),
        ({"alpha": "0.1"}, "alpha must be a number"),
        ({"alpha": [0.1, 0.2]}, "alpha must be a number"),
        ({"epsilon": 10}, "For 10%, write 0.1"),
        ({"epsilon": rlkit.linear_decay(2, 0, steps=9)}, "epsilon must be between 0 and 1"),
        ({"epsilon": lambda episode: 1 - episode}, "epsilon must be between 0 and 1, got -1"),
        ({"epsilon": rlkit.linear_decay}, "A schedule for epsilon"),
        ({"epsilon": lambda step: 0.1}, "can count steps"),
        ({"algorithm": lambda env, Q, rng, episodes=7: 0}, "argument of train itself"),
        ({"gamma": -0.1}, "gamma must be between"),
        ({"aplha": 0.1}, "Did you mean 'alpha'"),
        ({"seed": 1}, "Did you mean 'seeds'"),
        ({"episodes": 0}, "episodes must be a whole number"),
        ({"episodes": 2.5}, "episodes must be a whole number"),
        ({"seeds": [1, 1]}, "only once"),
        ({"seeds": [-1]}, "at least 0"),
        ({"seeds": 10**12}, "GB of memory"),
        ({"episodes": 10**13}, "GB of memory"),
        (
            {
                "env": "Taxi-v4",
                "episodes": 1e5,
                "seeds": 1e3,
                "checkpoints": 1e5,
                "snapshots": True,
            },
            "GB",
        ),
        ({"checkpoints": [9]}, "after the last"),
        ({"initial_q": np.zeros(3)}, "initial_q"),
        ({"env": "CartPole-v1"}, "discrete observations"),
        ({"env": Line}, r"Line\(\)"),
        ({"algorithm": "sarsa"}, "must be a function"),
        ({"algorithm": lambda Q, env, rng, alpha, epsilon, gamma: 0}, "env, Q and rng first"),
    ],
)
def test_bad_settings(change, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        train(**SETTINGS | change)


def test_a_missing_setting():
    with pytest.raises(TypeError, match="needs a value for gamma"):
        train(alpha=0.1, epsilon=0.1)


def test_settings_never_recompile(monkeypatch):
    train(env="Taxi-v4", **SETTINGS)

    def refuse(*arguments):
        raise AssertionError("compiled again")

    monkeypatch.setattr(building, "_compile", refuse)
    changes = [
        {"alpha": 1, "epsilon": 0, "seeds": [5]},
        {"alpha": np.float32(0.5), "epsilon": rlkit.linear_decay(1, 0, steps=5)},
        {"epsilon": lambda episode: 0.9**episode},
    ]
    for change in changes:
        assert train(env="Taxi-v4", **SETTINGS | change).compiled
    assert all(len(x.run.signatures) == 1 for x in building._loops.values() if hasattr(x, "run"))


CELL = """
import numba
import numpy as np
BONUS, TABLE = 1.0, np.zeros(2)
def helper(x, extra=0.0):
    return x + BONUS + TABLE[0] + config.VALUE + extra
def algorithm(env, Q, rng):
    env.reset()
    env.step(0)
    Q[0, 0] = helper(0.0)
"""


def test_never_stale():
    cell = {"__name__": "__main__", "config": types.ModuleType("config")}
    cell["config"].VALUE = 0.0
    exec(CELL, cell)
    edits = {
        "pass": 1,
        "BONUS = 2.0": 2,
        "TABLE[0] = 10": 12,
        "config.VALUE = 100.0": 112,
        "helper.__defaults__ = (0.5,)": 112.5,
        "TABLE = np.arange(4.0, 9)[::2]; old = TABLE": 106.5,
        "TABLE = np.arange(4.0, 9)[::2]; old.base[:] = 0": 106.5,
        "def helper(x): return -7.0": -7,
    }
    for edit, value in edits.items():
        exec(edit, cell)
        runs = train(cell["algorithm"])
        assert (runs.compiled, runs.Q[0, 0, 0]) == (True, value)


def late_bug(env, Q, rng):
    env.reset()
    env.step(0)
    Q[0, 0] += 1
    if Q[0, 0] == 5_000:
        Q[16, 0] = 1  # here


def late_fancy_bug(env, Q, rng):
    env.reset()
    env.step(0)
    Q[0, 0] += 1
    if Q[0, 0] == 5_000:
        Q[1][np.array([0, 10**9])] = 1  # here


def bad_action(env, Q, rng):
    env.reset()
    Q[0, 0] += 1
    env.step(0 if Q[0, 0] < 5_000 else -1)  # here


def misspelt(env, Q, rng):
    env.reset()
    env.step(acton)  # noqa: F821  # here


def old_reset(env, Q, rng):
    state = env.reset()
    env.step(np.argmax(Q[state]))  # here


def old_step(env, Q, rng):
    env.reset()
    _state, _reward, _done, _info = env.step(0)  # here


def ignores_the_end(env, Q, rng):
    env.reset()
    while True:
        env.step(0)  # here


def reseeds(env, Q, rng):
    env.reset(seed=0)  # here


@pytest.mark.parametrize(
    ("algorithm", "kind", "text"),
    [
        (late_bug, IndexError, "after 4,999 episodes"),
        (late_fancy_bug, IndexError, "out of bounds"),
        (bad_action, ValueError, "from 0 to 3"),
        (misspelt, NameError, "acton"),
        (old_reset, IndexError, r"state, info = env.reset\(\)"),
        (old_step, ValueError, "terminated, truncated, info"),
        (ignores_the_end, RuntimeError, "time limit"),
        (reseeds, ValueError, "no seed"),
    ],
)
def test_a_bug_is_an_ordinary_error_at_its_line(algorithm, kind, text, capsys):
    with pytest.raises(kind, match=text) as caught:
        train(algorithm, episodes=9_000, seeds=3)
    report = "".join(traceback.format_exception(caught.value))
    assert "# here" in report
    assert "numba" not in report.lower()
    assert "slower" not in capsys.readouterr().out


def test_nan_in_the_table_is_reported():
    def spoils(env, Q, rng):
        env.reset()
        env.step(0)
        Q[0, 0] += 1
        Q[3, 3] = np.nan if Q[0, 0] > 500 else 0

    with pytest.raises(ValueError, match="NaN"):
        train(spoils, episodes=1_000)


def test_where_machine_code_differs_python_decides(capsys):
    def overflows(env, Q, rng):
        state, _ = env.reset()
        env.step(0)
        Q[0, 0] = (state + 2) ** 70

    assert train(overflows).Q[0, 0, 0] == 2.0**70
    assert "slower" in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore:Bitwise inversion")  # Python 3.12 frowns on ~flag too
@pytest.mark.parametrize(
    ("late", "expected"),
    [
        (lambda n: 5 * ~(n < 0), -5),
        (lambda n: n**-1, 1 / 900),
        (lambda n: n**9, 900.0**9),
        (lambda n: (n / 901) ** (n // 7), (900 / 901) ** 128),
        (numba.vectorize(lambda n: 2 * n), 1800),
    ],
)
def test_differences_that_come_late(late, expected):
    def algorithm(env, Q, rng):
        env.reset()
        env.step(0)
        Q[0, 0] += 1
        if Q[0, 0] == 900:
            Q[0, 1] = late(int(Q[0, 0]))

    assert train(algorithm, episodes=900).Q[0, 0, 1] == expected


def test_a_variable_that_was_never_assigned():
    def algorithm(env, Q, rng, until):
        env.reset()
        env.step(0)
        if Q[0, 0] < until:
            bonus = 1
        Q[0, 0] += bonus

    assert train(algorithm, episodes=900, until=900).compiled
    with pytest.raises(UnboundLocalError):
        train(algorithm, episodes=900, until=800)


def test_an_inner_function_may_use_rng_while_a_global_has_that_name():
    cell = {"__name__": "__main__", "rng": np.random.default_rng(0)}
    exec(
        "def f(env, Q, rng):\n def act(): return rng.integers(4)\n env.reset(); env.step(act())",
        cell,
    )
    assert train(cell["f"]).compiled


def test_an_endless_episode_suggests_a_time_limit():
    with pytest.raises(RuntimeError, match="max_episode_steps"):
        train(ignores_the_end, "CliffWalking-v1")


@pytest.mark.parametrize("calm_episodes", [0, 1_000])
def test_an_interrupt_stops_even_a_loop_that_never_steps(calm_episodes, interrupt_soon):
    train(spins, calm=9)  # compiled now, so that the interrupt meets the loop
    interrupt_soon()
    with pytest.raises(KeyboardInterrupt):
        train(spins, episodes=2_000, seeds=8, calm=calm_episodes)
    assert train(**SETTINGS).compiled


def test_an_interrupt_stops_a_long_loop_over_a_range(interrupt_soon):
    def counts(env, Q, rng, rounds):
        env.reset()
        env.step(0)
        for _ in range(3):
            for _ in range(rounds):
                Q[0, 0] += rng.random()

    assert train(counts, rounds=9).compiled
    interrupt_soon()
    with pytest.raises(KeyboardInterrupt):
        train(counts, rounds=10**15)


def test_the_callers_environment_is_left_alone():
    env = gym.make("Taxi-v4", render_mode="rgb_array")
    env.reset(seed=3)
    env.render()
    before = env.unwrapped.s, str(env.np_random.bit_generator.state), env._elapsed_steps
    for compiled in True, False:
        train(env=env, compiled=compiled, **SETTINGS)
    assert before == (env.unwrapped.s, str(env.np_random.bit_generator.state), env._elapsed_steps)
    assert env.render().ndim == 3


class Odd(gym.Env):
    """Rewards the action (1, 6). Nothing in its spaces is a plain number from 0."""

    observation_space = gym.spaces.Dict(
        {"a": gym.spaces.Discrete(2, start=-1), "b": gym.spaces.MultiDiscrete([2, 3])}
    )
    action_space = gym.spaces.Tuple([gym.spaces.Discrete(2), gym.spaces.Discrete(3, start=5)])

    def reset(self, *, seed=None, options=None):
        return {"a": 0, "b": np.array([1, 1])}, {}

    def step(self, action):
        return self.reset()[0], float(action == (1, 6)), True, False, {}


def test_any_discrete_spaces_train():
    runs = train(env=Odd(), episodes=200, checkpoints=1, **SETTINGS | {"epsilon": 1})
    assert rlkit.seeded(Odd(), 0)[0].unwrapped.action_space is not Odd.action_space
    assert runs.Q.shape == (1, 12, 6)
    assert np.argwhere(runs.Q[0]).tolist() == [[10, 4]]
    assert runs.greedy_returns[0, -1] == 1


def test_sampled_scores_do_not_disturb_the_run():
    few, many = (train(env="Blackjack-v1", episodes=200, checkpoints=c, **SETTINGS) for c in (1, 9))
    assert np.array_equal(few.Q, many.Q)
    assert few.greedy_returns[0, -1] == many.greedy_returns[0, -1]


class OldStep(Line):
    def step(self, action):
        return 0, 0, True, {}


@pytest.mark.parametrize("has_table", [True, False])
def test_an_old_environment_is_named(has_table):
    env = OldStep()
    env.P = env.P if has_table else None
    with pytest.raises(TypeError, match="old Gym interface"):
        train(env=gym.wrappers.TimeLimit(env, 9), **SETTINGS)


@pytest.mark.parametrize("algorithm", [rlkit.sarsa, rlkit.q_learning])
@pytest.mark.parametrize(("ending", "target"), [((0, 1), 10), ((1, 0), 1), ((1, 1), 1)])
def test_only_termination_ends_the_bootstrap(algorithm, ending, target):
    env = types.SimpleNamespace(reset=lambda: (0, {}), step=lambda action: (1, 1, *ending, {}))
    Q = np.array([[0.0], [10.0]])
    algorithm(env, Q, np.random.default_rng(0), alpha=1, epsilon=0, gamma=0.9)
    assert Q[0, 0] == target
