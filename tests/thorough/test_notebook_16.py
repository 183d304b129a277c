"""Notebook 16's claims, on seeds that it does not use, and its plot and widgets."""

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
import pytest
from course import definitions, solutions
from scipy import integrate
from scipy import stats as distributions

import rlkit
from rlkit import plots, widgets
from rlkit.plots.regret_curves import regret_of

TESTBED = rlkit.envs.Testbed()
OTHER_SEEDS = range(50_000, 50_600)
TUNED = {"ε-greedy": 0.05, "UCB": 0.7, "softmax": 0.3, "optimistic": 3.0, "Thompson": 0.7}


@pytest.fixture
def taught():
    names = definitions("16")
    names["testbed"] = TESTBED
    return names


def pulls(learner, env=TESTBED, seeds=OTHER_SEEDS, episodes=1_000, **settings):
    size = {"episodes": episodes, "seeds": seeds, "checkpoints": 1, "test_episodes": 1}
    runs = rlkit.train(learner, env, **size, **settings)
    assert runs.compiled == settings.get("compiled", True)
    return runs


def gaps_paid(runs):
    """Each run's regret by its counts, which owes nothing to its rewards."""
    means = np.array([TESTBED.means_for(seed) for seed in runs.seeds])
    return ((means.max(axis=1, keepdims=True) - means) * runs.memory["N"][:, 0]).sum(axis=1)


def is_near(samples, exact):
    return abs(samples.mean() - exact) < 4 * distributions.sem(samples)


def test_figure_2_4(taught):
    seeds = range(50_000, 52_000)
    ucb = pulls(taught["ucb_learner"], seeds=seeds, c=2).returns
    greedy = pulls(taught["epsilon_learner"], seeds=seeds, epsilon=0.1).returns
    normal = distributions.norm
    best_of_ten, _ = integrate.quad(lambda x: 10 * x * normal.pdf(x) * normal.cdf(x) ** 9, -9, 9)
    assert round(best_of_ten, 2) == 1.54

    assert is_near(ucb[:, :10].mean(axis=1), 0)
    # The best of ten first rewards has √2 times that mean, and half of it is the arm's own.
    assert is_near(ucb[:, 10], best_of_ten / np.sqrt(2))
    assert ucb[:, 10].mean() > ucb[:, 11:15].mean() + 0.15
    lead = (ucb - greedy).reshape(len(seeds), 10, 100).mean(axis=(0, 2))
    assert lead[0] < 0
    assert (lead[2:] > 0.05).all()
    assert 1.3 < greedy[:, -100:].mean() < 0.9 * best_of_ten + 0.03
    assert 1.44 < ucb[:, -100:].mean() < best_of_ten


def test_the_contest(taught):
    regrets = {}
    for label, (learner, dial, values) in taught["METHODS"].items():
        runs = pulls(learner, **{dial: TUNED[label]})
        assert is_near(taught["regret"](runs) - gaps_paid(runs), 0)
        regrets[label] = gaps_paid(runs).mean()
        for extreme in values[0], values[-1]:
            runs = pulls(learner, seeds=OTHER_SEEDS[:200], **{dial: extreme})
            assert gaps_paid(runs).mean() > 1.4 * regrets[label]
    assert regrets.pop("ε-greedy") > 1.15 * regrets["softmax"]
    assert regrets.pop("softmax") > 130
    assert all(40 < regret < 70 for regret in regrets.values())


def test_the_zero_or_one_bandit(taught):
    bandit = rlkit.envs.bandit(taught["CHANCES"])
    gaps = 0.8 - np.array(taught["CHANCES"])

    def lost(name, **dial):
        return (pulls(taught[name], bandit, **dial).memory["N"][:, 0] @ gaps).mean()

    assert lost("epsilon_learner", epsilon=1) == pytest.approx(400, rel=0.01)
    assert lost("ucb_learner", c=0.35) < lost("beta_learner") < lost("ucb_learner", c=0.7)
    assert lost("ucb_learner", c=0.7) < lost("epsilon_learner", epsilon=0.05)


def beta_chance():
    first, second = distributions.beta(4, 2), distributions.beta(2, 2)
    return integrate.quad(lambda x: second.pdf(x) * first.cdf(x), 0, 1)[0]


