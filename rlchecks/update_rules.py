"""Checking a whole-episode learning function, by replaying its updates on scripted episodes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from rlchecks import samples
from rlchecks.diagnoses import AT_TRUNCATION, GAMMA_MISSING, PAST_TERMINATION
from rlchecks.scripted import ENDINGS, TABLE, Corridor, random_corridor
from rlengine import Episode
from rlkit.exercises.checking import function, same
from rlkit.exercises.judging import Answer, Endless, Wrong, trying
from rlkit.exercises.wording import given, short

RANDOM_EPISODES = 200
EVIDENCE = 60  # episodes that a named mistake must explain


class Step(NamedTuple):
    """What one update can know: `here` is Q[state], and `ahead` is Q[next_state]."""

    here: np.ndarray
    action: int
    reward: float
    ahead: np.ndarray
    next_action: int
    terminated: bool
    truncated: bool
    epsilon: float
    gamma: float


Estimate = Callable[[Step], float]  # of the next state's value
Target = Callable[[Step], float | None]  # None: no update is made


@dataclass(frozen=True)
class Trial:
    """One episode: the answer is given `Q`, which starts as a copy of `table`."""

    env: Corridor
    table: np.ndarray
    Q: np.ndarray
    settings: dict[str, float]

    def story(self) -> str:
        return f"{given({'Q': self.table} | self.settings)}, on {self.env.story()}"


class Choice(NamedTuple):
    """An action that the answer picked from the row `q`. `kind` says at what point."""

    trial: Trial
    kind: str
    q: np.ndarray
    action: int


FIRST = "The first action"
LATER = "The action after a step"
UNTAKEN = "The next action in the target of a truncated step"


def follows_rule(answer: Answer, estimate: Estimate, others: Mapping[str, Estimate]) -> None:
    """Hold a one-step method against the target reward + γ × estimate, for any random draws.

    `others` are wrong estimates of the next state's value, by their explanation.
    """
    function(answer, "env", "Q", "rng", "alpha", "epsilon", "gamma")
    right = _rule(estimate)
    rng = np.random.default_rng(0)
    trials = _trials()
    played: list[Trial] = []
    choices: list[Choice] = []
    for trial in trials:
        _play(answer, trial, rng)
        played.append(trial)
        lasts = list(_last_actions(trial, right))
        if not lasts:
            played += _further_trials(answer, trials, rng)
            fits = (
                why
                for why, wrong in _mistakes(right, others).items()
                if all(_explains(wrong, each) for each in (trial, *played))
            )
            raise Wrong(f"{next(fits, 'An update is off.')}\n{_wrong_entry(trial, right)}")
        choices += _choices(trial, right, lasts)
    # The action after a truncation is never taken, so only many episodes can show how it is chosen.
    for kind in FIRST, LATER, UNTAKEN:
        if fault := _not_epsilon_greedy([choice for choice in choices if choice.kind == kind]):
            fits = (
                f"On a truncated step only: {why}"
                for why, wrong in others.items()
                if kind == UNTAKEN
                and all(_explains(partial(_at_the_end, right, wrong), each) for each in played)
            )
            why = f"{kind} is not ε-greedy in its state. Choose it with epsilon_greedy and epsilon."
            raise Wrong(f"{next(fits, why)}\n{fault}")


def _trials() -> Iterator[Trial]:
    for length in 1, 2, 3:
        for ending in ENDINGS:
            settings = {"alpha": 0.5, "epsilon": 0.5, "gamma": 0.9}
            yield Trial(Corridor(length, *ending), TABLE, TABLE.copy(), settings)
    rng = np.random.default_rng(1)
    for i in range(RANDOM_EPISODES):
        env = random_corridor(rng, 250 if i == RANDOM_EPISODES - 1 else samples.whole(rng, 1, 5))
        table = samples.values(rng, *env.shape, ties=False)
        settings = {
            "alpha": samples.one_of(rng, 0.1, 0.25, 0.5, 1.0),
            "epsilon": samples.one_of(rng, 0.0, 0.5, 1.0, 1.0),
            "gamma": samples.one_of(rng, 0.5, 0.8, 0.9, 1.0),
        }
        yield Trial(env, table, table.copy(), settings)


def _play(answer: Answer, trial: Trial, rng: np.random.Generator) -> None:
    with trying(trial.story):
        Episode(trial.env).play(lambda *a: answer(*a, *trial.settings.values()), trial.Q, rng)
        if len(trial.env.actions) < trial.env.length:
            raise Wrong("It returns before the episode is terminated or truncated.")


def _further_trials(
    answer: Answer, trials: Iterator[Trial], rng: np.random.Generator
) -> Iterator[Trial]:
    """More evidence of what a wrong answer does."""
    for _, trial in zip(range(EVIDENCE), trials, strict=False):
        try:
            _play(answer, trial, rng)
        except Endless:
            return
        except Wrong:
            continue
        yield trial


def _rule(estimate: Estimate) -> Target:
    return lambda s: s.reward if s.terminated else s.reward + s.gamma * estimate(s)


def _endless(target: Target, step: Step) -> float | None:
    return target(step._replace(terminated=False))


def _at_the_end(right: Target, wrong: Estimate, step: Step) -> float | None:
    return _rule(wrong)(step) if step.truncated else right(step)


def _mistakes(right: Target, others: Mapping[str, Estimate]) -> dict[str, Target]:
    mistakes: dict[str, Target] = {why: _rule(wrong) for why, wrong in others.items()} | {
        "The last update is skipped, so the reward that ends an episode is never learned. "
        "Update first, then return.": lambda s: None if s.terminated or s.truncated else right(s),
        "The last update is skipped on termination, so the reward that ends an episode is never "
        "learned.": lambda s: None if s.terminated else right(s),
        "A truncated step is never learned from. It needs its update too.": (
            lambda s: None if s.truncated and not s.terminated else right(s)
        ),
        PAST_TERMINATION: partial(_endless, right),
        AT_TRUNCATION: lambda s: s.reward if s.truncated else right(s),
        "A step can be both terminated and truncated, and then termination decides.": (
            lambda s: _endless(right, s) if s.truncated else right(s)
        ),
        GAMMA_MISSING: lambda s: right(s._replace(gamma=1.0)),
        "Q is never changed. Update it in place.": lambda s: None,
    }
    for why, wrong in others.items():
        mistakes[f"{why} It also bootstraps past termination."] = partial(_endless, _rule(wrong))
        mistakes[f"On a truncated step only: {why}"] = partial(_at_the_end, right, wrong)
    return mistakes


def _replay(trial: Trial, target: Target, last: int) -> list[np.ndarray]:
    """Q before each update and after them all, if the action `last` followed the episode's end."""
    env = trial.env
    actions = [*env.actions, last]
    tables = [trial.table]
    for t, action in enumerate(env.actions):
        Q = tables[-1].copy()
        terminated, truncated = env.flags(t + 1)
        step = Step(
            here=Q[env.states[t]],
            action=action,
            reward=env.rewards[t],
            ahead=Q[env.states[t + 1]],
            next_action=actions[t + 1],
            terminated=terminated,
            truncated=truncated,
            epsilon=trial.settings["epsilon"],
            gamma=trial.settings["gamma"],
        )
        if (value := target(step)) is not None:
            step.here[action] += trial.settings["alpha"] * (value - step.here[action])
        tables.append(Q)
    return tables


