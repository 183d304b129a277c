"""`behaviour`, for the exercises of notebook 18."""

import gymnasium as gym
import numpy as np


def _leave_one_out(answer, rng):
    returns = rng.normal(-5, 3, rng.integers(2, 12))
    yield answer(returns)
    yield returns


def _normal_log_gradient(answer, rng):
    theta, x = rng.normal(size=(2, rng.integers(1, 6)))
    yield answer(theta, x, rng.normal(), rng.uniform(0.2, 3))
    yield from (theta, x)


def _actor_critic_lambda(answer, rng):
    from behaviour import Strict  # which imports this module

    lake = gym.make("FrozenLake-v1", desc=["SFF", "FHS", "FFG"], max_episode_steps=5)
    lake.reset(seed=int(rng.integers(1_000)))
    env = Strict(lake)
    rows, theta, w = rng.normal(size=(9, 3)), rng.normal(size=(4, 3)), rng.normal(size=3)
    lam, gamma = rng.random(2).tolist()
    answer(env, theta, rng, w, lambda state: rows[state].copy(), lam, *rng.random(2) / 4, gamma)
    yield from (theta, w, np.array(env.actions))


# By exercise: a function of the answer and a generator, which yields what the answer does.
RESULTS = {
    "leave_one_out": _leave_one_out,
    "normal_log_gradient": _normal_log_gradient,
    "actor_critic_lambda": _actor_critic_lambda,
}
