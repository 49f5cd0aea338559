"""What a user froze stays frozen, and all else trains."""

import copy

import numpy as np
import pytest

import minigrad as mg
from minigrad import nn, optim, stability

DATA = stability.guyon(60, 20)


def network(affine=True):
    block = nn.Sequential(nn.Linear(6, 4), nn.BatchNorm1d(4, affine=affine), nn.Dropout())
    return nn.Sequential(block, nn.BatchNorm1d(4), nn.ReLU(), nn.Dropout(), nn.Linear(4, 2))


def freeze(layer):
    for parameter in layer.parameters():
        parameter.requires_grad = False
    return layer.eval()


def bits(layer):
    return [value.data.tobytes() for value in layer.state_dict().values()]


def harsh(parameters):
    return optim.SGD(parameters, 0.1, momentum=0.9, weight_decay=0.1, max_norm=0.5)


def fit(model, optimizer=None, **options):
    return mg.train.fit(model, DATA, optimizer or harsh(model.parameters()), 2, progress=False, **options)


def two_stages(model, train="all"):
    return mg.train.fit_two_stages(model, DATA, harsh, (1, 1), train=train, progress=False)


@pytest.mark.parametrize("affine", [True, False])
@pytest.mark.parametrize(
    "train",
    [
        fit,
        two_stages,
        lambda model: two_stages(model, "activations"),
        lambda model: stability.gap_curve(model, DATA, harsh, 3),
    ],
)
def test_a_frozen_batch_norm_keeps_its_statistics(train, affine):
    model = network(affine)
    before = bits(freeze(model[0][1]))
    train(model)
    assert bits(model[0][1]) == before and model[1].running_mean.all()


def test_a_block_frozen_after_training_rests_whatever_the_optimiser_remembers():
    model, modes = network(), set()
    fit(model, optimizer := harsh(model.parameters()))
    before = bits(freeze(model[0]))

    def loss(logits, labels):
        modes.add((model.training, model[0][2].training, model[3].training))
        return nn.CrossEntropyLoss()(logits, labels)

    fit(model, optimizer, loss=loss)
    assert bits(model[0]) == before and modes == {(False, False, False), (True, False, True)}


def test_a_layer_can_be_frozen_between_epochs():
    model, seen = network(), []
    fit(model, validation=0, on_epoch=lambda done: len(done) == 1 and seen.append(bits(freeze(model[0]))))
    assert [bits(model[0])] == seen


def test_frozen_parameters_in_training_mode_ask_for_new_statistics():
    model = network()
    fit(model := nn.Sequential(freeze(model[0]).train(), model[4]))
    assert model[0][1].running_mean.all() and (model[0][1].weight == 1).all()


def test_stage_two_on_the_activations_alone_lets_the_statistics_follow():
    first, _ = two_stages(model := network(), "activations")
    assert (model[1].running_mean != first.best_state["1.running_mean"]).all()
    assert (model[1].weight == first.best_state["1.weight"]).all()


@pytest.mark.parametrize("affine", [True, False])
@pytest.mark.parametrize("rebuilt", [True, False])
def test_a_model_that_fit_left_in_eval_mode_trains_as_any_other(affine, rebuilt):
    fit(left := network(affine))
    left = nn.Sequential(*left[0], left[4]) if rebuilt else left
    woken = copy.deepcopy(left).train()
    for model in (left, woken):
        fit(model, seed=0)
    assert bits(left) == bits(woken)


def test_neither_an_old_gradient_nor_max_norm_moves_a_frozen_parameter():
    layer = nn.Linear(6, 2)
    layer(mg.ones(1, 6)).sum().backward()
    before = bits(freeze(layer))
    harsh(layer.parameters()).step()
    optim.max_norm(layer.parameters(), 0.01)
    assert bits(layer) == before

    plain = mg.tensor(np.ones(2))  # no layer's parameter, so its gradient is set by hand
    plain.grad = mg.tensor(np.ones(2))
    optim.SGD([plain], 1).step()
    assert plain.tolist() == [0, 0]
