"""Checks for notebook 18, policy gradients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from rlchecks import samples
from rlchecks.diagnoses import AT_TRUNCATION, GAMMA_MISSING, PAST_TERMINATION
from rlchecks.scripted import ENDINGS, Corridor, random_corridor
from rlchecks.whole_episodes import Tables, Trial, is_unlikely
from rlkit.exercises.checking import Formula, cases_of, compare, function, predict
from rlkit.exercises.judging import Answer, Wrong
from rlkit.exercises.wording import short


def check_right_weight(answer: Answer) -> None:
    mistakes = {
        "The sign is off. The returns are negative, and θ moves up the gradient: add it.": 0.1,
        "That is the gradient. The weight moves by α times it.": -1.0,
        "Each action is weighted by the return from its own step on, not the episode's.": -0.15,
        "Each action is weighted by the return from its step on, not by its one reward.": -0.05,
        "The step that went left counts too: its gradient for RIGHT is 0 − 0.5.": -0.2,
        "Each step's gradient for RIGHT is 1 or 0, minus the chance of going right.": -0.4,
        "Going left has the gradient 0 − 0.5 for RIGHT, so that step raises the weight.": -0.3,
    }
    if isinstance(answer, np.ndarray) and answer.size == 1:  # theta[RIGHT] is a row of one weight
        answer = answer.item()
    predict(answer, -0.1, mistakes)


def check_leave_one_out(answer: Answer) -> None:
    def less(baseline: Callable[[np.ndarray], np.ndarray]) -> Formula:
        return lambda returns: returns - baseline(returns)

    def of_the_others(returns: np.ndarray) -> np.ndarray:
        return (returns.sum() - returns) / (len(returns) - 1)

    mistakes = {
        "That mean includes the episode's own return, and so depends on its actions.": (
            less(np.mean)
        ),
        "There are n − 1 other episodes, so divide their sum by that.": (
            less(lambda returns: (returns.sum() - returns) / len(returns))
        ),
        "The sum still includes the episode's own return. Take that out.": (
            less(lambda returns: returns.sum() / (len(returns) - 1))
        ),
        "Episodes with equal returns are still other episodes. Leave out by place, not by value.": (
            less(lambda returns: np.array([returns[returns != G].mean() for G in returns]))
        ),
        "Those are the baselines. Subtract each from its episode's return.": of_the_others,
        "The sign is off. An episode that beats the others gets a positive number.": (
            lambda returns: of_the_others(returns) - returns
        ),
    }
    cases = cases_of(
        "returns",
        [np.array([-3.0, -9.0, -21.0])],
        [np.array([-5.0, -5.0, -11.0])],
        draw=lambda rng: [samples.values(rng, samples.whole(rng, 2, 9))],
    )
    compare(answer, less(of_the_others), cases, mistakes)


def check_normal_log_gradient(answer: Answer) -> None:
    def right(theta: np.ndarray, x: np.ndarray, action: float, sigma: float) -> np.ndarray:
        return (action - theta @ x) / sigma**2 * x

    def times(factor: Formula) -> Formula:
        return lambda **case: right(**case) * factor(case["sigma"])

    mistakes = {
        "The sign is off. The gradient moves the mean towards the action.": times(lambda _: -1),
        "The square gives a factor 2, which cancels the 2 below it.": times(lambda _: 0.5),
        "The factor 2 from the square is cancelled by the 2 below it.": times(lambda _: 2),
        "Divide by σ², not by σ.": times(lambda sigma: sigma),
        "σ is missing: divide by σ².": times(lambda sigma: sigma**2),
        "That is the slope in the mean. The mean is θ·x, so multiply by x.": (
            lambda theta, x, action, sigma: (action - theta @ x) / sigma**2
        ),
        "The mean is one number, theta @ x, where theta * x is an array.": (
            lambda theta, x, action, sigma: (action - theta * x) / sigma**2 * x
        ),
    }

    def draw(rng: Generator) -> tuple[object, ...]:
        theta, x = rng.integers(-8, 9, (2, samples.whole(rng, 1, 5))) / 4
        return theta, x, samples.number(rng), samples.one_of(rng, 0.25, 0.5, 1.0, 2.0, 3.0)

    first = np.array([1.0, 0.5]), np.array([2.0, -1.0]), 3.0, 0.5
    compare(answer, right, cases_of("theta x action sigma", first, draw=draw), mistakes)


# The whole algorithm, actor–critic with traces.
# The answer plays scripted episodes. Given the actions that it took, the pseudocode fixes its
# weights. The actions themselves can only be judged by counting, over all the episodes.

# The book multiplies step t's gradient by γᵗ. The notebook does not, and both are right.
AS_IN_THE_BOOK = "as in the book"

THETA_UNCHANGED = "theta is never changed. Update it in place, with +=."
W_UNCHANGED = "w is never changed. Update it in place, with +=."
NO_TRACES = "Only the latest step learns, as in one-step actor–critic. Update by the traces."
NO_ACTOR_TRACE = "The actor learns from the latest step alone. Move theta by its trace."
NO_CRITIC_TRACE = "The critic learns from the latest step alone. Move w by its trace."
NO_GAMMA = "The traces fade by λ alone. They fade by γλ."
NO_LAMBDA = "The traces fade by γ alone. They fade by γλ."
FADED_AT_ONCE = "The newest step is faded before it is used. Fade first, and then add it."
SWAPPED = "The step sizes are swapped. alpha is the actor's, and alpha_w the critic's."
ONE_STEP_SIZE = "The critic uses the actor's step size. Its own is alpha_w."
DESCENDS = "The actor moves the wrong way. A positive δ makes the actions more likely: add."
NOT_MOVED_ON = "x stays the first state's features. End each step by moving on to the next ones."
AT_NEXT_STATE = "The gradient is taken at the next features. Take it at x, where A was drawn."
DELTA_TWICE = "The actor's δ is computed after w has changed. Compute δ once, before both updates."
MISTAKES = (
    NO_TRACES,
    NO_ACTOR_TRACE,
    NO_CRITIC_TRACE,
    NO_GAMMA,
    NO_LAMBDA,
    FADED_AT_ONCE,
    SWAPPED,
    ONE_STEP_SIZE,
    DESCENDS,
    NOT_MOVED_ON,
    AT_NEXT_STATE,
    DELTA_TWICE,
    PAST_TERMINATION,
    AT_TRUNCATION,
    GAMMA_MISSING,
)


@dataclass(frozen=True, repr=False)
class Features:
    """A function from a state to its row of a table, which shows that table in a message."""

    rows: np.ndarray

    def __call__(self, observation: int) -> np.ndarray:
        return self.rows[observation].copy()

    def __repr__(self) -> str:
        return f"the state's row of {short(self.rows)}"


class Replay(NamedTuple):
    """The weights after an episode, and each step's chances of the actions.

    An action may be drawn just before its step, or early, before the last step's update.
    """

    tables: Tables
    chances: list[np.ndarray]
    early_chances: list[np.ndarray]


def _replay(trial: Trial, version: str | None = None) -> Replay:
    """The trial's actions under the pseudocode, or under the version with this wording."""
    theta, w = trial.fresh_tables().values()
    features = trial.settings["features"]
    assert isinstance(features, Features)
    lam, alpha, alpha_w = (trial.settings[name] for name in ("lam", "alpha", "alpha_w"))
    gamma = trial.gamma(version)
    fading = {NO_GAMMA: lam, NO_LAMBDA: gamma, NO_TRACES: 0}.get(version or "", gamma * lam)
    alpha, alpha_w = {
        SWAPPED: (alpha_w, alpha),
        ONE_STEP_SIZE: (alpha, alpha),
        DESCENDS: (-alpha, alpha_w),
    }.get(version or "", (alpha, alpha_w))
    newest = fading if version == FADED_AT_ONCE else 1

    replay = Replay({"theta": theta, "w": w}, [], [])
    z_theta, z_w = np.zeros(theta.shape), np.zeros(w.shape)
    old_theta = theta.copy()
    steps = trial.steps(version)
    for t, step in enumerate(steps):
        x = features((steps[0] if version == NOT_MOVED_ON else step).state)
        next_x = features(step.next_state)
        chances = softmax(theta @ x)
        replay.chances.append(chances)
        replay.early_chances.append(softmax(old_theta @ x))
        ahead = 0 if step.terminated else gamma * w @ next_x
        delta = step.reward + ahead - w @ x
        at = next_x if version == AT_NEXT_STATE else x
        gradient = np.outer(np.eye(len(theta))[step.action] - softmax(theta @ at), at)
        gradient *= gamma**t if version == AS_IN_THE_BOOK else 1
        z_theta = (version != NO_ACTOR_TRACE) * fading * z_theta + newest * gradient
        z_w = (version != NO_CRITIC_TRACE) * fading * z_w + newest * x
        old_theta = theta.copy()
        w += alpha_w * delta * z_w
        if version == DELTA_TWICE:
            delta = step.reward + ahead - w @ x
        theta += alpha * delta * z_theta
    return replay


