"""Notebook 18's functions against the corridor's closed form, and its widget."""

import itertools
import re

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
import pytest
from course import cells, definitions, solutions
from panels import pictures_by_control

import rlkit
from rlkit import widgets

BEST_CHANCE, BEST = 2 - np.sqrt(2), -6 - 4 * np.sqrt(2)


def closed_form(p):
    return -4 / p - 2 / (1 - p)


def closed_slope(p):
    """In the weight of going right, which moves p at the rate p (1 − p)."""
    return (4 / p**2 - 2 / (1 - p) ** 2) * p * (1 - p)


def notebook():
    """The notebook's functions and corridor, and the solution of its last exercise."""
    names = definitions("18")
    (world,) = (cell.source for cell in cells("18") if "corridor = " in cell.source)
    exec(world, names)
    exec(solutions()["actor_critic_lambda"][2], names)
    return names


NB = notebook()
LIMITED = gym.wrappers.TimeLimit(NB["corridor"], 500)
BLIND = {"features": NB["blind"], "gamma": 1, "alpha": 0.001}
FROM_LEFT = BLIND | {"initial_q": NB["weights_for"](0.05)}
FROM_HALF = BLIND | {"initial_q": np.zeros((2, 1)), "alpha_w": 0.01}
SEEING = FROM_HALF | {"features": NB["one_hot"], "initial_q": np.zeros((2, 4))}
ON_POLE = {"features": NB["raw"], "initial_q": np.zeros((2, 4)), "alpha": 0.001, "gamma": 0.99}


def train(name, env=LIMITED, **settings):
    runs = rlkit.train(NB[name], env, **{"seeds": range(500, 520), "checkpoints": 1} | settings)
    assert runs.compiled == settings.get("compiled", True)
    return runs


def chances_of_right(runs):
    return 1 / (1 + np.exp(runs.Q[:, 0, 0] - runs.Q[:, 1, 0]))


@pytest.mark.parametrize(("p", "value"), [(0.05, -82.11), (BEST_CHANCE, -11.66), (0.95, -44.21)])
def test_the_corridor(p, value):
    assert NB["worth"](p) == pytest.approx(closed_form(p))
    assert round(NB["worth"](p), 2) == value
    assert NB["exact_slope"](p) == pytest.approx(closed_slope(p), abs=1e-4)


def test_the_top_of_the_hill():
    grid = np.arange(1, 500) / 500
    assert max(grid, key=NB["worth"]) == 0.586
    assert NB["worth"](BEST_CHANCE) == pytest.approx(BEST)


def every_episode(theta, features, limit):
    """Each episode that the time limit allows, with its chance."""
    found = {}
    for actions in itertools.product([0, 1], repeat=limit):
        state, chance, steps = 0, 1.0, []
        for action in actions:
            steps.append((features(state), action, -1))
            chance *= NB["policy"](theta, state, features)[action]
            state = max(0, state + (1 if action != (state == 1) else -1))
            if state == 3:
                break
        found[actions[: len(steps)]] = chance, steps
    return found.values()


@pytest.mark.parametrize("name", ["blind", "one_hot"])
def test_over_all_episodes_the_sampled_gradient_is_the_exact_one(name):
    features = NB[name]
    theta = np.random.default_rng(0).normal(size=(2, len(features(0))))
    w = -3 + 2 * theta[0]
    short = gym.wrappers.TimeLimit(NB["corridor"], 8)

    def worth(theta):
        return rlkit.expected_return(short, lambda state: NB["policy"](theta, state, features))

    nudges = 1e-5 * np.eye(theta.size).reshape(-1, *theta.shape)
    exact = np.array([worth(theta + nudge) - worth(theta - nudge) for nudge in nudges]) / 2e-5
    episodes = every_episode(theta, features, 8)
    plain = sum(chance * NB["sampled_gradient"](steps, theta, 1) for chance, steps in episodes)
    less = sum(c * NB["gradient_with_baseline"](steps, theta, w, 1) for c, steps in episodes)
    assert abs(exact).max() > 0.1
    assert plain.ravel() == pytest.approx(exact, abs=1e-7)
    assert less.ravel() == pytest.approx(exact, abs=1e-7)