def _last_actions(trial: Trial, target: Target) -> Iterator[int]:
    """The actions after the episode's end with which a rule gives the answer's table."""
    for last in range(trial.env.shape[1]):
        if same(trial.Q, _replay(trial, target, last)[-1]):
            yield last


def _explains(target: Target, trial: Trial) -> bool:
    return next(_last_actions(trial, target), None) is not None


def _choices(trial: Trial, right: Target, lasts: list[int]) -> Iterator[Choice]:
    env = trial.env
    tables = _replay(trial, right, lasts[0])
    yield Choice(trial, FIRST, trial.table[env.states[0]], env.actions[0])
    for t in range(1, env.length):
        # In a state that it has not left, the agent may choose before the update or after it.
        if env.states[t] != env.states[t - 1]:
            yield Choice(trial, LATER, tables[t][env.states[t]], env.actions[t])
    if len(lasts) == 1:
        yield Choice(trial, UNTAKEN, tables[-2][env.states[-1]], lasts[0])


def _not_epsilon_greedy(choices: list[Choice]) -> str | None:
    """The evidence that these choices explore more or less often than ε says, if they do."""
    for epsilon in 0.0, 1.0, 0.5:
        made = [choice for choice in choices if choice.trial.settings["epsilon"] == epsilon]
        worse = [choice.q < choice.q.max() - 1e-9 for choice in made]
        chances = np.array([epsilon * each.mean() for each in worse])
        strays = [choice for choice, each in zip(made, worse, strict=True) if each[choice.action]]
        if strays and epsilon == 0:
            stray = strays[0]
            return (
                f"With {stray.trial.story()}, it picked action {stray.action} from the values "
                f"{short(stray.q)}, where action {stray.q.argmax()} is the greedy one."
            )
        if abs(len(strays) - chances.sum()) > 4.5 * np.sqrt(np.sum(chances * (1 - chances))):
            return (
                f"With epsilon = {epsilon:g}, {1 - chances.mean():.0%} of these actions should be "
                f"greedy, but {len(made) - len(strays)} of {len(made)} were. One such trial had "
                f"{made[0].trial.story()}."
            )
    return None


def _wrong_entry(trial: Trial, right: Target) -> str:
    env = trial.env
    tables = [_replay(trial, right, last)[-1] for last in range(env.shape[1])]
    off = [~np.isclose(trial.Q, table, rtol=0, atol=1e-6) for table in tables]
    nearest = int(np.argmin([each.sum() for each in off]))
    state, action = np.argwhere(off[nearest])[0]
    possible = dict.fromkeys(short(table[state, action]) for table in tables)
    should = " or ".join(possible) + (", by the next action" if len(possible) > 1 else "")
    return (
        f"With {trial.story()}, it took the actions {short(env.actions)}. Q[{state}, {action}] "
        f"went from {short(trial.table[state, action])} to {short(trial.Q[state, action])}; "
        f"it should be {should}."
    )