def _first_difference(trial: Trial, version: str | None = None) -> str | None:
    """The first of the answer's arrays that is not as this version leaves it, in words."""
    for name, right in _replay(trial, version).tables.items():
        if not np.allclose(trial.after[name], right, rtol=1e-6, atol=1e-6):
            return f"{name} became {short(trial.after[name])}; it should be {short(right)}"
    return None


def _trial(
    env: Corridor, theta: np.ndarray, w: np.ndarray, rows: np.ndarray, *rates: float
) -> Trial:
    names = "features", "lam", "alpha", "alpha_w", "gamma"
    settings: dict[str, Answer] = dict(zip(names, [Features(rows), *rates], strict=True))
    return Trial(env, {"theta": theta, "w": w}, settings)


def _trials() -> list[Trial]:
    rows = np.array([[1.0, 0.0], [0.0, 1.0], [1.0, 1.0], [2.0, -1.0]])
    theta, w = np.zeros((2, 2)), np.array([1.0, 4.0])
    trials = [
        _trial(Corridor(length, *ending, shape=(4, 2)), theta, w, rows, 0.5, 0.5, 0.25, 0.75)
        for length in (1, 2, 3)
        for ending in ENDINGS
    ]
    rng = np.random.default_rng(18)
    for _ in range(300):
        env = random_corridor(rng, samples.whole(rng, 1, 7))
        env.rewards = [float(samples.whole(rng, -5, 5)) for _ in env.rewards]
        n_states, n_actions = env.shape
        n_features = samples.whole(rng, 1, 4)
        theta = rng.integers(-3, 4, (n_actions, n_features)) / 1
        w = rng.integers(-4, 5, n_features) / 2
        rows = rng.integers(-2, 3, (n_states, n_features)) / 2
        lam = samples.one_of(rng, 0.0, 0.5, 0.9, 1.0)
        alphas = samples.one_of(rng, 0.01, 0.1, 0.5), samples.one_of(rng, 0.05, 0.2)
        trials.append(_trial(env, theta, w, rows, lam, *alphas, samples.one_of(rng, 0.5, 0.9, 1.0)))
    return trials


