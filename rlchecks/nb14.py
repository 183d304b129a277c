"""Checks for notebook 14, n-step methods and traces."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from rlchecks import samples
from rlchecks.nb13 import RETURN_MISTAKES, return_cases, returns_of
from rlchecks.scripted import ENDINGS, TABLE, Corridor, random_corridor
from rlchecks.whole_episodes import FIRST, LATER, Choice, Outcome, Trial, follows
from rlkit.exercises.checking import Formula, cases_of, compare, predict
from rlkit.exercises.judging import Answer


def check_n_step_target(answer: Answer) -> None:
    def first(returns: Formula) -> Formula:
        return lambda **case: returns(**case)[0]

    def discounted_once(
        rewards: Sequence[float], last_value: float, terminated: bool, gamma: float
    ) -> float:
        return returns_of(rewards, 0, True, gamma)[0] + gamma * last_value * (not terminated)

    mistakes = {why: first(wrong) for why, wrong in RETURN_MISTAKES.items()}
    mistakes["The last value lies n steps ahead, so it is discounted by γⁿ."] = discounted_once
    mistakes["The last value lies n steps ahead, one more than the last reward: use γⁿ."] = (
        lambda **case: returns_of(**case | {"last_value": case["last_value"] / case["gamma"]})[0]
    )
    compare(answer, first(returns_of), return_cases(), mistakes)


def check_faded_trace(answer: Answer) -> None:
    mistakes = {
        "The trace fades by γ as well as by λ.": 0.5**3,
        "The trace fades by λ as well as by γ.": 0.8**3,
        "It has faded three times, once after each step since.": 0.4**2,
    }
    predict(answer, 0.4**3, mistakes, tolerance=0.0006)


def check_replacing_trace(answer: Answer) -> None:
    def then(mark: Formula, fade: Formula = lambda gamma, lam: gamma * lam) -> Formula:
        def update(Z: np.ndarray, state: int, action: int, gamma: float, lam: float) -> np.ndarray:
            new = Z * fade(gamma, lam)
            new[state, action] = mark(new[state, action], gamma * lam)
            return new

        return update

    mistakes = {
        "That adds 1, which accumulates. Set the entry to 1.": then(lambda z, _: z + 1),
        "Fade first, then set the entry, so that it ends at 1.": then(lambda _, fade: fade),
        "Traces fade by γ as well as by λ.": then(lambda *_: 1, lambda gamma, lam: lam),
    }

    def draw(rng: Generator) -> tuple[object, ...]:
        shape = samples.whole(rng, 1, 4), samples.whole(rng, 1, 4)
        Z = rng.choice([0, 0, 0.01, 0.25, 0.5, 0.8, 1], shape)
        return Z, *rng.integers(shape).tolist(), samples.rate(rng), samples.rate(rng)

    Z = np.array([[1.0, 0.0], [0.5, 0.25]])
    cases = cases_of(
        "Z state action gamma lam", (Z, 1, 0, 0.8, 0.5), (Z, 0, 1, 0.9, 1.0), draw=draw
    )
    compare(answer, then(lambda *_: 1), cases, mistakes)


# The whole algorithm, Watkins's Q(λ).

NEVER_CUT = "The traces are never cut. After an action that is not greedy, they all become 0."
NO_TRACES = "Only the latest step learns, as in Q-learning. Every entry moves by its trace."
TIE_CUTS = "It cuts the traces at an action that ties for best. Compare values, not argmax."
CUT_LATE = "The traces are cut by the action just taken. It is the next action that decides."
SARSA_TARGET = "The target uses the next action's value, as SARSA's does. Use the best value."
REPLACING = "A trace is set to 1. Here it accumulates: add 1."
NO_GAMMA = "The traces fade by λ alone. They fade by γλ."
NO_LAMBDA = "The traces fade by γ alone. They fade by γλ."


def _replay(trial: Trial, mistake: str | None, chooses_early: bool, last: int) -> Outcome:
    """The outcome if the action `last` would have followed the episode's end."""
    Q = trial.before["Q"].copy()
    Z = np.zeros(Q.shape)
    gamma = trial.gamma(mistake)
    lam = trial.settings["lam"]
    fading = {NO_GAMMA: lam, NO_LAMBDA: gamma, NO_TRACES: 0}.get(mistake or "", gamma * lam)
    steps = trial.steps(mistake)
    choices = [Choice(FIRST, tuple(Q[steps[0].state]), steps[0].action)]
    for step, next_action in zip(steps, [*trial.env.actions[1:], last], strict=True):
        entry = step.state, step.action
        old = Q.copy()
        ahead = old[step.next_state]
        value = ahead[next_action] if mistake == SARSA_TARGET else ahead.max()
        target = step.reward + (0 if step.terminated else gamma * value)
        Z[entry] = 1 if mistake == REPLACING else Z[entry] + 1
        Q += trial.settings["alpha"] * (target - Q[entry]) * Z

        q = ahead if chooses_early else Q[step.next_state]
        choices.append(Choice(LATER, tuple(q), next_action))
        keeps = {
            NEVER_CUT: True,
            TIE_CUTS: next_action == q.argmax(),
            CUT_LATE: old[entry] == old[step.state].max(),
        }
        Z *= fading if keeps.get(mistake or "", q[next_action] == q.max()) else 0
    return Outcome({"Q": Q}, choices[:-1])


def _watkins(trial: Trial, mistake: str | None) -> Iterator[Outcome]:
    """The next action may be chosen, and judged greedy or not, before the update or after it."""
    lasts = range(trial.env.shape[1] if mistake == SARSA_TARGET else 1)
    return (_replay(trial, mistake, early, last) for early in (True, False) for last in lasts)


def _trials() -> list[Trial]:
    trials = [
        Trial(
            Corridor(length, *ending),
            {"Q": TABLE},
            {"lam": 0.5, "alpha": 0.5, "epsilon": epsilon, "gamma": 0.75},
        )
        for length, epsilon in ((1, 0.0), (2, 0.0), (2, 1.0), (3, 1.0))
        for ending in ENDINGS
    ]
    # Whole numbers and quarters keep the arithmetic exact, so rounding makes or breaks no tie.
    rng = np.random.default_rng(14)
    for _ in range(300):
        env = random_corridor(rng, samples.whole(rng, 2, 7))
        env.rewards = [float(samples.whole(rng, -9, 9)) for _ in env.rewards]
        Q = samples.one_of(rng, 1.0, 4.0) * rng.integers(-2, 2, env.shape)
        settings = {
            "lam": samples.one_of(rng, 0.0, 0.5, 0.75, 1.0),
            "alpha": samples.one_of(rng, 0.25, 0.5, 1.0),
            "epsilon": samples.one_of(rng, 0.0, 0.5, 1.0),
            "gamma": samples.one_of(rng, 0.5, 0.75, 1.0),
        }
        trials.append(Trial(env, {"Q": Q}, settings))
    return trials


def check_watkins_q_lambda(answer: Answer) -> None:
    of_cuts = NO_TRACES, NEVER_CUT, TIE_CUTS, CUT_LATE
    follows(answer, _watkins, _trials(), (*of_cuts, SARSA_TARGET, REPLACING, NO_GAMMA, NO_LAMBDA))
