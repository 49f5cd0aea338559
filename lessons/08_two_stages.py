# %% [markdown]
# # 8. Two-stage training
#
# **How do we give a trained ReLU network learned activations, without losing what it knows?**
#
# The Fourier paper trains in two stages. First the convolution layers use ReLU. Then each ReLU makes way
# for a Fourier series per filter, all weights are kept, and training goes on. Its plot of the error
# shows a sharp jump at that moment. We find out where the jump comes from, and how to avoid it.

# %%
import copy

import numpy as np

import minigrad as mg
from minigrad import nn, optim
from minigrad.course import Lesson

lesson = Lesson(8)
data = lesson.images(most=3000)
data = data.map(mg.data.Preprocessor.fit("standardize", data.train.images))
(channels, height, width), classes = data.train.images.shape[1:], len(data.classes)
probe = data.train.images[:: len(data.train) // 256 + 1]


def train(model: nn.Module, epochs: int) -> mg.train.History:
    optimizer = optim.Adam(model.parameters(), lr=0.005)  # a new one, which holds the new parameters too
    return mg.train.fit(model, data, optimizer, epochs, schedule=optim.cosine(), progress=False)


trained = nn.Sequential(
    *(nn.Conv2d(channels, 8, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)),
    *(nn.Conv2d(8, 16, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)),
    *(nn.Flatten(), nn.Linear(16 * (height // 4) * (width // 4), classes)),
).to(lesson.device)
first = train(trained, lesson.pick(1, 6, 6))
print(f"Stage 1 ends at {first.best.test_error:.1f}% test error.")

# %% [markdown]
# ## Three hand-overs
#
# 1. **From tanh**, as in the paper. The next layer's weights were tuned to ReLU's outputs, and now get
#    quite different ones.
# 2. **Fitted to ReLU.** That is right between the edges at ±3, but the tails cut off all beyond them.
# 3. **Fitted and scaled.** ReLU looks the same at every scale: ReLU(s·x)/s = ReLU(x) for any s > 0. So
#    each filter gets a fixed s that brings its inputs between the edges, and computes f(s·x)/s.
#
# The third is what `nn.swap_activations` does by default. It picks s from a batch of inputs.

# %%
received = nn.layer_inputs(trained, probe, nn.ReLU)
for name, (inputs,) in received.items():
    print(
        f"The ReLU at place {name} gets inputs up to {inputs.max():.0f}; {np.mean(inputs > 3):.0%} exceed 3."
    )

models = {
    "from tanh": nn.swap_activations(copy.deepcopy(trained), nn.Fourier, probe, hand_over="tanh"),
    "fitted": nn.swap_activations(copy.deepcopy(trained), nn.Fourier, probe),
    "fitted and scaled": nn.swap_activations(copy.deepcopy(trained), nn.Fourier, probe),
    "ReLU kept": trained,
}
for layer in (models["fitted"][1], models["fitted"][4]):
    layer.start_as("relu", scale=1)

x = mg.tensor(probe, device=lesson.device)
change = {name: abs(model(x) - trained(x)).mean().item() for name, model in models.items()}
lesson.notice(
    f"The logits change by {change['from tanh']:.1f} on average from tanh, by {change['fitted']:.1f} with "
    f"the fit, and by {change['fitted and scaled']:.1f} with the scale as well.",
    change["from tanh"] > change["fitted"] > 2 * change["fitted and scaled"],
)

# %% [markdown]
# The fourth model is the *control*. Stage 2 adds epochs, and more epochs help any network. Only a gain
# over the control can be credited to the activations.

# %%
second = {name: train(model, lesson.pick(1, 4, 4)) for name, model in models.items()}
for name, history in second.items():
    entering, best = history.entering, history.best
    print(
        f"{name:18} enters with loss {entering.test_loss:5.2f} and error {entering.test_error:4.1f}%, "
        f"and ends at {best.test_error:.1f}%"
    )
figure, (left, right) = mg.viz.subplots(1, 2, size=(5.0, 3.8))
runs = {name: (first, history) for name, history in second.items()}
mg.viz.compare(runs, left, figure="test_loss")
mg.viz.compare(runs, right, figure="test_error")
lesson.show(figure, "jump")

jump = {name: history.entering.test_error - first.best.test_error for name, history in second.items()}
lesson.notice(f"From tanh, the error jumps by {jump['from tanh']:.0f} points.", jump["from tanh"] > 10)
lesson.notice("Fitted and scaled, the error moves by less than a point.", abs(jump["fitted and scaled"]) < 1)
ends = [history.best.test_error for history in second.values()]
lesson.notice(
    "Yet all four end within two points, the control included. On so easy a task the jump costs little, "
    "and this run cannot show that stage 2 is worth having.",
    max(ends) - min(ends) < 2,
)
lesson.show(mg.viz.activations(models["fitted and scaled"], probe, most=8), "shapes")

# %% [markdown]
# ## Exercises


# %%
@lesson.exercise
def scales(inputs: np.ndarray, edge: float) -> np.ndarray:
    """For each filter of inputs (N, C, H, W), the s that brings just 99.9% of its values within ±edge."""
    raise NotImplementedError


with lesson.checking(scales):
    values = mg.randn(50, 3, 8, 8).numpy() * np.float32([4, 7, 9])[:, None, None]
    lesson.expect(scales(values, 3.0), nn.swap_activations(nn.ReLU(), nn.Fourier, values).scale, 2e-3)


# %%
@lesson.exercise
def target_for_tanh(u: np.ndarray, scale: float) -> np.ndarray:
    """Unlike ReLU, tanh changes with the scale. Which f(u) must we fit, so that f(s·x)/s = tanh x?"""
    raise NotImplementedError


with lesson.checking(target_for_tanh):
    xs = np.linspace(-6, 6, 25)
    lesson.expect(target_for_tanh(0.5 * xs, 0.5) / 0.5, np.tanh(xs))
