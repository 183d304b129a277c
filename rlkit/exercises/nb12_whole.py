"""The check for notebook 12's whole algorithm, and the mechanism that notebooks 13 to 15 share.

A learner plays scripted episodes. Its actions are noted, but its other draws cannot be seen, so it
is right if its tables are among those that the rule can give by any draws.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from rlkit._engine.episode import Episode
from rlkit.exercises import samples
from rlkit.exercises.checking import function
from rlkit.exercises.diagnoses import AT_TRUNCATION, FIXED_TIES, GAMMA_MISSING, PAST_TERMINATION
from rlkit.exercises.judging import Answer, Endless, Wrong, trying
from rlkit.exercises.scripted import ENDINGS, TABLE, Corridor, random_corridor
from rlkit.exercises.wording import given, short

Tables = dict[str, np.ndarray]

EVIDENCE = 30  # further episodes that a named mistake must explain
DEVIATIONS = 4.5  # how many standard deviations a count may be from its mean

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
            Episode(self.env).play(lambda *a: answer(*a, *memory, *self.settings.values()), Q, rng)
            if len(self.env.actions) < self.env.length:
                raise Wrong("It returns before the episode is terminated or truncated.")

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
    """Whether this many successes are too many or too few, for tries with these chances."""
    p = np.array(chances)
    return bool(abs(count - p.sum()) > DEVIATIONS * np.sqrt(np.sum(p * (1 - p))))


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


ONE_TABLE = "One table does both jobs. The learner says which action is best, and the judge scores."
ROLES = "The roles are swapped. The table that is updated says which action is best."
JUDGE_ALONE = "The judge picks its own best action, which brings the bias back. The learner picks."
BY_THE_MEAN = "Q picks the best next action, so the judge has a say in it. The learner picks alone."
NO_MEAN = "That is Double Q-learning. With chance ε the next action is any one: add that share."
LEARNERS_MEAN = "The exploring share is scored by the learner. The judge scores every action."
STALE_MEAN = "Q is not kept at the mean of Q1 and Q2. Set its entry after each update."
ERROR_FROM_Q = "The error is measured from Q. Measure it from the learner's own entry."


def _expected(
    learner: np.ndarray, judge: np.ndarray, epsilon: float, mistake: str | None
) -> set[float]:
    """The estimate for a next state with these rows, for each way of breaking a tie."""
    roles = {
        ONE_TABLE: (learner, learner),
        ROLES: (judge, learner),
        JUDGE_ALONE: (judge, judge),
        BY_THE_MEAN: (learner + judge, judge),
    }
    picks, scores = roles.get(mistake or "", (learner, judge))
    share = 0 if mistake == NO_MEAN else epsilon
    mean = (learner if mistake == LEARNERS_MEAN else scores).mean()
    return {(1 - share) * best + share * mean for best in scores[picks >= picks.max() - 1e-9]}


def _double_expected_sarsa(trial: Trial, mistake: str | None) -> Iterator[Outcome]:
    def after(so_far: Outcome, step: Step) -> Iterator[Outcome]:
        old = so_far.tables
        entry = step.state, step.action
        choice = Choice(LATER if so_far.choices else FIRST, tuple(old["Q"][step.state]), entry[1])
        for coin, (learner, judge) in enumerate([("Q1", "Q2"), ("Q2", "Q1")]):
            rows = old[learner][step.next_state], old[judge][step.next_state]
            for ahead in _expected(*rows, trial.settings["epsilon"], mistake):
                new = {name: table.copy() for name, table in old.items()}
                target = step.reward + (0 if step.terminated else trial.gamma(mistake) * ahead)
                error = target - old["Q" if mistake == ERROR_FROM_Q else learner][entry]
                new[learner][entry] += trial.settings["alpha"] * error
                new["Q"][entry] = (new["Q1"][entry] + new["Q2"][entry]) / 2
                yield Outcome(new, [*so_far.choices, choice], [*so_far.draws, coin])

    outcomes = [Outcome(trial.before, [])]
    for step in trial.steps(mistake):
        outcomes = [each for so_far in outcomes for each in after(so_far, step)]
    for outcome in outcomes:
        if mistake == STALE_MEAN:
            del outcome.tables["Q"]
        yield outcome


def _trials() -> list[Trial]:
    def trial(env: Corridor, Q1: np.ndarray, Q2: np.ndarray, **settings: float) -> Trial:
        return Trial(env, {"Q": (Q1 + Q2) / 2, "Q1": Q1, "Q2": Q2}, settings)

    trials = [
        trial(Corridor(length, *ending), TABLE, TABLE[::-1], alpha=0.5, epsilon=0.5, gamma=0.9)
        for length, ending in product((1, 2), ENDINGS)
    ]
    rng = np.random.default_rng(12)
    for _ in range(250):
        env = random_corridor(rng, samples.whole(rng, 1, 4))
        Q1, Q2 = samples.values(rng, 2, *env.shape, ties=False)
        alpha = samples.one_of(rng, 0.1, 0.25, 0.5, 1.0)
        epsilon = samples.one_of(rng, 0.0, 0.25, 0.5, 1.0)
        gamma = samples.one_of(rng, 0.5, 0.9, 1.0)
        trials.append(trial(env, Q1, Q2, alpha=alpha, epsilon=epsilon, gamma=gamma))
    return trials


def check_double_expected_sarsa(answer: Answer) -> None:
    mistakes = STALE_MEAN, NO_MEAN, ONE_TABLE, ROLES, JUDGE_ALONE, BY_THE_MEAN, LEARNERS_MEAN
    fitting = follows(answer, _double_expected_sarsa, _trials(), (*mistakes, ERROR_FROM_Q))
    tosses = [outcomes[0].draws for outcomes in fitting if len(outcomes) == 1]
    coins = [coin for episode in tosses for coin in episode]
    if is_unlikely(sum(coins), [0.5] * len(coins)):
        raise Wrong(f"The coin is not fair: Q2 learned from {sum(coins)} of {len(coins)} steps.")
    changes = [a != b for episode in tosses for a, b in pairwise(episode)]
    if is_unlikely(sum(changes), [0.5] * len(changes)):
        raise Wrong(
            "Toss the coin afresh at every step. Within episodes, the learner changed at "
            f"{sum(changes)} of {len(changes)} steps, where it should at about half."
        )
