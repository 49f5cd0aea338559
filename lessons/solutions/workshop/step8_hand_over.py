# %% [markdown]
# # Step 8. The hand-over
#
# *Follows lesson 8, and uses all that you have built.* A trained network must keep what it knows when its
# ReLUs make way for learned functions. That takes two things.
#
# **A fit.** Each new function starts as ReLU. Put the basis at $n$ points into the rows of a matrix $A$,
# and ReLU's values there into $y$. The best weights solve
#
# $$
# \left(A^\top A / n + 10^{-6} I\right) w = A^\top y / n
# $$
#
# The small term keeps the weights small where basis functions look alike.
#
# **A scale.** The fit holds only between the edges, but a trained layer's inputs may be far larger. ReLU
# looks the same at every scale: $\text{ReLU}(sx)/s = \text{ReLU}(x)$ for $s > 0$. So each channel gets a
# fixed $s$ that brings its inputs between the edges, and computes $f(sx)/s$. If a channel's inputs reach 12
# in size, $s$ is $3/12$.
#
# When this step is correct, run `python train_digits.py` in this folder.

# %%
import numpy as np
from step2_tensors import Tensor
from step3_matmul import Sequential, relu
from step7_activations import EDGE, fourier_basis, learned


def fit_to_relu(basis):
    """The weights, as a vector, for the points `np.linspace(-EDGE, EDGE, 1001)`. Use `np.linalg.solve`."""
    # Our solution:
    points = np.linspace(-EDGE, EDGE, 1001)
    a, _ = basis(points)
    return np.linalg.solve(a.T @ a / len(a) + 1e-6 * np.eye(a.shape[1]), a.T @ np.maximum(points, 0) / len(a))


def channel_scales(inputs):
    """For an array (N, C, H, W), each channel's s: EDGE ÷ the 0.999 quantile of its |inputs|."""
    # Our solution:
    return EDGE / np.quantile(abs(inputs), 0.999, axis=(0, 2, 3))


class Learned:
    """A layer with one function for each channel. `scales` is their vector, and is not learned."""

    def __init__(self, basis, scales):
        self.basis, self.scales = basis, scales.reshape(-1, 1, 1)
        self.weights = Tensor(np.tile(fit_to_relu(basis), (len(scales), 1)))
        self.parameters = [self.weights]

    def __call__(self, x):
        """f(s·x)/s. Your engine has no division, so multiply by `Tensor(1 / self.scales)`."""
        # Our solution:
        return learned(x * Tensor(self.scales), self.weights, self.basis) * Tensor(1 / self.scales)


def hand_over(model, images, basis):
    """A new Sequential with the same layers, but with a `Learned` for each layer that `is relu`.

    Pass the array `images` through the old layers one by one. Each ReLU's inputs give its scales.
    """
    # Our solution:
    layers, x = [], Tensor(images)
    for layer in model.layers:
        layers.append(Learned(basis, channel_scales(x.data)) if layer is relu else layer)
        x = layer(x)
    return Sequential(*layers)


if __name__ == "__main__":
    inputs = np.random.default_rng(0).uniform(-12, 12, size=(50, 1, 4, 4))
    outputs = hand_over(Sequential(relu), inputs, fourier_basis)(Tensor(inputs))
    print(abs(outputs.data - np.maximum(inputs, 0)).max(), "should be below 0.3")
