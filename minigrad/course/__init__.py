"""What the lessons share, how they get to a student's folder, and how the answers there are checked."""

from minigrad.course.copies import copy_lessons, take_solution
from minigrad.course.grading import grade
from minigrad.course.lesson import Lesson
from minigrad.course.marks import mark_class

__all__ = ["Lesson", "copy_lessons", "grade", "mark_class", "take_solution"]
