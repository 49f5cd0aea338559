"""Draw the README's animation from the playground's first preset: `python -m benchmarks.animation`."""

import io

import numpy as np
from PIL import Image

from benchmarks import pages
from minigrad import viz
from minigrad.play.race import Race
from minigrad.play.settings import Settings
from minigrad.viz.style import BLUE, DARK, render

race, moments = Race(Settings()), []
side = race.sides[1]
for steps in np.linspace(0, 1, 40) ** 2 * 900:  # closer together at the start, where most happens
    while race.steps < steps:
        race.step()
    race.measure()
    moments.append((side.curve[-1], side.activations()[0], side.picture()))

figure, (left, right) = viz.subplots(1, 2, size=(3.4, 2.9))
xs, inside = moments[0][1].xs[0], abs(moments[0][1].xs[0]) <= 3
shapes = np.array([layer.learned[0, inside] for _, layer, _ in moments])
left.plot(xs[inside], xs[inside].clip(0), "--", color=DARK, linewidth=1, label="ReLU")
(line,) = left.plot(xs[inside], shapes[0], color=BLUE, linewidth=2.5, label="learned")
left.set(xlabel="input", ylabel="output", ylim=(shapes.min() - 0.2, shapes.max() + 0.2))
left.legend(frameon=False, loc="upper left")
image = right.imshow(moments[0][2], cmap="coolwarm", vmin=0, vmax=1, extent=(-1, 1, -1, 1), alpha=0.55)
test = race.task.data.test
right.scatter(*test.inputs.T, c=test.labels, s=2, cmap="coolwarm")
right.axis("off")

frames = []
for (point, _, picture), shape in zip(moments, shapes, strict=True):
    line.set_ydata(shape)
    image.set_data(picture)
    left.set_title(f"The activation after {point.step} steps", fontsize=10)
    right.set_title(f"{point.test_error:.0f}% of the test points wrong", fontsize=10)
    frames.append(Image.open(io.BytesIO(render(figure, "png", dpi=90))).convert("RGB").quantize(48))
    figure.set_layout_engine("none")
pauses = [900, *[130] * (len(frames) - 2), 2000]
frames[0].save(pages.IMAGES / "bending.gif", save_all=True, append_images=frames[1:], duration=pauses, loop=0)
