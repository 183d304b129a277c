"""Holds a whole learner against its update rule, for the checks of whole algorithms.

A learner plays scripted episodes. Its actions are noted, but its other draws cannot be seen, so it
is right if its tables are among those that the rule can give by any draws.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from rlchecks.diagnoses import AT_TRUNCATION, FIXED_TIES, GAMMA_MISSING, PAST_TERMINATION
from rlchecks.scripted import Corridor, play_to_the_end
from rlkit.exercises.checking import function
from rlkit.exercises.judging import Answer, Endless, Wrong, trying
from rlkit.exercises.wording import given, short

Tables = dict[str, np.ndarray]

EVIDENCE = 30  # further episodes that a named mistake must explain
DEVIATIONS = 4.5  # how many standard deviations a count may be from its mean
SLACK = 2  # and how much further, since the count of a rare event has a long tail

FIRST = "The first action"
LATER = "The action after a step"
UNCHANGED = "Q is never changed. Update it in place."


class Step(NamedTuple):
    state: int
    action: int
    reward: float
    next_state: int
    terminated: bool


class Choice(NamedTuple):
    """An action that was picked from the row `q`. `kind` says at what point."""

    kind: str
    q: tuple[float, ...]
    action: int


class Outcome(NamedTuple):
    """One way that an episode can go, with the unseen draws that lead to it."""

    tables: Tables
    choices: Sequence[Choice]
    draws: Sequence[int] = ()


@dataclass
class Trial:
    """One episode. The answer is given copies of `before`, which it turns into `after`."""

    env: Corridor
    before: Tables
    settings: dict[str, float]
    after: Tables = field(default_factory=dict)

    def story(self) -> str:
        return f"{given(self.before | self.settings)}, on {self.env.story()}"

    def fresh_tables(self) -> Tables:
        return {name: table.copy() for name, table in self.before.items()}

    def play(self, answer: Answer, rng: Generator) -> None:
        self.after = self.fresh_tables()
        Q, *memory = self.after.values()
        with trying(self.story):
            play_to_the_end(
                self.env, lambda *a: answer(*a, *memory, *self.settings.values()), Q, rng
            )

    def steps(self, mistake: str | None) -> list[Step]:
        """The steps that were played, as a learner that makes this mistake sees them."""
        env = self.env
        steps = []
        for t, action in enumerate(env.actions):
            terminated, truncated = env.flags(t + 1)
            if mistake == PAST_TERMINATION:
                terminated = False
            if mistake == AT_TRUNCATION:
                terminated = terminated or truncated
            steps.append(Step(env.states[t], action, env.rewards[t], env.states[t + 1], terminated))
        return steps

    def gamma(self, mistake: str | None) -> float:
        return 1.0 if mistake == GAMMA_MISSING else self.settings["gamma"]

    def differences(self, outcome: Outcome) -> list[tuple[str, int, int]]:
        """The entries in which the answer's tables are not the outcome's."""
        return [
            (name, state, action)
            for name, table in outcome.tables.items()
            for state, action in np.argwhere(~(abs(self.after[name] - table) <= 1e-6)).tolist()
        ]


# Every outcome of a trial's actions: the right ones, or those of the mistake with this wording.
Rule = Callable[[Trial, str | None], Iterator[Outcome]]


def follows(
    answer: Answer, rule: Rule, trials: Sequence[Trial], mistakes: Sequence[str]
) -> list[list[Outcome]]:
    """Hold a learner against a rule, and return the outcomes that fit each trial."""
    Q, *memory = trials[0].before
    function(answer, "env", Q, "rng", *memory, *trials[0].settings)
    rng = np.random.default_rng(0)
    fitting = []
    for i, trial in enumerate(trials):
        trial.play(answer, rng)
        fitting.append([each for each in rule(trial, None) if not trial.differences(each)])
        if not fitting[-1]:
            evidence = [trial, *trials[:i], *_played(answer, trials[i + 1 :][:EVIDENCE], rng)]
            raise Wrong(f"{_diagnosis(rule, evidence, mistakes)}\n{_wrong_entry(rule, trial)}")
    _require_epsilon_greedy(trials, fitting)
    return fitting


def is_unlikely(count: float, chances: Sequence[float]) -> bool:
    """Whether this many successes are too many or too few, for tries with these chances.

    Where every try is certain, only one count is right.

    >>> is_unlikely(2, [0.001] * 100), is_unlikely(9, [0.001] * 100), is_unlikely(1, [0] * 100)
    (False, True, True)
    """
    p = np.array(chances)
    spread = np.sqrt(np.sum(p * (1 - p)))
    allowed = DEVIATIONS * spread + SLACK if spread else 0
    return bool(abs(count - p.sum()) > allowed)


def _played(answer: Answer, trials: Sequence[Trial], rng: Generator) -> Iterator[Trial]:
    for trial in trials:
        try:
            trial.play(answer, rng)
        except Endless:
            return
        except Wrong:
            continue
        yield trial


def _diagnosis(rule: Rule, evidence: list[Trial], mistakes: Sequence[str]) -> str:
    if all(np.array_equal(trial.after["Q"], trial.before["Q"]) for trial in evidence):
        return UNCHANGED

    def explains(mistake: str, trial: Trial) -> bool:
        return any(not trial.differences(outcome) for outcome in rule(trial, mistake))

    for mistake in (*mistakes, PAST_TERMINATION, AT_TRUNCATION, GAMMA_MISSING):
        if all(explains(mistake, trial) for trial in evidence):
            return mistake
    return "An update is off. Follow the pseudocode through this episode by hand."


def _wrong_entry(rule: Rule, trial: Trial) -> str:
    outcomes = list(rule(trial, None))
    nearest = min(outcomes, key=lambda outcome: len(trial.differences(outcome)))
    name, state, action = trial.differences(nearest)[0]
    before, after, right = (
        short(tables[name][state, action]) for tables in (trial.before, trial.after, nearest.tables)
    )
    varies = len({short(outcome.tables[name][state, action]) for outcome in outcomes}) > 1
    luck = "in the nearest right result, " if varies else ""
    return (
        f"With {trial.story()}, it took the actions {short(trial.env.actions)}. "
        f"{name}[{state}, {action}] went from {before} to {after}; {luck}it should be {right}."
    )


def _require_epsilon_greedy(trials: Sequence[Trial], fitting: list[list[Outcome]]) -> None:
    groups: dict[tuple[float, str], list[tuple[Trial, Choice]]] = {}
    for trial, outcomes in zip(trials, fitting, strict=True):
        for readings in zip(*(outcome.choices for outcome in outcomes), strict=True):
            if len(set(readings)) == 1:  # otherwise it depends on a draw that cannot be told
                key = trial.settings["epsilon"], readings[0].kind
                groups.setdefault(key, []).append((trial, readings[0]))

    for (epsilon, kind), group in sorted(groups.items()):
        worse = [np.array(choice.q) < max(choice.q) - 1e-9 for _, choice in group]
        strays = [x for x, flags in zip(group, worse, strict=True) if flags[x[1].action]]
        if is_unlikely(len(strays), [epsilon * flags.mean() for flags in worse]):
            trial, choice = (strays or group)[0]
            raise Wrong(
                f"{kind} is not ε-greedy in Q. Choose it with epsilon_greedy and epsilon.\n"
                f"With epsilon = {epsilon:g}, {len(strays)} of {len(group)} were not greedy, where "
                f"about {epsilon * sum(flags.mean() for flags in worse):.0f} should be. With "
                f"{trial.story()}, it picked action {choice.action} from {short(list(choice.q))}."
            )

    tied = [x for _, x in groups[0, FIRST] + groups[0, LATER] if x.q.count(max(x.q)) > 1]
    if len(tied) >= 20 and all(x.action == np.argmax(x.q) for x in tied):
        raise Wrong(f"{FIXED_TIES}\nFrom {short(list(tied[0].q))} it picks {tied[0].action}.")
