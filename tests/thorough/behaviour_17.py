"""`behaviour`, for the exercises of notebook 17."""

import gymnasium as gym


class Watched(gym.Wrapper):
    """Notes the actions, varies the rewards, and fails on a step outside an episode."""

    def __init__(self, env):
        super().__init__(env)
        self.actions = []
        self.running = False

    def reset(self):
        self.running = True
        return self.env.reset()

    def step(self, action):
        assert self.running
        self.actions.append(action)
        state, reward, terminated, truncated, info = self.env.step(action)
        self.running = not (terminated or truncated)
        return state, reward + float(state[1]), terminated, truncated, info


def _semi_gradient_step(answer, rng):
    w, x, next_x = rng.normal(size=(3, rng.integers(1, 7)))
    yield answer(w, x, rng.normal(), next_x, bool(rng.random() < 0.5), *rng.random(2))
    yield from (w, x, next_x)


def _tile_sarsa_lambda(answer, rng):
    pole = gym.make("CartPole-v1", max_episode_steps=int(rng.integers(1, 25)))
    pole.reset(seed=int(rng.integers(1_000)))
    env = Watched(pole)
    tilings, across = rng.integers(1, 5, 2).tolist()
    low, high = -rng.uniform(0.1, 1, 4), rng.uniform(0.1, 1, 4)
    w = rng.normal(size=(tilings * (across + 1) ** 4, 2))
    answer(env, w, rng, low, high, tilings, across, *rng.random(4))
    yield w
    yield env.actions


# By exercise: a function of the answer and a generator, which yields what the answer does.
RESULTS = {"semi_gradient_step": _semi_gradient_step, "tile_sarsa_lambda": _tile_sarsa_lambda}
