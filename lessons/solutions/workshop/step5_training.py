# %% [markdown]
# # Step 5. Softmax and SGD
#
# *Follows lesson 3, and uses your layers.* After this step, your engine can train a classifier.
#
# The logits $z$ have a row for each of $N$ examples. Softmax turns a row into probabilities $p$. The loss
# is the mean of $-\log p$ at each row's true class $y$. Write it as one op, since its gradient is so
# simple:
#
# $$
# \log p_i = z_i - \log \sum_j e^{z_j}, \qquad
# \frac{\partial \mathcal{L}}{\partial z_i} = \frac{p_i - [i = y]}{N}
# $$
#
# The bracket is 1 for the true class, and 0 for the others. Subtract each row's largest logit before you
# call `np.exp`. That changes no probability, and nothing overflows.
#
# SGD with momentum $\mu$ keeps a velocity $v$ for each parameter $w$, whose gradient is $g$:
#
# $$
# v \leftarrow \mu\,v + g, \qquad w \leftarrow w - \text{rate} \cdot v
# $$
#
# Your `backward` starts each gradient from 0, so there is nothing to clear between steps.

# %%
import numpy as np
from step2_tensors import Tensor
from step3_matmul import Linear, Sequential, relu


def cross_entropy(logits, labels):
    """The mean loss of a Tensor (N, classes), for an array of N whole numbers. Its rule gets a `grad` too."""
    # Our solution:
    z = logits.data - logits.data.max(1, keepdims=True)
    log_p = z - np.log(np.exp(z).sum(1, keepdims=True))
    one_hot = np.eye(z.shape[1])[labels]
    slopes = (np.exp(log_p) - one_hot) / len(z)
    return Tensor(-(log_p * one_hot).sum() / len(z), [(logits, lambda grad: grad * slopes)])


class SGD:
    def __init__(self, parameters, rate, momentum=0.9):
        self.parameters, self.rate, self.momentum = parameters, rate, momentum
        self.velocities = [np.zeros(p.shape) for p in parameters]

    def step(self):
        """Update each velocity, and then each parameter's `data`."""
        # Our solution:
        for parameter, velocity in zip(self.parameters, self.velocities, strict=True):
            velocity *= self.momentum
            velocity += parameter.grad
            parameter.data -= self.rate * velocity


def train_epoch(model, optimizer, inputs, labels, batches):
    """Take one step for each batch, which is an array of row numbers. Returns the mean of their losses.

    `inputs` and `labels` are arrays. The model takes a Tensor.
    """
    # Our solution:
    losses = []
    for batch in batches:
        loss = cross_entropy(model(Tensor(inputs[batch])), labels[batch])
        loss.backward()
        optimizer.step()
        losses.append(loss.data)
    return np.mean(losses)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    points = rng.normal(size=(400, 2))
    same_sign = (points[:, 0] * points[:, 1] > 0).astype(int)
    model = Sequential(Linear(2, 16, rng), relu, Linear(16, 2, rng))
    optimizer = SGD(model.parameters, rate=0.05)
    for _ in range(30):
        loss = train_epoch(model, optimizer, points, same_sign, rng.permutation(400).reshape(-1, 20))
    print(loss, "should be below 0.1")
