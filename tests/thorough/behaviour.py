"""What an answer does, on inputs that share nothing with those of the checks.

The numbers here are continuous where the checks' are round, and the episodes are played on
Gymnasium's environments where the checks follow scripts.
"""

import inspect
from functools import cache

import behaviour_16
import behaviour_17
import behaviour_18
import gymnasium as gym
import numpy as np

from rlkit.envs import bandit

RESULTS = behaviour_16.RESULTS | behaviour_17.RESULTS | behaviour_18.RESULTS


def observations(exercise, answer):
    """A series of results. Two answers behave alike if their series agree."""
    if exercise == "fresh_seeds":
        seeds = list(answer)
        yield len(set(seeds)) == len(seeds) >= 17 and min(seeds) >= 10
    elif inspect.isclass(answer):
        yield from _steps(answer())
    elif exercise in RESULTS:
        for seed in range(60):
            yield from RESULTS[exercise](answer, np.random.default_rng([2718, seed]))
    elif exercise not in INPUTS:
        yield answer
    else:
        for seed in range(60):
            rng = np.random.default_rng([2718, seed])
            yield from _results(exercise, answer, INPUTS[exercise](rng))


def _results(exercise, answer, arguments):
    arrays = [x for x in arguments if isinstance(x, np.ndarray)]
    result = answer(*arguments)
    if exercise in ("epsilon_greedy", "masked_greedy"):
        result = [result, *(answer(*arguments) for _ in range(10))]
        yield all(isinstance(action, int | np.integer) for action in result)
    if exercise not in (
        "counting_bandit",
        "counting_sarsa",
        "counting_q_learning",
        "repaired_sarsa",
        "repaired_q_learning",
        "double_expected_sarsa",
        "first_visit_monte_carlo",
        "watkins_q_lambda",
        "dyna_q_plus",
    ):
        yield result
    yield from arrays
    for env in (x for x in arguments if isinstance(x, gym.Env)):
        yield env.actions


def _steps(env):
    yield env.observation_space.n, env.action_space.n
    rng = np.random.default_rng(2718)
    chances = {2: [0.5, 0.5], 4: [0.1, 0.45, 0.3, 0.15]}[env.action_space.n]
    for seed in range(40):
        state, info = env.reset(seed=seed)
        yield state, info == {}, env.np_random_seed
        for action in rng.choice(len(chances), size=100, p=chances).tolist():
            state, reward, terminated, truncated, info = env.step(action)
            yield state, reward, terminated, truncated, info == {}
            yield [isinstance(flag, bool | np.bool_) for flag in (terminated, truncated)]
            yield isinstance(state, int | np.integer)
            if terminated:
                break


class Strict(gym.Wrapper):
    """Notes the actions, and fails on a step outside an episode."""

    def __init__(self, env):
        super().__init__(env)
        self.actions = []
        self.running = False

    def reset(self, **options):
        self.running = True
        return self.env.reset(**options)

    def step(self, action):
        assert self.running
        assert isinstance(action, int | np.integer)
        self.actions.append(action)
        state, reward, terminated, truncated, info = self.env.step(action)
        self.running = not (terminated or truncated)
        return state, reward + np.sin(state), terminated, truncated, info


@cache
def _lake():
    return gym.make("FrozenLake-v1", desc=["SFF", "FHS", "FFG"]).unwrapped


def lake(rng):
    _lake().reset(seed=int(rng.integers(1_000)))
    return Strict(gym.wrappers.TimeLimit(_lake(), int(rng.integers(1, 9))))


def row(rng, *shape):
    return rng.normal(rng.normal(0, 5), 3, shape or rng.integers(2, 12))


def tied(rng, size=None):
    return rng.integers(-3, 2, size or rng.integers(1, 9)).astype(float)


def coin(rng):
    return bool(rng.random() < 0.5)


def table(rng, n_states=3):
    def outcomes():
        chances = rng.dirichlet(np.ones(rng.integers(1, 4)))
        return [(p, *_ints(rng, n_states), rng.normal(), rng.random() < 0.4) for p in chances]

    actions = range(rng.integers(2, 5))
    return {state: {action: outcomes() for action in actions} for state in range(n_states)}


def _settling(rng):
    old = tied(rng, 3)
    return old, old + rng.integers(-3, 4, 3) / 4, rng.integers(1, 5) / 4


def _evaluating(rng):
    P = table(rng, rng.integers(1, 5))
    return P, rng.dirichlet(np.ones(len(P[0])), len(P)), 0.7 * rng.random()


def _counting(rng):
    env = Strict(bandit(rng.random(5)))
    env.unwrapped.reset(seed=int(rng.integers(1_000)))
    return env, row(rng, 1, 5), rng, rng.integers(3, size=(1, 5)).astype(float), 9 * rng.random()


def _learning(rng):
    return lake(rng), row(rng, 9, 4), rng, *rng.random(3)


def _two_tables(rng):
    Q1, Q2 = row(rng, 2, 9, 4)
    return lake(rng), (Q1 + Q2) / 2, rng, Q1, Q2, *rng.random(3)


