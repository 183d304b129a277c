"""Every run starts from its own copy of all that it can reach, and the caller's stays as it was."""

import random
import sys
import threading
import types

import gymnasium as gym
import joblib
import numpy as np
import pytest
import scipy.stats
from numpy.random import rand
from student_worlds import corridor
from worlds import SETTINGS

import rlkit
from rlengine.runs import processes

PRELUDE = """
import collections, dataclasses, functools
import numpy as np
def algorithm(env, Q, rng):
    env.reset()
    env.step(0)
    Q[0, 0] = tick()
"""
# In each, tick() counts 1, 2, 3, ... in some place that outlives an episode.
COUNTERS = {
    "a global": "N = 0\ndef tick():\n global N\n N += 1\n return N",
    "a dictionary": "D = {'n': 0}\ndef tick():\n D['n'] += 1\n return D['n']",
    "an array": "A = np.zeros(1)\ndef tick():\n A[0] += 1\n return A[0]",
    "a queue": "L = collections.deque()\ndef tick():\n L.append(0)\n return len(L)",
    "a default": "def tick(seen=[]):\n seen.append(0)\n return len(seen)",
    "an attribute": "def tick():\n tick.n += 1\n return tick.n\ntick.n = 0",
    "a closure": "def make():\n n = 0\n def f():\n  nonlocal n\n  n += 1\n  return n\n return f\n"
    "tick = make()",
    "a class": "class C:\n n = 0\n @classmethod\n def f(cls):\n  cls.n += 1\n  return C.n\n"
    "tick = C.f",
    "an object": "@dataclasses.dataclass\nclass C:\n n: int = 0\n"
    " @property\n def next(self):\n  self.n += 1\n  return self.n\n"
    "class D(C):\n def __call__(self):\n  return super().next\ntick = D()",
    "slots": "class C:\n __slots__ = ['n']\nc = C()\nc.n = 0\ndef tick():\n c.n += 1\n return c.n",
    "a cache": "@functools.cache\ndef log(): return []\n"
    "def tick():\n log().append(0)\n return len(log())",
    "a partial": "def f(x):\n x.append(0)\n return len(x)\ntick = functools.partial(f, [])",
    "functions in a list": "N = [0]\ndef f():\n N[0] += 1\n return N[0]\nF = [f]\n"
    "def tick(): return F[0]()",
    "globals()": "N = 0\ndef tick():\n globals()['N'] += 1\n return globals()['N']",
    "a module": "import my_tools\ndef tick():\n my_tools.count()\n return my_tools.N",
    "an import inside": "import my_tools as _\ndef tick():\n import my_tools\n"
    " return my_tools.count()",
}


@pytest.fixture(params=["here", "in other processes"])
def anywhere(request, monkeypatch):
    if request.param != "here":
        monkeypatch.setattr(processes, "TRIAL", 0)
        monkeypatch.setattr(processes, "WORTH_SPREADING", 0)


@pytest.mark.parametrize("place", COUNTERS)
def test_state_does_not_leak(place, monkeypatch, anywhere):
    module = types.ModuleType("my_tools")
    exec("N = 0\ndef count():\n global N\n N += 1\n return N", vars(module))
    monkeypatch.setitem(sys.modules, "my_tools", module)
    cell = {"__name__": "__main__"}
    exec(PRELUDE + COUNTERS[place], cell)
    runs = rlkit.train(cell["algorithm"], "FrozenLake-v1", episodes=5, seeds=3)
    assert runs.Q[:, 0, 0].tolist() == [5, 5, 5]
    assert cell["tick"]() == 1


class Agent:
    def __init__(self):
        self.epsilon = 1.0

    def learn(self, env, Q, rng):
        self.epsilon *= 0.98
        rlkit.q_learning(env, Q, rng, 0.5, self.epsilon, 0.99)


def test_an_agents_method(anywhere):
    agent = Agent()
    together = rlkit.train(agent.learn, "Taxi-v4", episodes=20, seeds=3)
    for seed in range(3):
        env, rng = rlkit.seeded("Taxi-v4", seed)
        fresh, Q = Agent(), np.zeros((500, 6))
        for _ in range(20):
            fresh.learn(env, Q, rng)
        assert np.array_equal(together.Q[seed], Q)
    assert agent.epsilon == 1