@pytest.mark.parametrize(
    ("name", "dial", "chance"),
    [
        ("softmax_learner", [0.25], 1 / (1 + np.e)),
        ("thompson_learner", [0.5], distributions.norm.sf(3 / 5 - 1 / 3, 0, (8 / 15) ** 0.5 / 2)),
        ("beta_learner", [], beta_chance()),
        ("optimistic_learner", [1.9], 0),  # the hopes are level at a start of 2
        ("optimistic_learner", [2.1], 1),
        ("ucb_learner", [0.85], 0),  # the bounds are level at c = 0.865
        ("ucb_learner", [0.88], 1),
    ],
)
def test_how_often_one_win_in_two_is_preferred_to_three_in_four(taught, name, dial, chance):
    env, rng = rlkit.seeded(rlkit.envs.bandit([0.5, 0.5]), 0)
    second = 0
    for _ in range(3_000):
        N = np.array([[4.0, 2.0]])
        taught[name](env, np.array([[0.75, 0.5]]), rng, N, *dial)
        second += N[0, 1] - 2
    assert second / 3_000 == pytest.approx(chance, abs=0.03)


def first_episodes(taught, length, learner, settings):
    env = gym.wrappers.TimeLimit(taught["chain"](length), 100_000)
    return pulls(learner, env, episodes=1, **settings).lengths[:, 0]


@pytest.mark.parametrize(("length", "epsilon"), [(2, 0.1), (8, 0), (8, 0.1), (8, 1)])
def test_no_epsilon_shortens_the_random_walk(taught, length, epsilon):
    learner, settings = taught["LEARNERS"]["Q-learning"]
    steps = first_episodes(taught, length, learner, settings | {"epsilon": epsilon})
    assert is_near(steps, 2 ** (length + 1) - 2)


@pytest.mark.parametrize("length", [10, 20, 40])
def test_the_count_bonus_needs_about_the_square(taught, length):
    steps = first_episodes(taught, length, *taught["LEARNERS"]["count bonus"])
    assert 0.6 < steps.mean() / length**2 < 0.9


@pytest.mark.parametrize("length", [10, 20, 30])
def test_the_count_bonus_falls_back_two_or_three_times_per_state(taught, length):
    learner, settings = taught["LEARNERS"]["count bonus"]
    env = gym.wrappers.TimeLimit(taught["chain"](length), 100_000)
    falls = pulls(learner, env, episodes=1, **settings).memory["N"][:, :length, 0]
    assert 1.5 < falls.mean() < 3.5


def test_the_optimistic_start_alone_does_as_well(taught):
    learner, settings = taught["LEARNERS"]["count bonus"]
    both = first_episodes(taught, 20, learner, settings)
    start_alone = first_episodes(taught, 20, learner, settings | {"bonus": 0.0})
    assert start_alone.mean() == pytest.approx(both.mean(), rel=0.15)


@rlkit.memory(N=np.zeros)
def least_tried(env, Q, rng, N):
    state, _ = env.reset()
    done = False
    while not done:
        action = rlkit.epsilon_greedy(-N[state], 0.0, rng)
        N[state, action] += 1
        state, _, terminated, truncated, _ = env.step(action)
        done = terminated or truncated


@pytest.mark.parametrize("length", [2, 3, 8])
def test_a_bonus_in_the_choice_alone_is_exponential(taught, length):
    assert is_near(first_episodes(taught, length, least_tried, {}), 2**length + length / 2 - 1)


def test_the_loaded_coin_against_the_model(taught):
    exec(solutions()["steps_to_goal"][2], taught)
    counted = gym.wrappers.TransformReward(taught["chain"](7), lambda _: -1)
    exact = -rlkit.expected_return(counted, np.tile([0.3, 0.7], (8, 1)))
    assert taught["steps_to_goal"](7, 0.7) == pytest.approx(exact)


@pytest.mark.parametrize("label", [*TUNED, "Beta", "count bonus", "elimination"])
def test_compiled_is_plain_python(taught, label):
    env = TESTBED
    if label in TUNED:
        learner, dial, _ = taught["METHODS"][label]
        settings = {dial: TUNED[label]}
    elif label == "Beta":
        learner, settings, env = taught["beta_learner"], {}, rlkit.envs.bandit(taught["CHANCES"])
    elif label == "count bonus":
        learner, settings = taught["LEARNERS"][label]
        env = gym.wrappers.TimeLimit(taught["chain"](6), 30)
    else:
        exec(solutions()["successive_elimination"][2], taught)
        with_tables = rlkit.memory(N=np.zeros, dropped=lambda shape: np.zeros(shape, bool))
        learner, settings = with_tables(taught["successive_elimination"]), {"c": 3.0}
    fast, plain = (pulls(learner, env, 2, 200, compiled=x, **settings) for x in (True, False))
    assert np.array_equal(fast.returns, plain.returns)
    assert np.array_equal(fast.Q, plain.Q)


