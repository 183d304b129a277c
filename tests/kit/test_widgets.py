"""Widgets in the kernel. nbval never moves a control, so every setting is tried here."""

import io

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
import pytest
from course import definitions
from panels import pictures_by_control
from PIL import Image
from worlds import IN_PYTHON, SETTINGS

import rlkit
from rlkit import widgets
from rlkit.widgets.updates import Step, _working


def population(alpha):
    settings = SETTINGS | {"alpha": alpha}
    return rlkit.train(rlkit.q_learning, "FrozenLake-v1", episodes=500, seeds=50, **settings)


def taught(number, name):
    return definitions(number)[name]


PANELS = {
    "retrain": lambda: widgets.retrain(rlkit.sarsa, "Taxi-v4", episodes=300, gamma=0.99),
    "bandit": lambda: widgets.retrain(
        taught("05", "learn_bandit"), rlkit.envs.bandit([0.2, 0.7]), episodes=50
    ),
    "backups": lambda: widgets.backups(taught("02", "two_array_sweep"), "FrozenLake-v1", [1] * 16),
    "best backups": lambda: widgets.backups(taught("03", "best_sweep"), "CliffWalking-v1"),
    "lake": lambda: widgets.lake("8x8"),
    "race": lambda: widgets.race(
        [rlkit.sarsa, rlkit.q_learning],
        {"cliff": (gym.make("CliffWalking-v1", max_episode_steps=50), 50), "Taxi": ("Taxi-v4", 50)},
        gamma=1,
    ),
    "bands": lambda: widgets.bands(population(0.1)),
    "guess": lambda: widgets.same_or_different(population(0.1), population(0.2), seed=0),
    "power": lambda: widgets.power(population(0.1).greedy_returns[:, -1]),
    "traces": lambda: widgets.traces(
        taught("14", "n_step_sarsa"), taught("14", "sarsa_lambda"), ["S...G"]
    ),
    "maze": lambda: widgets.maze(taught("15", "dyna_q"), ["S..", "#.G"], **SETTINGS),
    "updates": lambda: widgets.updates(rlkit.sarsa, "Taxi-v4", **SETTINGS),
}


@pytest.mark.parametrize("name", PANELS)
def test_every_setting_of_every_control(name):
    panel = PANELS[name]()
    assert all(count > 1 for count in pictures_by_control(panel))
    assert not plt.get_fignums()


def cell_with(source):
    names = {"__name__": "__main__", "rlkit": rlkit}
    exec(f"def mine(env, Q, rng, alpha, epsilon):\n    {source}", names)
    return names


LEARNS = "rlkit.sarsa(env, Q, rng, alpha, epsilon, 0.9)"


def test_an_edit_takes_effect_and_its_error_shows_as_text():
    cell = cell_with(LEARNS)
    panel = widgets.retrain(cell["mine"], "FrozenLake-v1", episodes=100)
    assert "compiled" in panel.text
    exec("def mine(env, Q, rng, alpha, epsilon):\n    raise ValueError('<b>oops')", cell)
    panel.controls["alpha"].value = 0.5
    assert "ValueError: &lt;b&gt;oops" in panel.status.value
    assert "In mine, line 2" in panel.error
    assert "rlkit-busy" not in panel._dom_classes


def test_a_slow_job_shrinks_and_says_so(capsys):
    env = IN_PYTHON
    panel = widgets.retrain(rlkit.sarsa, env, gamma=0.9)
    assert "Only 2 runs of 200 episodes" in panel.text
    assert "TransformReward may change" in panel.text
    assert capsys.readouterr() == ("", "")
    asked = widgets.retrain(rlkit.sarsa, env, gamma=0.9, episodes=700, seeds=3)
    assert "3 runs of 700 episodes" in asked.text


def softmax_learner(env, Q, rng, alpha, temperature, repeats=2, gamma=0.9):
    state, _ = env.reset()
    weights = np.exp((Q[state] - Q[state].max()) / temperature)
    action = rng.choice(len(weights), p=weights / weights.sum())
    Q[state, action] += alpha * (env.step(action)[1] - Q[state, action]) / repeats


def test_any_numeric_setting_gets_a_slider():
    bandit = rlkit.envs.bandit([0.2, 0.8])
    fading = rlkit.linear_decay(0.5, 0.01, episodes=300)
    panel = widgets.retrain(softmax_learner, bandit, alpha=fading, temperature=0.5, episodes=300)
    assert set(panel.controls) == {"temperature", "repeats"}
    panel.controls["temperature"].index -= 1
    panel.controls["repeats"].index = 0
    assert "repeats = 1, temperature = 0.25: 10 runs of 300 episodes, compiled" in panel.text
    chosen = widgets.retrain(softmax_learner, bandit, sliders={"temperature": [0.1, 1, 10]})
    assert chosen.text.startswith("temperature = 1:")
    with pytest.raises(TypeError, match="Did you mean 'temperature'"):
        widgets.retrain(softmax_learner, bandit, temperature=1, sliders=["temprature"])


def test_the_busy_state_shows_while_it_works():
    panel, seen = PANELS["retrain"](), []
    panel.update(lambda: seen.extend(panel._dom_classes))
    assert "rlkit-busy" in seen


def test_the_stepper_shows_the_functions_own_numbers():
    step = Step(None, 42, 0, -1, 142, False, -2, rlkit.greedy([[1, 0]])[0] * -4, 0, -2.296)
    lines = _working(step, ["south", "north"], alpha=0.1, gamma=0.99)
    assert lines[-2].endswith("= −2.296")
    assert "not SARSA" not in lines[-1]
    step.new = 0
    assert "not SARSA" in _working(step, ["south", "north"], alpha=0.1, gamma=0.99)[-1]


