"""What the lessons share, and how they get from the package to a student's folder."""

from minigrad.course.copies import copy_lessons
from minigrad.course.lesson import Lesson

__all__ = ["Lesson", "copy_lessons"]