def test_the_plot_draws_the_regret_of_the_notebook(taught):
    runs = pulls(taught["ucb_learner"], seeds=[3, 8, 9], episodes=257, c=1)
    ax = plots.regret({"$a$": runs}, TESTBED)
    x, y = ax.lines[0].get_data()
    assert (x[0], y[0], x[-1]) == (0, 0, 257)
    assert y[-1] == pytest.approx(taught["regret"](runs).mean())
    assert ax.get_xlabel() == "Pulls"
    assert ax.get_legend().texts[0].get_text().startswith(r"\$a\$, ends at")
    plt.close()


def test_regret_on_a_world_with_states():
    env = gym.make("CliffWalking-v1", max_episode_steps=50)
    runs = pulls(rlkit.sarsa, env, 2, 7, alpha=0.5, epsilon=0.1, gamma=1)
    assert np.allclose(regret_of(runs, env).returns[:, 1:], (-13 - runs.returns).cumsum(axis=1))
    assert plots.regret(runs, env).get_xlabel() == "Episodes"
    plt.close()


def test_the_plot_says_what_it_lacks(taught):
    with pytest.raises(TypeError, match="what train or sweep returned"):
        plots.regret(np.ones((2, 5)), TESTBED)
    with pytest.raises(ValueError, match="best possible return"):
        plots.regret(pulls(taught["ucb_learner"], seeds=2, c=1), "CartPole-v1")
    assert not plt.get_fignums()


def dials(taught):
    return widgets.regret(taught["METHODS"], TESTBED, start=TUNED, seeds=20)


def chains(taught):
    sliders = {"bonus": [0, 0.05, 1], "initial_q": [0, 1, 20]}
    return widgets.chain(taught["chain"], taught["LEARNERS"], sliders=sliders)


@pytest.mark.parametrize("make", [dials, chains])
def test_every_setting_of_every_control(taught, make):
    panel = make(taught)
    first = panel.picture.png
    for control in panel.controls.values():
        start, pictures = control.index, set()
        for index in range(len(control.options)):
            control.index = index
            assert not panel.error
            assert "real environment" not in panel.text
            assert panel.picture.png[16:24] == first[16:24]  # nothing jumps
            pictures.add(panel.picture.png)
        assert len(pictures) == len(control.options)
        control.index = start
    assert panel.picture.png == first
    assert not plt.get_fignums()


def test_an_edited_helper_reaches_the_methods_whose_sliders_stay_still():
    names = definitions("16")
    panel = widgets.regret(names["METHODS"], TESTBED, seeds=5)
    exec("def best_of(scores, rng):\n    raise ValueError('<b>edited')", names)
    panel.controls["softmax"].index = 0
    assert "<b>edited" in panel.error
    assert "<b>edited" not in panel.status.value


def test_what_the_chain_widget_reports(taught):
    panel = chains(taught)
    assert "A random walk expects 2,046." in panel.text
    panel.controls["length"].value = 30
    assert "Q-learning: 0 of 20 runs arrive" in panel.text
    assert f"expects {2**31 - 2:,}." in panel.text
    assert "count bonus: 0 of" not in panel.text
    panel.controls["initial_q"].value = 0
    assert "count bonus: 0 of" in panel.text


def test_a_students_own_chain(taught):
    def corridor(length):
        return rlkit.envs.GridWorld(["S" + "." * (length - 1) + "G"])

    panel = widgets.chain(corridor, taught["LEARNERS"], length=3)
    assert "A random walk expects 24." in panel.text  # n (n + 1) moves, and half the steps move


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda: widgets.regret([rlkit.sarsa], TESTBED), "dictionary of methods"),
        (lambda: widgets.regret({"a": rlkit.sarsa}, TESTBED), "a dial and its values"),
        (lambda: widgets.regret({"a": (rlkit.sarsa, "epsilon", 0.1)}, TESTBED), "its values"),
        (lambda: widgets.regret({"a": (rlkit.sarsa, "epsilon", [5])}, TESTBED), "between 0 and 1"),
        (lambda: widgets.regret({"a": (rlkit.sarsa, "c", [1])}, TESTBED, start={"b": 1}), "'b'"),
        (lambda: widgets.chain(TESTBED, {}), "function that makes"),
        (lambda: widgets.chain(print, {"a": rlkit.sarsa}), "with their settings"),
        (lambda: widgets.chain(print, {"a": (rlkit.sarsa, {})}, length=0), "whole number"),
        (lambda: widgets.chain(print, {"a": (rlkit.sarsa, {})}, sliders={"c": [1]}), "nothing"),
    ],
)
def test_bad_input_is_explained(call, says):
    with pytest.raises((TypeError, ValueError), match=says):
        call()