def press(panel, *keys):
    for key in keys:
        panel._receive(None, {"key": key}, None)
        assert not panel.error


def test_a_lake_with_no_way_says_so():
    panel = widgets.lake()
    assert "no way" not in panel.text
    x, y = 2.5 / 4 * 480, 0.5 / 4 * 480  # the tile left of the goal
    panel._receive(None, {"x": x, "y": y}, None)
    assert "no way to the goal" in panel.text
    press(panel, "Enter")
    assert "no way" not in panel.text


def test_the_start_cannot_be_lost():
    panel = widgets.lake(["SG"])
    press(panel, "ArrowLeft", "ArrowLeft", "Enter")
    assert "no way" not in panel.text
    panel.controls["brush"].value = "start"
    press(panel, "ArrowRight", "Enter")
    assert "no way" in panel.text


@pytest.mark.parametrize("name", ["CliffWalking-v1", "Blackjack-v1", "CartPole-v1"])
def test_play_takes_any_discrete_actions(name):
    panel = widgets.play(name)
    start = panel.picture.png
    press(panel, "0")
    assert panel.picture.png != start


def test_play_by_arrow_keys():
    panel = widgets.play(gym.make("FrozenLake-v1", is_slippery=False))
    press(panel, "ArrowRight")
    assert "over" not in panel.text
    press(panel, "ArrowDown")
    assert "episode is over" in panel.text


def test_the_guessing_game_keeps_a_true_score():
    scores = []
    for answer in "Same", "Different":
        panel = PANELS["guess"]()
        for _ in range(20):
            panel.buttons[answer].click()
            panel.buttons["Next"].click()
        scores.append(int(panel.text.split()[1]))
        assert "of 20" in panel.text
    assert sum(scores) == 20
    assert min(scores) > 2


def test_walls_can_be_moved():
    panel = PANELS["maze"]()
    assert "3 steps" in panel.text
    press(panel, "Enter")
    assert "no way" in panel.text
    press(panel, "ArrowLeft", "ArrowDown", "Enter")
    assert "3 steps" in panel.text


def test_the_trace_of_one_reward():
    panel = PANELS["traces"]()
    panel.controls["n"].value, panel.controls["lam"].value = 3, 0.5
    assert "3.0 on the left, 1.9 on the right" in panel.text


@pytest.mark.parametrize("env", ["Blackjack-v1", "FrozenLake-v1"])
def test_a_curve_is_never_off_the_axes(env):
    def pays(reward):
        return 100 * reward - 500

    def learner(env, Q, rng, alpha, action):
        state, _ = env.reset()
        done = False
        while not done:
            _, reward, terminated, truncated, _ = env.step(action)
            Q[state, action] += alpha * reward
            done = terminated or truncated

    env = gym.wrappers.TransformReward(gym.make(env), pays)
    panel = widgets.retrain(learner, env, action=1, sliders={"action": [0, 1]}, episodes=200)
    for index in 1, 0:
        panel.controls["action"].index = index
        left = np.asarray(Image.open(io.BytesIO(panel.picture.png)))[:430, :600]
        assert (left == (0, 114, 178)).all(axis=2).any(axis=0).sum() > 300


def test_the_backup_says_when_the_function_differs():
    cell = definitions("02")
    panel = widgets.backups(cell["two_array_sweep"], "FrozenLake-v1", np.full((16, 4), 0.25), 0.5)
    assert "not this backup" not in panel.text
    exec(
        "action_value = lambda P, V, s, a, _: sum(x[0] * (x[2] + V[x[1]]) for x in P[s][a])",
        cell,
    )
    panel.update()
    V = np.zeros(16)
    for _ in range(4):
        V = cell["two_array_sweep"](
            gym.make("FrozenLake-v1").unwrapped.P, np.full((16, 4), 0.25), V, 0.5
        )
    assert f"gives {V[14]:.3f}. That is not this backup" in panel.text


def test_the_stepper_follows_an_edit_to_a_helper_and_shows_what_it_prints():
    cell = definitions("06")
    panel = widgets.updates(cell["sarsa"], "Taxi-v4", alpha=0.1, epsilon=0.1, gamma=0.99)
    panel.controls["stage"].value = "untrained"
    exec("def epsilon_greedy(q, epsilon, rng):\n print('<b>chose')\n return 5", cell)
    panel.update()
    assert "drop off: reward −10" in panel.text
    assert "<pre>The last 12 of" in panel.status.value
    assert "&lt;b&gt;chose" in panel.status.value


def test_the_grey_line_is_the_setting_that_a_drag_left():
    panel = PANELS["retrain"]()
    for notches in (4, 5, 6), (7, 8):
        left = panel.controls["alpha"].value
        panel._receive(panel.picture, {"gesture": True, "saw_stop": False}, [])
        for index in notches:
            panel.controls["alpha"].index = index
        assert f"Grey: α = {left}," in panel.text


def test_the_end_of_an_episode_stays_in_view():
    panel = widgets.play(gym.make("FrozenLake-v1", is_slippery=False))
    press(panel, "ArrowRight", "ArrowDown")
    fallen = panel.picture.png
    press(panel, "ArrowDown")
    assert panel.picture.png == fallen
    press(panel, "r")
    assert "over" not in panel.text


def test_the_guessing_game_starts_again_with_new_rounds():
    settings = {"episodes": 300, "seeds": 40, "epsilon": 0.1, "gamma": 0.99}
    a, b = (rlkit.train(rlkit.sarsa, "FrozenLake-v1", alpha=x, **settings) for x in (0.1, 0.2))
    panels = [widgets.same_or_different(a, b) for _ in range(2)]
    for panel in panels:
        panel.buttons["Same"].click()
        panel.buttons["Start again"].click()
        assert "0 of 0" in panel.text
    assert panels[0].picture.png != panels[1].picture.png
