# %% [markdown]
# # Step 6. Convolution and pooling
#
# *Follows lesson 4, and uses your `matmul`, `reshape` and `transpose`.* Images are (N, C, H, W): examples,
# channels, rows and columns. There is no padding here, and the stride is 1.
#
# A convolution takes the dot product of each filter with each $k \times k$ window. If you copy every window
# into a row of a matrix, all those products are one `matmul`. So only the copying needs a new rule.
#
# `windows` does the copying. Its result has $H' = H - k + 1$ rows and $W' = W - k + 1$ columns:
#
# $$
# \text{windows}[n, r, c, m, i, j] = x[n, m, r + i, c + j]
# $$
#
# Loop over the $k^2$ pairs $(i, j)$, and not over the pixels. For one pair, the right side is the slice
# `x[:, :, i : i + H', j : j + W']`, with its channel axis moved to the end. The rule runs the same loop the
# other way. A pixel lies in many windows, so its gradients *add up*.
#
# `conv2d` then needs only ops that you have. With $F$ filters, the shapes are:
#
# | tensor | shape |
# |---|---|
# | the windows, as rows | (N·H'·W', C·k·k) |
# | the filters, as columns | (C·k·k, F) |
# | their product, reshaped | (N, H', W', F) |
# | the result | (N, F, H', W') |
#
# Max-pooling keeps the largest value of each 2 × 2 block. Reshape the images to (N, C, H/2, 2, W/2, 2), and
# the blocks lie along the axes 3 and 5. The gradient goes to the place that equals its block's maximum. If
# several do, as on a blank background, they share it evenly.

# %%
import numpy as np
from step2_tensors import Tensor
from step3_matmul import matmul, transpose
from step4_checker import gradient_error


def windows(x, k):
    """From a Tensor (N, C, H, W) to a Tensor (N, H', W', C, k, k)."""
    # Our solution:
    n, channels, height, width = x.shape
    rows, columns = height - k + 1, width - k + 1
    copies = np.empty((n, rows, columns, channels, k, k))
    for i, j in np.ndindex(k, k):
        copies[..., i, j] = x.data[:, :, i : i + rows, j : j + columns].transpose(0, 2, 3, 1)

    def rule(grad):
        total = np.zeros(x.shape)
        for i, j in np.ndindex(k, k):
            total[:, :, i : i + rows, j : j + columns] += grad[..., i, j].transpose(0, 3, 1, 2)
        return total

    return Tensor(copies, [(x, rule)])


def conv2d(x, filters):
    """Images (N, C, H, W) and filters (F, C, k, k) give (N, F, H', W'). All three are Tensors."""
    # Our solution:
    count, channels, k, _ = filters.shape
    copies = windows(x, k)
    columns = transpose(filters.reshape(count, -1), (1, 0))
    product = matmul(copies.reshape(-1, channels * k * k), columns)
    return transpose(product.reshape(*copies.shape[:3], count), (0, 3, 1, 2))


def max_pool(x):
    """From a Tensor (N, C, H, W) to a Tensor (N, C, H/2, W/2). H and W are even."""
    # Our solution:
    n, channels, height, width = x.shape
    blocks = x.data.reshape(n, channels, height // 2, 2, width // 2, 2)
    largest = blocks.max((3, 5), keepdims=True)
    winners = blocks == largest
    shares = winners / winners.sum((3, 5), keepdims=True)

    def rule(grad):
        return (grad.reshape(largest.shape) * shares).reshape(x.shape)

    return Tensor(largest.squeeze((3, 5)), [(x, rule)])


class Conv2d:
    def __init__(self, channels, count, k, rng):
        self.filters = Tensor(rng.normal(0, np.sqrt(2 / (channels * k * k)), (count, channels, k, k)))
        self.bias = Tensor(np.zeros((count, 1, 1)))  # broadcasting gives it to every pixel
        self.parameters = [self.filters, self.bias]

    def __call__(self, x):
        return conv2d(x, self.filters) + self.bias


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    inputs = [Tensor(rng.normal(size=(2, 2, 6, 8))), Tensor(rng.normal(size=(3, 2, 3, 3)))]
    print(gradient_error(lambda x, w: max_pool(conv2d(x, w)), inputs, rng), "should be below 1e-7")
