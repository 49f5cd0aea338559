"""Random networks under random actions: fast forms against plain, and resumed runs against unbroken."""

import copy
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import minigrad as mg
from minigrad import nn, optim

pytestmark = pytest.mark.filterwarnings("ignore:swap_activations")

IMAGES = np.random.default_rng(0).normal(size=(60, 2, 6, 6))
DATA = mg.data.from_arrays(IMAGES, IMAGES.mean((2, 3)).argmax(1))
FIXED = [nn.ReLU, nn.SiLU, nn.Tanh, nn.GELU]
LEARNED = [nn.Fourier, nn.KAF, nn.PReLU, nn.APL]
OPTIMIZERS = [
    lambda p: optim.SGD(p, 0.02, 0.9, weight_decay=0.01, nesterov=True),
    lambda p: optim.Adam(p, 0.01, eps=1e-4, max_norm=3),
    lambda p: optim.AdamW(p, 0.01, eps=1e-4),
]

activations = st.sampled_from(FIXED + LEARNED)
blocks = st.tuples(
    st.integers(1, 4),
    st.sampled_from([1, 3]),
    activations,
    st.permutations(["norm", "act", "pool"]),
    st.sets(st.sampled_from(["norm", "pool"])),
)
networks = st.tuples(st.lists(blocks, max_size=2), activations, st.sampled_from([0, 0.3]))
trainings = st.tuples(
    st.just("train"),
    st.sampled_from(OPTIMIZERS),
    st.sampled_from([None, optim.cosine(0.2)]),
    st.integers(0, 2),
)
swaps = st.tuples(st.just("swap"), st.sampled_from(LEARNED), st.sampled_from(["fit", "exact", "tanh"]))
programs = st.lists(
    st.one_of(trainings, swaps, st.just(("reload",)), st.just(("evaluate",))), min_size=2, max_size=4
)


def build(network, seed):
    mg.manual_seed(seed)
    (convolutions, dense, chance), layers, width, side = network, [], 2, 6
    for filters, kernel, kind, order, left_out in convolutions:
        layers.append(nn.Conv2d(width, width := filters, kernel, padding=kernel // 2))
        parts = {
            "norm": nn.BatchNorm2d(width),
            "act": kind(width) if kind in LEARNED else kind(),
            "pool": nn.MaxPool2d(2),
        }
        layers += [parts[name] for name in order if name not in left_out]
        side //= 1 if "pool" in left_out else 2
    layers += [nn.Flatten(), nn.Linear(width * side * side, 5), dense(5) if dense in LEARNED else dense()]
    return nn.Sequential(*layers, nn.Dropout(chance), nn.Linear(5, 2)).astype(np.float64)


def run(network, program, interrupted):
    """All that it measures, and the last weights. An interrupted program keeps moving into new objects."""
    model, measured = build(network, 0), []

    def moved(model):
        with tempfile.TemporaryDirectory() as folder:
            mg.train.save_weights(model, Path(folder, "weights"))
            mg.train.load_weights(fresh := build(network, 1), Path(folder, "weights"))
        return fresh

    def train(model, make, schedule, stop):
        options = {"epochs": 3, "batch_size": 16, "schedule": schedule, "seed": 3, "progress": False}
        optimizer, saved = make(model.parameters()), []

        def save(history):
            if interrupted and len(history) == stop:
                saved.extend([moved(model), optimizer.state_dict(), copy.deepcopy(history)])
                raise KeyboardInterrupt

        try:
            return model, mg.train.fit(model, DATA, optimizer, on_epoch=save, **options)
        except KeyboardInterrupt:
            model, state, history = saved
            (optimizer := make(model.parameters())).load_state_dict(state)
            return model, mg.train.fit(model, DATA, optimizer, history=history, **options)

    for action, *details in program:
        if action == "train":
            model, history = train(model, *details)
            measured += [*history["train_loss"], *history["learning_rate"]]
        elif action == "swap" and any(isinstance(layer, nn.Activation) for layer in model):
            nn.swap_activations(model, details[0], DATA.train.inputs, hand_over=details[1])
        elif action == "reload" and interrupted:
            model = moved(model)
        elif action == "evaluate":
            measured.append(mg.train.evaluate(model, DATA.test).loss)
    return np.concatenate([measured, *(value.numpy().ravel() for value in model.state_dict().values())])


@settings(max_examples=25)
@given(networks, programs)
def test_a_program_gives_the_same_however_it_is_run(network, program):
    unbroken = run(network, program, interrupted=False)
    np.testing.assert_array_equal(run(network, program, interrupted=True), unbroken)
    with mg.plain_ops():
        np.testing.assert_allclose(run(network, program, interrupted=False), unbroken, rtol=1e-6, atol=1e-7)
