"""What every check promises, whatever its exercise."""

import inspect
import re

import numpy as np
import pytest
from course import definitions, solutions, tagged

import rlkit
import rlkit.exercises


def answer_to(exercise, code=None, **constants):
    number, name, solution = solutions()[exercise]
    names = definitions(number) | constants
    exec(code or solution, names)
    return names[name]


FUNCTIONS = [name for name, (_, _, code) in solutions().items() if code.startswith("def ")]


def with_body(exercise, body):
    _, name, solution = solutions()[exercise]
    (header,) = (line for line in solution.splitlines() if line.startswith(f"def {name}("))
    return answer_to(exercise, f"{header}\n    {body}")


@pytest.mark.parametrize("exercise", FUNCTIONS)
@pytest.mark.parametrize(
    ("body", "says"),
    [("while True: x = 1", "does not finish"), ("1 / 0", "ZeroDivision"), ("return -77", "")],
)
def test_a_failure_shows_its_input(exercise, body, says):
    answer = with_body(exercise, body)
    message = rlkit.check(exercise, answer).message
    assert says in message
    for name in inspect.signature(answer).parameters.keys() - {"env", "rng"}:
        assert re.search(rf"\b{name}(\[\d\])* = ", message), name


@pytest.mark.parametrize("exercise", solutions())
def test_the_stub_is_not_attempted(exercise):
    number = solutions()[exercise][0]
    (stub,) = (cell for cell in tagged(number, "exercise") if f'"{exercise}"' in cell.source)
    assert rlkit.check(exercise, answer_to(exercise, stub.source)).status == "not attempted"


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("pass", "not attempted"),
        ('"""To do."""', "not attempted"),
        ("best = ...; return best", "not attempted"),
        ("best = ...; return 2 * best", "not attempted"),
        ("return b[...][a.argmax()]", "right"),
        ("return b[..., a.argmax()]", "right"),
        ("...; return b[a.argmax()]", "right"),
        ("return b[...].max()", "wrong"),
        ("return b.tolist()[...]", "wrong"),
        ("return 0", "wrong"),
    ],
)
def test_dots_are_a_blank_only_where_a_value_is_missing(body, status):
    assert rlkit.check("double_estimate", with_body("double_estimate", body)).status == status


@pytest.mark.parametrize(
    ("constants", "says"),
    [
        ({"GOAL": 59}, "GOAL is now 59 and was 37"),
        ({"WIND": (0, 1, 1, 0, 0, 0, 0, 1, 1, 0)}, "WIND is now (0, 1, 1,"),
        ({"CAPACITY": 15}, "CAPACITY is now 15 and was 10"),
        ({"LARGEST_ORDER": 8}, "LARGEST_ORDER is now 8 and was 6"),
    ],
)
def test_a_changed_constant_is_named(constants, says):
    exercise = "gusty_gridworld" if constants.keys() & {"GOAL", "WIND"} else "top_up_policy"
    code = solutions()[exercise][2].replace("(11), 0, 6", "(CAPACITY + 1), 0, LARGEST_ORDER")
    originals = {"CAPACITY": 10, "LARGEST_ORDER": 6}
    assert rlkit.check(exercise, answer_to(exercise, code, **originals))
    message = rlkit.check(exercise, answer_to(exercise, code, **originals | constants)).message
    assert "original constants" in message
    assert says in message


def test_a_constant_that_the_answer_does_not_read_is_not_blamed():
    code = solutions()["top_up_policy"][2].replace("0, 6", "0, 99")
    answer = answer_to("top_up_policy", code, CAPACITY=15)
    assert "The largest order is 6" in rlkit.check("top_up_policy", answer).message


@pytest.fixture
def own_exercises(monkeypatch):
    monkeypatch.setattr(rlkit.exercises, "_added", {})


CELL = """
from rlkit.exercises import cases_of, compare, exercise

@exercise("spread")
def check_spread(answer):
    cases = cases_of("q", [[1, 5, 3]], draw=lambda rng: [rng.integers(-9, 9, 4).tolist()])
    compare(answer, lambda q: max(q) - min(q), cases, {"Subtract the worst.": lambda q: max(q)})
"""


def test_an_exercise_is_added_and_replaced_from_a_cell(own_exercises):
    exec(CELL, {"__name__": "__main__"})
    assert rlkit.check("spread", lambda q: np.ptp(q))
    assert "Subtract the worst.\nWith q = [1, 5, 3]" in repr(
        rlkit.check("spread", lambda q: max(q))
    )
    assert not rlkit.check("spread", lambda q: q[1] - q[0])  # only a random case shows this
    exec(CELL.replace("- min(q)", "+ min(q)"), {"__name__": "__main__"})
    assert not rlkit.check("spread", lambda q: np.ptp(q))
    assert "Did you mean 'spread'" in rlkit.check("spred", 1).message


def test_an_exercise_needs_a_name():
    with pytest.raises(TypeError, match="needs a name"):
        rlkit.exercises.exercise(lambda answer: None)


@pytest.mark.parametrize("right", ["left", {"a": 1.0}, {1, 2}, ["up", "down"], (1, "up")])
def test_results_need_not_be_numbers(own_exercises, right):
    @rlkit.exercises.exercise("any")
    def check_any(answer):
        rlkit.exercises.compare(answer, lambda x: right, rlkit.exercises.cases_of("x", [1]))

    assert rlkit.check("any", lambda x: right)
    assert "With x = 1, it gives 'other'" in rlkit.check("any", lambda x: "other").message


def test_results_that_differ_never_read_alike():
    message = rlkit.check("taxi_state", lambda *parts: 6.000002).message
    assert "it gives 6.000002; the right result is 6." in message


def test_a_verdict_does_not_rely_on_the_hint():
    assert "hint" not in rlkit.check("three_updates", 3).message  # homework copies have none


def test_the_lines_of_an_installed_package_are_not_counted():
    busy = "len(a) == 3 and a[1] == 5 and list(PythonLexer().get_tokens('x = 1; ' * 3000))"
    body = f"from pygments.lexers import PythonLexer; {busy}; return b[a.argmax()]"
    assert rlkit.check("double_estimate", with_body("double_estimate", body)).message == "Right."