@pytest.mark.parametrize("p", [0.2, 0.8])
def test_played_episodes_give_that_mean_and_a_baseline_less_variance(p):
    env, rng = rlkit.seeded(NB["corridor"], 500)
    theta, w = NB["weights_for"](p), np.array([closed_form(p)])
    played = [NB["play"](env, theta, rng, NB["blind"]) for _ in range(2_000)]
    plain = np.array([NB["sampled_gradient"](steps, theta, 1)[1, 0] for steps in played])
    less = np.array([NB["gradient_with_baseline"](steps, theta, w, 1)[1, 0] for steps in played])
    for sample in plain, less:
        low, high = rlkit.stats.interval(sample, confidence=0.999)
        assert low < closed_slope(p) < high
        assert low * high > 0
    assert 0.25 < less.var() / plain.var() < 0.55


def test_both_reach_the_top_and_a_baseline_strays_less():
    settings = FROM_LEFT | {"episodes": 1_000, "seeds": range(500, 900)}
    plain = train("reinforce", **settings)
    less = train("reinforce_with_baseline", alpha_w=0.01, **settings)
    for runs in plain, less:
        p = chances_of_right(runs)
        assert p.mean() == pytest.approx(BEST_CHANCE, abs=0.03)
        assert runs.greedy_returns[:, -1] == pytest.approx(closed_form(p))  # as a softmax
    assert chances_of_right(less).std() < 0.8 * chances_of_right(plain).std()


def test_too_large_a_step_strands_a_few_runs_and_spares_the_rest():
    settings = FROM_LEFT | {"alpha": 0.005, "episodes": 500, "seeds": range(500, 700)}
    final = train("reinforce", **settings).greedy_returns[:, -1]
    assert 0.01 < np.mean(final < -490) < 0.2
    assert np.median(final) > -14


def test_a_blind_critic_misleads_and_sight_or_traces_cure_it():
    def score(name, **settings):
        return train(name, episodes=1_000, **settings).greedy_returns.mean()

    assert score("actor_critic", **FROM_HALF) < -70
    assert score("actor_critic", **SEEING) > -4.5
    assert score("actor_critic_lambda", lam=0.9, **FROM_HALF) > BEST - 0.3


def test_the_pole_is_balanced():
    runs = train("reinforce", "CartPole-v1", episodes=500, **ON_POLE)
    assert runs.greedy_returns.mean() > 200
    assert (runs.Q[:, 1, 2:] > runs.Q[:, 0, 2:]).all()


def test_the_special_cases():
    plain = train("reinforce", episodes=50, **FROM_LEFT)
    no_baseline = train("reinforce_with_baseline", episodes=50, alpha_w=0, **FROM_LEFT)
    assert pytest.approx(plain.Q) == no_baseline.Q
    one_step = train("actor_critic", episodes=50, **FROM_HALF)
    no_trace = train("actor_critic_lambda", episodes=50, lam=0, **FROM_HALF)
    assert pytest.approx(one_step.Q) == no_trace.Q


@pytest.mark.parametrize(
    ("name", "env", "settings"),
    [
        ("reinforce", LIMITED, FROM_LEFT),
        ("reinforce", "CartPole-v1", ON_POLE),
        ("reinforce_with_baseline", LIMITED, FROM_HALF),
        ("actor_critic", LIMITED, FROM_HALF),
        ("actor_critic", LIMITED, SEEING),
        ("actor_critic_lambda", LIMITED, FROM_HALF | {"lam": 0.9}),
    ],
)
def test_compiled_is_plain_python(name, env, settings):
    fast, plain = (
        train(name, env, episodes=30, seeds=2, compiled=compiled, **settings)
        for compiled in (True, False)
    )
    assert np.array_equal(fast.returns, plain.returns)
    np.testing.assert_allclose(fast.Q, plain.Q, rtol=1e-9, atol=1e-12)
    np.testing.assert_allclose(fast.greedy_returns, plain.greedy_returns)