def _planning(rng):
    times = rng.integers(20, size=(9, 4)) * (rng.random((9, 4)) < 0.3)
    tried = times > 0
    outcomes = row(rng, 9, 4), rng.integers(9, size=(9, 4)), rng.random((9, 4)) < 0.3
    return lake(rng), row(rng, 9, 4), rng, times, *(x * tried for x in outcomes), 3, *rng.random(4)


def _returns(rng):
    return row(rng).tolist(), rng.normal(), coin(rng), rng.random()


def _steps_taken(rng):
    states = rng.integers(3, size=6).tolist()
    return [
        (states[t], int(rng.integers(2)), rng.normal(), states[t + 1], t == 4 and coin(rng))
        for t in range(5)
    ]


def _noisy_score(setting, seeds):
    return np.array([np.random.default_rng([int(1e6 * setting), s]).normal(0, 2) for s in seeds])


def _ints(rng, *limits):
    return rng.integers(limits).tolist()


INPUTS = {
    "taxi_state": lambda r: _ints(r, 5, 5, 5, 4),
    "how_it_ends": lambda r: (lake(r), *_ints(r, 4)),
    "ported_return": lambda r: (lake(r), _ints(r, *[4] * 9)),
    "next_state_chances": lambda r: (table(r), *_ints(r, 3, 2)),
    "discounted_return": lambda r: (row(r).tolist(), r.random()),
    "action_value": lambda r: (table(r), row(r, 3), *_ints(r, 3, 2), r.random()),
    "has_settled": _settling,
    "evaluate_actions": _evaluating,
    "improved_actions": lambda r: (P := table(r, r.integers(1, 5)), row(r, len(P)), r.random()),
    "best_backup": lambda r: (table(r), row(r, 3), *_ints(r, 3), r.random()),
    "repaired_value_iteration": lambda r: (table(r, r.integers(1, 5)), 0.7 * r.random()),
    "action_value_iteration": lambda r: (table(r, r.integers(1, 5)), 0.7 * r.random()),
    "new_mean": lambda r: (*row(r, 2), int(r.integers(1, 99))),
    "epsilon_greedy": lambda r: (tied(r), r.random(), r),
    "td_target": lambda r: (*row(r, 2), coin(r), coin(r), r.random()),
    "counting_bandit": _counting,
    "sarsa_update": lambda r: (*row(r, 3), coin(r), *r.random(2)),
    "repaired_sarsa": _learning,
    "masked_greedy": lambda r: (tied(r, 6), r.permutation(np.int8([1, 1, 1, 0, 0, coin(r)])), r),
    "counting_sarsa": lambda r: (lake(r), row(r, 9, 4), r, 2 * r.random(9), *r.random(3)),
    "q_target": lambda r: (r.normal(), row(r), *_ints(r, 2), coin(r), r.random()),
    "repaired_q_learning": _learning,
    "counting_q_learning": lambda r: (lake(r), row(r, 9, 4), r, r.random((9, 4)), *r.random(3)),
    "test_return": lambda r: (lake(r), row(r, 9, 4), r, int(r.integers(1, 5))),
    "standard_error": lambda r: [row(r)],
    "successive_halving": lambda r: (
        _noisy_score,
        r.random(r.integers(1, 14)).tolist(),
        1 + coin(r),
    ),
    "typical_best": lambda r: (row(r, 24), int(r.choice([1, 2, 3, 4, 6]))),
    "error_over_runs": lambda r: [row(r, *r.integers(2, 9, 2))],
    "share_stopped": lambda r: (*r.normal(size=(2, r.integers(1, 20), 7)), int(r.integers(2, 8))),
    "effect_size": lambda r: (row(r), row(r)),
    "iqm": lambda r: [row(r)],
    "chance_of_winning": lambda r: (tied(r), tied(r)),
    "paired_p_value": lambda r: row(r, 2, r.integers(1, 8)),
    "top_up_policy": lambda r: _ints(r, 11),
    "honest_score": lambda r: [row(r, r.integers(2, 7), 2 * r.integers(1, 7))],
    "fair_contest": lambda r: (_noisy_score, *r.random((2, 3)).tolist(), 5, 2 + r.random()),
    "expected_value": lambda r: (row(r), r.random()),
    "double_estimate": lambda r: (row(r, 5), row(r, 5)),
    "all_returns": _returns,
    "importance_ratio": lambda r: r.uniform(0.1, 1, (2, r.integers(1, 5))),
    "n_step_target": _returns,
    "replacing_trace": lambda r: (r.random((4, 3)), *_ints(r, 4, 3), *r.random(2)),
    "double_expected_sarsa": _two_tables,
    "first_visit_monte_carlo": lambda r: (lake(r), row(r, 9, 4), r, r.random((9, 4)), *r.random(2)),
    "watkins_q_lambda": lambda r: (lake(r), tied(r, (9, 4)), r, *r.random(4)),
    "dyna_q_plus": _planning,
    "replayed": lambda r: (row(r, 3, 2), _steps_taken(r), r.random()),
}
