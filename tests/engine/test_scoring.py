"""A score is that of the policy which the agent follows, or there is none and a reason."""

import gymnasium as gym
import numpy as np
import pytest
from student_worlds import TicTacToe
from worlds import SETTINGS

import rlkit

TAXI = gym.make("Taxi-v4").unwrapped
MASKS = np.array([TAXI.action_mask(state) for state in range(500)])
LEARNED = {"episodes": 4_000, "alpha": 0.5, "gamma": 0.99, "checkpoints": 2}


def among(q, mask, epsilon, rng):
    allowed = np.flatnonzero(mask)
    if rng.random() < epsilon:
        return rng.choice(allowed)
    return rng.choice(allowed[q[allowed] == q[allowed].max()])


def learner(mask_of, choose=among):
    def masked(env, Q, rng, alpha, gamma, epsilon=0.1):
        state, info = env.reset()
        while True:
            action = choose(Q[state], mask_of(state, info), epsilon, rng)
            after, target, terminated, truncated, info = env.step(action)
            if not terminated:
                target += gamma * Q[after][np.flatnonzero(mask_of(after, info))].max()
            Q[state, action] += alpha * (target - Q[state, action])
            if terminated or truncated:
                return
            state = after

    return masked


def from_info(state, info):
    return info["action_mask"]


def from_a_global(state, info):
    return MASKS[state]


def at_random(q, mask, epsilon, rng):
    return rng.choice(np.flatnonzero(mask))


@pytest.mark.parametrize("choose", [among, at_random])
def test_a_mask_from_info_is_scored(choose):
    runs = rlkit.train(learner(from_info, choose), "Taxi-v4", seeds=3, **LEARNED)
    assert runs.compiled
    assert runs.greedy_returns[:, -1] == pytest.approx(7.93, abs=0.1)
    policy = rlkit.greedy(np.where(MASKS, runs.Q[0], -np.inf))
    assert runs.greedy_returns[0, -1] == pytest.approx(rlkit.expected_return("Taxi-v4", policy))
    assert np.array_equal(rlkit.greedy(runs.Q[0], runs.allowed)[1], policy[1])


class Lists(gym.Wrapper):
    """Gives the allowed actions as a list, under another name."""

    def reset(self, **options):
        state, info = self.env.reset(**options)
        return state, {"legal_actions": np.flatnonzero(info["action_mask"]).tolist()}

    def step(self, action):
        *results, info = self.env.step(action)
        return *results, {"legal_actions": np.flatnonzero(info["action_mask"]).tolist()}


def test_a_list_of_legal_actions_is_scored():
    algorithm = learner(lambda state, info: np.isin(range(6), info["legal_actions"]))
    runs = rlkit.train(algorithm, Lists(gym.make("Taxi-v4")), **LEARNED | {"episodes": 30})
    policy = rlkit.greedy(np.where(MASKS, runs.Q[0], -np.inf))
    assert runs.greedy_returns[0, -1] == pytest.approx(rlkit.expected_return("Taxi-v4", policy))


def test_a_mask_that_is_read_and_ignored_is_not_scored():
    algorithm = learner(lambda state, info: info["action_mask"] >= 0)
    runs = rlkit.train(algorithm, "Taxi-v4", **LEARNED | {"episodes": 100})
    assert runs.greedy_returns[0, -1] == rlkit.expected_return("Taxi-v4", rlkit.greedy(runs.Q[0]))


def noisy(env):
    """The same environment, with no exact model."""
    return gym.wrappers.TransformReward(env, lambda r: r + np.random.normal(0, 1e-9))  # noqa: NPY002


class Strict(TicTacToe):
    def step(self, action):
        if self.board[action]:
            pytest.fail("An illegal move was made.")  # which no `except Exception` hides
        return super().step(action)


def test_sampled_scores_heed_the_mask():
    runs = rlkit.train(learner(from_info), noisy(Strict()), test_episodes=300, **LEARNED)
    assert runs.mdp is None
    policy = rlkit.greedy(runs.Q[0], rlkit.MDP.from_env(TicTacToe()).allowed)
    exact = rlkit.expected_return(TicTacToe(), policy)
    assert runs.greedy_returns[0, -1] == pytest.approx(exact, abs=0.15)


def empty_cells(state, info):
    return np.array(np.unravel_index(state, [3] * 9)) == 0


def explores_everything(q, mask, epsilon, rng):
    return rng.integers(6) if rng.random() < 4 * epsilon else among(q, mask, 0, rng)


ONE_BAN = np.ones((48, 4), bool)
ONE_BAN[30, 2] = False
HIDDEN_MASKS = {
    "a global table": (learner(from_a_global), "Taxi-v4"),
    "acting at random": (learner(from_a_global, at_random), "Taxi-v4"),
    "one entry": (learner(lambda state, info: ONE_BAN[state]), "CliffWalking-v1"),
    "greedy only": (learner(from_a_global, explores_everything), "Taxi-v4"),
    "no model": (learner(empty_cells), noisy(Strict())),
}