@pytest.mark.parametrize("body", ["while True: x = 1", "1 / 0", "return -77"])
def test_the_whole_check_shows_its_input(body):
    arguments = "env, theta, rng, w, features, lam, alpha, alpha_w, gamma"
    names = {"__name__": "__main__"}
    exec(f"def answer({arguments}):\n    {body}", names)
    message = rlkit.check("actor_critic_lambda", names["answer"]).message
    for name in set(arguments.split(", ")) - {"env", "rng"}:
        assert re.search(rf"\b{name} = [^<]", message)


def panel_of(names=NB, **changes):
    both = {"$plain": names["reinforce"], "baseline": names["reinforce_with_baseline"]}
    settings = FROM_LEFT | {"alpha_w": 0.01, "episodes": 60, "best_chance": BEST_CHANCE}
    return widgets.gradients(both, LIMITED, **settings | changes)


def test_every_stop_of_the_sliders_and_their_corners():
    panel = panel_of()
    assert pictures_by_control(panel) == [len(x.options) for x in panel.controls.values()]
    alpha, alpha_w = panel.controls.values()
    for alpha.value, alpha_w.value in itertools.product([0.00005, 0.01], [0, 1]):
        assert not panel.error
    assert panel.text == "α = 0.01, α_w = 1: 10 runs of 60 episodes, compiled."
    assert not plt.get_fignums()


def test_the_lines_are_each_runs_chance_of_the_action(monkeypatch):
    drawn = []
    monkeypatch.setattr(plt.Axes, "plot", lambda ax, x, y, **style: drawn.append(y))
    assert not panel_of(action=0).error
    runs = train("reinforce", episodes=60, seeds=10, **FROM_LEFT)
    assert drawn[0][-1] == pytest.approx(1 - chances_of_right(runs))


def test_an_edit_takes_effect_and_its_error_shows_as_text():
    names = notebook()
    panel = panel_of(names, features=names["blind"])
    exec("def sampled_gradient(*given):\n    raise ValueError('<b>oops')", names)
    panel.controls["alpha"].index = 0
    assert "ValueError: &lt;b&gt;oops" in panel.status.value


def test_the_widget_on_another_problem():
    panel = widgets.gradients({"pole": NB["reinforce"]}, "CartPole-v1", episodes=20, **ON_POLE)
    assert not panel.error
    assert list(panel.controls) == ["alpha"]


def test_a_policy_that_reads_a_schedule_is_refused():
    def cooling(theta, state, alpha):
        return NB["softmax"](theta[:, 0] / alpha)

    cell = {"__name__": "__main__", "reinforce": NB["reinforce"]}
    learner = "def mine(env, theta, rng, features, alpha, alpha_w, gamma):"
    exec(f"{learner}\n    reinforce(env, theta, rng, features, alpha, gamma)", cell)
    algorithm = rlkit.scored_by(cooling)(cell["mine"])
    settings = FROM_HALF | {"alpha": lambda episode: 0.001, "episodes": 5, "compiled": False}
    panel = widgets.gradients({"cooling": algorithm}, LIMITED, **settings)
    assert "takes alpha, which changes during a run" in panel.error


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"action": 2}, "from 0 to 1"),
        ({"best_chance": 58.6}, "write 0.586"),
        ({"alpha_v": 0.1}, "Did you mean 'alpha_w'"),
        ({"alpha": "small"}, "must be a number"),
    ],
)
def test_bad_settings(changes, says):
    with pytest.raises((TypeError, ValueError), match=says):
        panel_of(**changes)


@pytest.mark.parametrize(
    ("algorithms", "says"),
    [
        (NB["reinforce"], "by title"),
        ({"SARSA": rlkit.sarsa}, "names no policy"),
        ({"REINFORCE": NB["reinforce"]}, "add alpha="),
    ],
)
def test_bad_algorithms(algorithms, says):
    with pytest.raises(TypeError, match=says):
        widgets.gradients(algorithms, LIMITED)