def test_runs_do_not_share_a_setting():
    def algorithm(env, Q, rng, model):
        env.reset()
        model[len(model)] = env.step(0)
        Q[0, 0] = len(model)

    runs = rlkit.train(algorithm, "FrozenLake-v1", episodes=5, seeds=2, model={})
    assert runs.Q[:, 0, 0].tolist() == [5, 5]


def test_what_cannot_be_copied_is_named():
    values = (0.9**i for i in range(99))

    def algorithm(env, Q, rng):
        rlkit.sarsa(env, Q, rng, 0.1, next(values), 0.9)

    with pytest.raises(TypeError, match=r"generator.*cannot be copied"):
        rlkit.train(algorithm, "FrozenLake-v1", episodes=5)


def test_each_print_shows_once_and_in_order(capsys, anywhere):
    log = []

    def chatty(env, Q, rng):
        rlkit.sarsa(env, Q, rng, **SETTINGS)
        log.append(0)
        print("episode", len(log))

    rlkit.train(chatty, "Taxi-v4", episodes=3, seeds=2)
    lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith("episode")]
    assert lines == ["episode 1", "episode 2", "episode 3"] * 2


OUTSIDE = np.random.default_rng(0)


def imports_it():
    from random import random

    return random()


@pytest.mark.parametrize(
    "draw",
    [
        lambda: random.random(),
        lambda: np.random.rand(),  # noqa: NPY002
        lambda: rand(),  # noqa: NPY002
        lambda: OUTSIDE.random(),
        lambda: np.random.default_rng().random(),
        lambda: scipy.stats.uniform.rvs(),
        imports_it,
    ],
)
def test_other_generators_are_seeded_for_each_run(draw, anywhere):
    def algorithm(env, Q, rng):
        env.reset()
        env.step(0)
        Q[0, 0] += draw()

    def states():
        return random.getstate(), str(np.random.get_state()), str(OUTSIDE.bit_generator.state)  # noqa: NPY002

    before = states()
    three = rlkit.train(algorithm, "FrozenLake-v1", episodes=4, seeds=3).Q[:, 0, 0]
    assert len(set(three)) == 3
    assert rlkit.train(algorithm, "FrozenLake-v1", episodes=4, seeds=[2]).Q[0, 0, 0] == three[2]
    assert states()[2] == before[2]
    assert states()[1] == before[1]


def test_an_environment_may_draw_from_random_too():
    env = gym.wrappers.TimeLimit(corridor(reward=lambda self: random.gauss(0, 1)), 5)
    three = rlkit.train(rlkit.sarsa, env, episodes=4, seeds=3, **SETTINGS)
    one = rlkit.train(rlkit.sarsa, env, episodes=4, seeds=[2], **SETTINGS)
    assert len(set(three.returns[:, 0])) == 3
    assert np.array_equal(three.returns[2], one.returns[0])


def test_runs_in_threads_do_not_disturb_each_other():
    def algorithm(env, Q, rng):
        rlkit.sarsa(env, Q, rng, 0.1, random.random(), 1)

    def train():
        return rlkit.train(algorithm, "Blackjack-v1", episodes=2_000, checkpoints=1).Q

    together = joblib.Parallel(3, prefer="threads")(joblib.delayed(train)() for _ in range(3))
    assert all(np.array_equal(Q, train()) for Q in together)


def fails_late(env, Q, rng, when):
    env.reset()
    env.step(0)
    Q[0, 0] += 1
    if Q[0, 0] == when:
        Q[99, 0] = 1


def test_an_error_in_one_sweep_leaves_other_threads_alone():
    def long_job():
        return rlkit.train(rlkit.sarsa, "Taxi-v4", episodes=300_000, seeds=2, **SETTINGS).Q

    alone, results = long_job(), []
    rlkit.train(fails_late, "FrozenLake-v1", episodes=9, when=0)
    other = threading.Thread(target=lambda: results.append(long_job()))
    other.start()
    while other.is_alive():
        with pytest.raises(IndexError):
            rlkit.sweep(fails_late, "FrozenLake-v1", {"when": [900, 0, 0]}, episodes=10**5, seeds=2)
    assert np.array_equal(results[0], alone)


def test_an_error_in_another_process_shows_its_line(anywhere):
    with pytest.raises(IndexError) as error:
        rlkit.train(fails_late, "FrozenLake-v1", episodes=9, seeds=3, when=7, compiled=False)
    assert error.traceback[-1].name == "fails_late"
