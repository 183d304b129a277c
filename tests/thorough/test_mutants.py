"""A check refuses a small change to its solution if, and only if, that changes what it does.

`pytest -s` prints the counts.
"""

import warnings

import numpy as np
import pytest
from behaviour import observations
from course import definitions, solutions
from mutants import mutants

import rlkit
from rlengine.support.line_limit import TooManyLines, line_limit

# Changes that give other results here, and yet are right.
STILL_RIGHT = {
    "double_expected_sarsa": {
        "7: judge, learner = (Q1, Q2) if rng.random() < 0.5 else (Q2, Q1)": "The coin is fair.",
        "7: learner, judge = (Q1, Q2) if rng.random() > 0.5 else (Q2, Q1)": "The same.",
        "7: learner, judge = (Q1, Q2) if rng.random() >= 0.5 else (Q2, Q1)": "The same.",
        "7: learner, judge = (Q2, Q1) if rng.random() < 0.5 else (Q1, Q2)": "The same.",
    },
    "gusty_gridworld": {
        "6: wind -= self.np_random.integers(-1, 2)": "A gust is as likely up as down.",
    },
    "runs_for_half": {
        "1: runs_for_half = 63 * 2 ** 2": "It asks for about how many, and 253 runs are needed.",
        "1: runs_for_half = 65 * 2 ** 2": "The same.",
    },
}


def differs(exercise, answer, expected):
    results = observations(exercise, answer)
    try:
        for wanted in expected:
            with line_limit(30_000), np.errstate(all="ignore"):
                got = next(results)
            if np.shape(got) != np.shape(wanted) or not np.allclose(got, wanted, 1e-6, 1e-6):
                return True
    except (Exception, TooManyLines):
        return True
    return False


@pytest.mark.parametrize("exercise", solutions())
def test_mutants_of_the_solution(exercise):
    number, name, code = solutions()[exercise]
    notebook = definitions(number)

    def answer_of(source):
        names = dict(notebook)
        names.pop(name, None)
        exec(source, names)
        return names[name]

    expected = list(observations(exercise, answer_of(code)))
    changed = set()
    refused = set()
    tried = 0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # in a notebook, a warning does not stop an answer
        for change, source in mutants(code).items():
            try:
                answer = answer_of(source)
            except Exception:  # the student's own cell fails, before any check
                continue
            tried += 1
            if differs(exercise, answer, expected):
                changed.add(change)
            if not rlkit.check(exercise, answer):
                refused.add(change)
    print(f"{exercise}: {tried} mutants, {len(changed)} differ, {len(refused)} refused")
    assert refused
    assert changed - refused == STILL_RIGHT.get(exercise, {}).keys()
    assert refused - changed == set()
