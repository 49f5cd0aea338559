"""A fixed and a learned activation that train side by side. Nothing here knows about the page."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from minigrad import nn
from minigrad.backend import Array
from minigrad.experiments.comparison.arms import Arm, arms_from, matched
from minigrad.experiments.comparison.demonstrations import DEMONSTRATIONS
from minigrad.experiments.comparison.task import Task
from minigrad.experiments.comparison.trials import Trial, costs, error_of, loss_for
from minigrad.nn.named import LEARNED
from minigrad.play.loss_curve import MOST_POINTS, Point, thinned
from minigrad.play.settings import SINE_GAINS, USUAL, WAYS, Settings, headline_for
from minigrad.train import curves
from minigrad.train.answers import outputs_of
from minigrad.train.loop import steps
from minigrad.train.recipes.updates import build_optimizer

_DIVERGED = 10  # times the loss at the start. Adam's steps are bounded, so a loss rarely gets to NaN


class Side:
    """One network, with its optimiser and its loss curve."""

    def __init__(self, arm: Arm, task: Task, settings: Settings) -> None:
        self.task, self.name = task, arm.name
        gain = USUAL[settings.task][2]
        if arm.built_in == "sine":
            gain = SINE_GAINS.get(settings.task, gain)
        trial = Trial(arm, settings.rate, gain, task.weight_decay, settings.seed, task.steps)
        self.model, self.shapes = arm.build(task, trial.seed, trial.gain)
        self.optimizer = build_optimizer(trial.recipe(task), self.model, 1, self.shapes)
        self.probe = task.data.train[:: math.ceil(len(task.data.train) / 512)]
        self.curve: list[Point] = []
        self.handed_over: int | None = None  # the step
        self.way = settings.hand_over
        self.highest_loss = 0.0
        self.finite = True
        self.start: Point  # at step 0, or just after the hand-over

    @property
    def parameters(self) -> int:
        return sum(parameter.size for parameter in self.model.parameters())

    @property
    def diverged(self) -> bool:
        return not self.finite or self.curve[-1].train_loss > self.highest_loss

    @np.errstate(all="ignore")
    def measure(self, step: int) -> None:
        each, test_loss = costs(self.task, self.model, self.task.data.test)
        point = Point(step, costs(self.task, self.model, self.probe)[1], test_loss, error_of(self.task, each))
        self.finite = all(map(math.isfinite, point))
        if not self.finite:
            return
        if step in (0, self.handed_over):  # a hand-over may make the loss jump
            self.highest_loss = max(self.highest_loss, _DIVERGED * point.train_loss)
            self.start = point
        self.curve.append(point)
        if len(self.curve) > MOST_POINTS:
            self.curve = thinned(self.curve, self.handed_over)

    def rise(self) -> str:
        """What became of the training loss since the start, or since the hand-over."""
        now = f"{self.curve[-1].train_loss:.3g}" if self.finite else "infinity or NaN"
        return f"was {self.start.train_loss:.3g} at step {self.start.step:,}, and is now {now}"

    def picture(self, coarse: bool = False) -> Array:
        """What the network has learned. A large picture that is `coarse` has a quarter of its pixels."""
        view: Any = self.task.view
        every = 2 if coarse and len(view.truth) > 50 else 1
        grid = view.inputs.reshape(*view.truth.shape, -1)[::every, ::every]
        outputs = outputs_of(self.model, grid.reshape(-1, grid.shape[2]))
        return view.paint(outputs).reshape(grid.shape[:2]).astype(np.float32)

    def activations(self) -> list[curves.LayerShapes]:
        return curves.capture(self.model, self.probe.inputs[:256])


class Race:
    """Both sides start from the same seed and see the same batches. The fixed one has no fewer parameters."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.task = settings, replace(_task(settings.task), width=settings.width)
        arms = arms_from({settings.fixed: settings.fixed, settings.learned: self._learned()})
        self.sides = [Side(arm, self.task, settings) for arm in matched(arms, self.task)[0]]
        self.steps, self.rng = 0, np.random.default_rng(settings.seed)
        self.trained_with: list[Settings] = []  # each change of the settings under way adds one
        self.measure()

    @property
    def diverged(self) -> bool:
        return any(side.diverged for side in self.sides)

    def headline(self) -> str:
        """A preset's, as long as this is the race that it speaks of."""
        swapped = self.sides[0].handed_over is not None
        headlines = {headline_for(settings, swapped) for settings in (*self.trained_with, self.settings)}
        return headlines.pop() if len(headlines) == 1 and not self.diverged else ""

    def news(self) -> str:
        fixed, sentences = self.sides[0], []
        if fixed.handed_over is not None:
            sentences.append(f"Handed over at step {fixed.handed_over:,}, by {WAYS[fixed.way]}.")
        if self.diverged:
            rate, usual = (self.trained_with or [self.settings])[-1].rate, USUAL[self.settings.task][1]
            comparison = f", where {usual:g} is usual" if rate > usual else ""
            sentences.append(f"Diverged at a rate of {rate:g}{comparison}.")
        for name, side in zip(("fixed", "learned"), self.sides, strict=True):
            if side.diverged:
                sentences.append(f"The {name} side's loss {side.rise()}.")
        return " ".join(sentences)

    @np.errstate(all="ignore")  # `measure` finds a run that has blown up
    def step(self) -> None:
        if self.trained_with[-1:] != [self.settings]:
            self.trained_with.append(self.settings)
        train = self.task.data.train
        batch = train[self.rng.choice(len(train), self.task.batch_size, replace=False)]
        for side in self.sides:
            for parameter in side.shapes:
                parameter.requires_grad = not self.settings.frozen
            for group in side.optimizer.param_groups:
                group["lr"] = self.settings.rate
            next(steps(side.model, [batch], loss_for(self.task), side.optimizer))
        self.steps += 1

    def measure(self) -> None:
        for side in self.sides:
            side.measure(self.steps)

    def hand_over(self) -> None:
        """Give the fixed side learned activations. Adam keeps what it knows about the weights."""
        side = self.sides[0]
        if side.handed_over is not None or self.diverged:
            return
        side.way = way = self.settings.hand_over
        nn.swap_activations(side.model, self._learned(), side.probe.inputs, hand_over=way, sharing="layer")
        side.shapes, side.handed_over = nn.activation_parameters(side.model), self.steps
        side.optimizer.add_param_group({"params": side.shapes, "weight_decay": 0})
        side.name += f", then {self.settings.learned}"
        side.measure(self.steps)

    def _learned(self) -> Callable[..., nn.LearnedActivation]:
        options: Any = {"fourier": {"order": self.settings.order}, "kaf": {"gamma": self.settings.gamma}}
        name = self.settings.learned
        return functools.partial(LEARNED[name], init="relu", **options.get(name, {}))


@functools.cache
def _task(name: str) -> Task:
    """Tabs share the data, which none of them changes."""
    return DEMONSTRATIONS[name]()