def _require_updates(trials: Sequence[Trial]) -> str | None:
    """The right version that the answer follows. If there is none, its mistake is raised."""

    def follows(version: str | None) -> bool:
        return not any(_first_difference(trial, version) for trial in trials)

    for version in None, AS_IN_THE_BOOK:
        if follows(version):
            return version
    why = next(filter(follows, MISTAKES), None)
    for name, wording in ("w", W_UNCHANGED), ("theta", THETA_UNCHANGED):
        if all(np.array_equal(trial.after[name], trial.before[name]) for trial in trials):
            why = wording
    trial = next(filter(_first_difference, trials))
    raise Wrong(
        f"{why or 'An update is off. Follow the pseudocode through this episode by hand.'}\n"
        f"With {trial.story()}, it took the actions {short(trial.env.actions)}. "
        f"{_first_difference(trial)}."
    )


class Draw(NamedTuple):
    trial: Trial
    step: int
    chances: np.ndarray

    @property
    def action(self) -> int:
        return self.trial.env.actions[self.step]


def _miscount(draws: Sequence[Draw]) -> str | None:
    """Evidence that these actions were not drawn with their chances, if there is any."""
    groups = {
        "On first steps": [draw for draw in draws if not draw.step],
        "On later steps": [draw for draw in draws if draw.step],
    }
    picks: dict[str, Callable[[np.ndarray], int | np.integer]] = {
        "the likeliest action": np.argmax,
        "the least likely action": np.argmin,
        "action 0": lambda chances: 0,
    }
    for when, group in groups.items():
        for what, pick in picks.items():
            count = sum(draw.action == pick(draw.chances) for draw in group)
            chances = [float(draw.chances[pick(draw.chances)]) for draw in group]
            if is_unlikely(count, chances):
                odd = min(group, key=lambda draw: draw.chances[draw.action])
                return (
                    f"{when} it took {what} {count} times in {len(group)}, where about "
                    f"{sum(chances):.0f} are expected. With {odd.trial.story()}, it took action "
                    f"{odd.action} on step {odd.step + 1}, from {short(odd.chances, 2)}."
                )
    return None


def _require_draws(trials: Sequence[Trial], version: str | None) -> None:
    on_time: list[Draw] = []
    early: list[Draw] = []
    for trial in trials:
        replay = _replay(trial, version)
        on_time += [Draw(trial, *each) for each in enumerate(replay.chances)]
        early += [Draw(trial, *each) for each in enumerate(replay.early_chances)]
    if (evidence := _miscount(on_time)) and _miscount(early):
        raise Wrong(
            "The actions are not drawn from the policy. Draw each one afresh, with the chances "
            f"softmax(theta @ x).\n{evidence}"
        )


def check_actor_critic_lambda(answer: Answer) -> None:
    trials = _trials()
    function(answer, "env", "theta", "rng", "w", *trials[0].settings)
    rng = np.random.default_rng(0)
    for trial in trials:
        trial.play(answer, rng)
    _require_draws(trials, _require_updates(trials))
