"""The public names of the ops: `from minigrad import functional as F`."""

from minigrad.core.public import publish as _publish
from minigrad.guards import habits as _habits
from minigrad.ops import *  # noqa: F403
from minigrad.ops.activations import elu as elu
from minigrad.ops.activations import gelu as gelu
from minigrad.ops.activations import leaky_relu as leaky_relu
from minigrad.ops.activations import log_softmax as log_softmax
from minigrad.ops.activations import silu as silu
from minigrad.ops.activations import softmax as softmax
from minigrad.ops.activations import softplus as softplus
from minigrad.ops.batch_norm import batch_norm as batch_norm
from minigrad.ops.conv import conv1d as conv1d
from minigrad.ops.conv import conv2d as conv2d
from minigrad.ops.dropout import dropout as dropout
from minigrad.ops.fourier import fourier as fourier
from minigrad.ops.kaf import kaf as kaf
from minigrad.ops.layers import linear as linear
from minigrad.ops.losses import binary_cross_entropy_with_logits as binary_cross_entropy_with_logits
from minigrad.ops.losses import cross_entropy as cross_entropy
from minigrad.ops.losses import mse_loss as mse_loss
from minigrad.ops.pool import avg_pool2d as avg_pool2d
from minigrad.ops.pool import max_pool2d as max_pool2d

_publish(globals(), _habits.FUNCTIONAL)