@pytest.mark.parametrize("case", HIDDEN_MASKS)
def test_a_mask_that_train_cannot_know_gives_no_score(case, capsys):
    runs = rlkit.train(*HIDDEN_MASKS[case], **LEARNED | {"episodes": 300})
    assert np.isnan(runs.greedy_returns).all()
    assert np.isfinite(runs.returns).all()
    assert "initial_q=np.where(allowed, 0, -np.inf)" in capsys.readouterr().out
    with pytest.raises(ValueError, match="has a mask"):
        rlkit.plots.learning_curves(runs)


def test_costs_give_no_score():
    def cheapest(q, mask, epsilon, rng):
        return rlkit.epsilon_greedy(-q, epsilon, rng)

    algorithm = learner(lambda state, info: np.ones(4), cheapest)
    for env in "FrozenLake-v1", noisy(gym.make("FrozenLake-v1")):
        assert "lowest value" in rlkit.train(algorithm, env, **LEARNED | {"episodes": 900}).unscored


def test_the_cure_works():
    start = np.where(MASKS, 0, -np.inf)
    runs = rlkit.train(learner(from_a_global), "Taxi-v4", initial_q=start, **LEARNED)
    assert runs.greedy_returns[0, -1] == pytest.approx(7.93, abs=0.1)


def rebinds(env, Q, rng, alpha, epsilon, gamma):
    Q = Q + 0
    rlkit.sarsa(env, Q, rng, alpha, epsilon, gamma)


@pytest.mark.parametrize("compiled", [True, False])
def test_a_function_that_never_writes_to_q_gives_no_score(compiled, capsys):
    runs = rlkit.train(rebinds, "Taxi-v4", episodes=9, compiled=compiled, **SETTINGS)
    assert np.isnan(runs.greedy_returns).all()
    assert "Change Q in place" in capsys.readouterr().out
    shared = {"episodes": 9, "epsilon": 0.1, "gamma": 1}
    with pytest.raises(ValueError, match="never writes"):
        _ = rlkit.sweep(rebinds, "Taxi-v4", {"alpha": [0.1, 0.5]}, **shared).best


def softmax(q, mask, epsilon, rng):
    weights = np.exp(q - q.max())
    return rng.choice(len(q), p=weights / weights.sum())


def first_best(q, mask, epsilon, rng):
    return np.argmax(q)


def never_the_best_when_exploring(q, mask, epsilon, rng):
    return (q.argmax() + (1 + rng.integers(3)) * (rng.random() < 0.5)) % 4


@pytest.mark.parametrize("choose", [softmax, first_best, at_random, never_the_best_when_exploring])
@pytest.mark.parametrize("episodes", [1, 50])
def test_agents_without_a_mask_are_scored(choose, episodes):
    algorithm = learner(lambda state, info: np.ones(4), choose)
    for env in "FrozenLake8x8-v1", gym.make("CliffWalking-v1", max_episode_steps=30):
        runs = rlkit.train(algorithm, env, **LEARNED | {"episodes": episodes})
        takes_first = choose in (first_best, never_the_best_when_exploring)
        policy = runs.Q[0].argmax(axis=1) if takes_first else rlkit.greedy(runs.Q[0])
        assert runs.greedy_returns[0, -1] == rlkit.expected_return(env, policy)
        assert runs.policy == ("argmax" if takes_first else "")


def test_policies_as_people_have_them():
    best = rlkit.solve("FrozenLake-v1", 0.99)
    live = [state for state in range(16) if state not in (5, 7, 11, 12, 15)]
    by_pair = {(s, a): best.Q[s, a] for s in live for a in range(4)}
    forms = [
        {state: best.policy[state] for state in live},
        {state: {best.policy[state]: 1.0} for state in live},
        lambda state: best.policy[live[live.index(state)]],
        lambda state: np.eye(4)[best.policy[state]],
        rlkit.greedy({state: best.Q[state] for state in live}),
        rlkit.greedy({state: dict(enumerate(best.Q[state])) for state in live}),
        rlkit.greedy(by_pair),
    ]
    for policy in forms:
        assert rlkit.expected_return("FrozenLake-v1", policy) == pytest.approx(0.740165, abs=1e-6)
    with pytest.raises(ValueError, match="reaches state 4"):
        rlkit.expected_return("FrozenLake-v1", {0: 0})
    # A table that has seen almost nothing acts at random, as its agent would.
    untrained = rlkit.greedy({0: np.zeros(4)})
    assert rlkit.expected_return("FrozenLake-v1", untrained) == pytest.approx(0.013940, abs=1e-6)
