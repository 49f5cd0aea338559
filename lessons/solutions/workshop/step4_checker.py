# %% [markdown]
# # Step 4. A gradient checker
#
# *Follows lesson 2, and tests your steps 2 and 3.* The next steps have harder rules. With a checker, you
# can find your own mistakes in them.
#
# The central difference moves one element $x_i$ at a time, by a small step $h$:
#
# $$
# \frac{\partial f}{\partial x_i} \approx \frac{f(x + h\,e_i) - f(x - h\,e_i)}{2h}
# $$
#
# That needs an $f$ whose result is one number, but an op returns a whole tensor. Summing it is a trap: the
# gradient that reaches the op is then all ones, and a rule that mixes up places still looks right. So
# multiply the output by a `Tensor` of fixed random weights, and sum that. The $f$ that you differentiate
# must call the op again each time.

# %%
import numpy as np
from step2_tensors import Tensor
from step3_matmul import matmul, relu, transpose


def central_differences(f, x, h=1e-5):
    """The gradient of the number `f()` with respect to the array x, of any shape.

    f takes no argument, and reads x itself. So change x in place, and leave it as you found it.
    `np.ndindex(x.shape)` goes through all of its places.
    """
    # Our solution:
    gradient = np.zeros(x.shape)
    for place in np.ndindex(x.shape):
        value = x[place]
        x[place] = value + h
        above = f()
        x[place] = value - h
        gradient[place] = (above - f()) / (2 * h)
        x[place] = value
    return gradient


def gradient_error(op, inputs, rng):
    """The largest difference, in size, between `backward` and central differences, over all the inputs.

    `op(*inputs)` takes Tensors and returns one. Draw its weights once, with `rng.normal(size=…)`.
    """
    # Our solution:
    weights = Tensor(rng.normal(size=op(*inputs).shape))

    def weighted():
        return (op(*inputs) * weights).sum()

    weighted().backward()
    return max(abs(x.grad - central_differences(lambda: weighted().data, x.data)).max() for x in inputs)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    inputs = [Tensor(rng.normal(size=(4, 3))), Tensor(rng.normal(size=(3, 2)))]
    print(
        gradient_error(lambda x, w: transpose(relu(matmul(x, w)), (1, 0)), inputs, rng),
        "should be below 1e-8",
    )
