"""What a failing check says."""

import numpy as np
import pytest

from minigrad.course.checks import CORRECT, WRONG, Fault, check, checks_in, difference, shown, solutions_to
from minigrad.course.copies import LESSONS


@pytest.mark.parametrize("lesson", LESSONS)
def test_the_feedback_on_a_lesson_is_a_few_lines(lesson):
    for name, exercise in checks_in(f"lesson_{lesson:02}").items():
        for mistake in exercise.mistakes.values():
            details = exercise.judge(mistake, solutions_to(lesson)[name], 0).details
            assert len(details) < 1000 and details.count("\n") < 10


def test_a_large_array_is_shown_by_its_start_and_its_worst_place():
    right = np.arange(120.0).reshape(2, 3, 4, 5)
    assert shown(right) == "[0, 1, 2, 3, 4, 5, ...] of shape (2, 3, 4, 5)"
    assert len(shown(list(right.ravel()) * 9)) < 410
    assert difference(right + (right == 67) / 2, right, 0.1) == "at (1, 0, 1, 2) it is 67.5, and should be 67"


def test_a_trial_may_name_the_fault_itself_and_needs_no_hint():
    @check()
    def positive(answer, case):
        if case.call(answer, -2) < 0:
            raise Fault("it is below 0")
        return True

    assert positive.judge(lambda x: x, lambda x: -x) == (
        WRONG,
        "it is below 0\n    input x = -2\n    right value: True",
    )
    assert positive.judge(lambda x: 1, lambda x: -x).status == CORRECT


def test_checks_may_lie_in_any_folder_with_helpers_beside_them(tmp_path):
    (tmp_path / "teachers_helper.py").write_text("def trial(answer, case): return answer()")
    (tmp_path / "mine.py").write_text(
        "from teachers_helper import trial\nfrom minigrad.course.checks import check\none = check()(trial)"
    )
    assert checks_in("mine", tmp_path)["one"].judge(lambda: 1, lambda: 2).status == WRONG
