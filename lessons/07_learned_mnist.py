# %% [markdown]
# # 7. MNIST with learned activations
#
# **Should every unit have a function of its own, or should a filter's units share one?**
#
# In a dense layer each unit is its own feature, so it gets its own function. A convolution layer has a
# unit at every pixel of every channel, and the Fourier paper tries two things there:
#
#     nn.Fourier((C, H, W))      "NPF":   a function for each unit, so C·H·W of them
#     nn.Fourier(C)              "NPFC":  a function for each filter, shared by all its pixels
#
# Sharing is the idea of convolution itself. As with a filter's weights, the gradient of a shared
# coefficient is the sum over all the places that use it:
#
#     ∂L/∂aᵢ = Σ G[n, r, c] · cos(i·t[n, r, c])        over the examples n, the rows r and the columns c

# %%
import numpy as np

import minigrad as mg
from minigrad import nn, optim
from minigrad.course import Lesson

lesson = Lesson(7)
data = lesson.images(most=3000)
data = data.map(mg.data.Preprocessor.fit("standardize", data.train.images))
(channels, height, width), classes = data.train.images.shape[1:], len(data.classes)

# %% [markdown]
# ## Three networks that differ in one thing
#
# All start from the same weights, and see the same batches. The learned functions start as ReLU, up
# to their edges. Coefficients get a learning rate of their own.


# %%
def network(kind: str) -> nn.Sequential:
    def activation(*shape: int) -> nn.Module:
        return nn.ReLU() if kind == "ReLU" else nn.Fourier(shape if kind == "NPF" else shape[0], init="relu")

    mg.manual_seed(lesson.seed)
    return nn.Sequential(
        *(nn.Conv2d(channels, 8, 5, padding=2), activation(8, height, width), nn.MaxPool2d(2)),
        *(nn.Conv2d(8, 16, 5, padding=2), activation(16, height // 2, width // 2), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Dropout(0.25), nn.Linear(16 * (height // 4) * (width // 4), classes)),
    ).to(lesson.device)


models, histories, logs, sizes = {}, {}, {}, {}
probe, epochs = data.train.images[:: len(data.train) // 128 + 1], lesson.pick(1, 8, 12)
for kind in ("ReLU", "NPFC", "NPF"):
    model = models[kind] = network(kind)
    groups = [
        {"params": nn.weight_parameters(model)},
        {"params": nn.activation_parameters(model), "lr": 0.01},
    ]
    optimizer, logs[kind] = optim.Adam(groups, lr=0.003), mg.train.ShapeLog(model, probe)
    history = histories[kind] = mg.train.fit(
        model, data, optimizer, epochs, schedule=optim.cosine(), on_epoch=logs[kind], progress=False
    )
    sizes[kind] = sum(parameter.size for parameter in nn.activation_parameters(model))
    print(
        f"{kind:4}  {sizes[kind]:7,} coefficients   training loss {history.epochs[-1].train_loss:.3f}   "
        f"test loss {history.best.test_loss:.3f}   test error {history.best.test_error:.1f}%"
    )
lesson.show(mg.viz.compare(histories), "errors")

# %% [markdown]
# ## Judging the result
#
# A test error e, measured on n images, is uncertain by about √(e·(1 − e)/n), its standard error. A
# difference of less than twice that is no finding, and another seed may well reverse it.

# %%
last = {kind: history.epochs[-1] for kind, history in histories.items()}
lesson.notice(
    "Learned activations fit the training images better than ReLU, and NPF fits them best.",
    last["NPF"].train_loss < last["NPFC"].train_loss < last["ReLU"].train_loss,
)
lesson.notice(
    f"But NPF, with {sizes['NPF'] / sizes['NPFC']:.0f} times the coefficients, has the higher test loss.",
    last["NPF"].test_loss > last["NPFC"].test_loss,
)
error = histories["ReLU"].best.test_error / 100
doubt = 100 * np.sqrt(error * (1 - error) / len(data.test))
gain = histories["ReLU"].best.test_error - histories["NPFC"].best.test_error
print(f"NPFC's gain over ReLU is {gain:+.1f} points, where twice the standard error is {2 * doubt:.1f}.")

# %% [markdown]
# ## What was learned
#
# Read each shape together with the grey histogram of its inputs. Where none arrive, it means nothing.

# %%
lesson.show(mg.viz.activations(models["NPFC"], probe, most=8), "shapes")
lesson.show(mg.viz.animate(logs["NPFC"], lesson.path("shapes.gif")))

figure, axes = mg.viz.subplots(1, 2)
for ax, kind in zip(axes, ("NPFC", "NPF"), strict=True):
    mg.viz.overlay(models[kind][4], ax)
figure.suptitle("The second layer's functions: one for each filter, and one for each unit")
lesson.show(figure, "overlay")

# %% [markdown]
# ## Exercises


# %%
@lesson.exercise
def shared_gradient(per_unit: np.ndarray) -> np.ndarray:
    """NPF and NPFC layers hold the same functions. Turn NPF's gradient (C, H, W, 11) into NPFC's (C, 11)."""
    raise NotImplementedError


with lesson.checking(shared_gradient):
    x = mg.randn(2, 3, 4, 5)
    each, shared = (mg.grad(f(x).sum(), f.parameters())[0] for f in (nn.Fourier((3, 4, 5)), nn.Fourier(3)))
    lesson.expect(shared_gradient(each.numpy()), shared, 1e-4)


# %%
@lesson.exercise
def images_needed(error: float, difference: float) -> float:
    """With how many test images is `difference` just twice the standard error? Both are fractions."""
    raise NotImplementedError


with lesson.checking(images_needed):  # the paper's 0.84% against 0.69%; MNIST has 10,000 test images
    lesson.expect(images_needed(0.0084, 0.0015), 14_808, 1)
    lesson.expect(images_needed(0.5, 0.1), 100, 1)
