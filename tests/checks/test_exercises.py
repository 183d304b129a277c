"""Each notebook's own solution, and edits of it that are right or typically wrong."""

import tomllib
from pathlib import Path

import gymnasium as gym
import pytest
from course import definitions, solutions
from worlds import Line

import rlkit
from rlkit.exercises import exercises

ANSWERS = Path(__file__).with_name("answers")
WHOLE = tomllib.loads((ANSWERS / "model_labelled.toml").read_text(encoding="utf-8"))["answer"]
EDITS = [
    pytest.param(exercise, *edit, id=f"{exercise}-{i}")
    for path in sorted(ANSWERS.glob("[0-9]*.toml"))
    for exercise, edits in tomllib.loads(path.read_text(encoding="utf-8")).items()
    for i, edit in enumerate(edits)
]


def verdict(exercise, old="", new=""):
    """The verdict on the solution with `old` replaced by `new`, or with `new` run after it."""
    number, name, code = solutions()[exercise]
    assert old in code
    names = definitions(number)
    exec(code.replace(old, new) if old else code + new, names)
    return rlkit.check(exercise, names[name])


@pytest.mark.parametrize("exercise", solutions())
def test_the_solution_is_right(exercise):
    assert verdict(exercise).message == "Right."


@pytest.mark.parametrize(("exercise", "old", "new", "says"), EDITS)
def test_other_answers(exercise, old, new, says):
    result = verdict(exercise, old, new)
    assert says in result.message
    assert bool(result) == (says == "Right.")


@pytest.mark.parametrize("answer", WHOLE, ids=lambda answer: answer["exercise"])
def test_answers_written_without_sight_of_the_checks(answer):
    number, name, _ = solutions()[answer["exercise"]]
    names = definitions(number)
    exec(answer["code"], names)
    result = rlkit.check(answer["exercise"], names[name])
    assert result.status == ("right" if answer["right"] else "wrong"), result
    assert answer.get("says", "") in result.message


def test_every_exercise_has_wrong_answers_tested():
    assert {edit.values[0] for edit in EDITS} >= solutions().keys()


@pytest.mark.parametrize("exercise", exercises())
def test_nonsense_gets_a_verdict(exercise):
    for answer in "<b>", [[1], []], float("nan"), object, lambda *args: 1 / 0, lambda *args: "x":
        result = rlkit.check(exercise, answer)
        assert result.status == "wrong"
        assert "<b>" not in result._repr_html_()
    assert rlkit.check(exercise, ...).status == "not attempted"


def test_an_interrupt_gets_through():
    def answer(*args):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        rlkit.check("sarsa_update", answer)


def test_a_misspelt_exercise():
    assert "Did you mean 'sarsa_update'" in rlkit.check("sarsa_updat", 1).message


class Forgetful(Line):
    steps = 0

    def step(self, action):
        self.steps += 1
        state, _, *rest = super().step(action)
        return state, -self.steps, *rest


def test_the_check_for_any_environment():
    for sound in Line, gym.make("Taxi-v4"), gym.make("Blackjack-v1"), gym.make("CartPole-v1"):
        assert rlkit.check("environment", sound)
    assert "State survives reset" in rlkit.check("environment", Forgetful).message
