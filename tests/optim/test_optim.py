import inspect
import pickle

import numpy as np
import pytest

import minigrad as mg
from minigrad import nn, optim
from tests.helpers import assert_close, leaf


def descend(optimizer, parameters, wrap, steps):
    for step in steps:
        for i, parameter in enumerate(parameters):
            gradient = np.random.default_rng([step, i]).normal(size=parameter.shape)
            parameter.grad = None if (step, i) == (1, 1) else wrap(gradient)
        optimizer.step()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SGD", {}),
        ("SGD", {"momentum": 0.9, "weight_decay": 0.1}),
        ("SGD", {"momentum": 0.8, "nesterov": True}),
        ("Adam", {}),
        ("Adam", {"betas": (0.5, 0.9), "weight_decay": 0.1, "eps": 0.01}),
        ("AdamW", {}),
    ],
)
def test_steps_agree_with_pytorch_and_survive_a_state_dict(name, options, rng, torch):
    arrays = [rng.normal(size=(700, 300)), rng.normal(size=3), np.array(2.0)]
    ours, theirs = [leaf(a) for a in arrays], [torch.tensor(a, requires_grad=True) for a in arrays]

    def make(library, p):
        return getattr(library, name)([{"params": p[:2]}, {"params": p[2:], "lr": 0.5}], lr=0.1, **options)

    first, second = make(optim, ours), make(optim, ours)
    descend(first, ours, mg.tensor, range(2))
    second.load_state_dict(first.state_dict())
    descend(second, ours, np.asarray, range(2, 5))
    descend(make(torch.optim, theirs), theirs, torch.tensor, range(5))
    for a, b in zip(ours, theirs, strict=True):
        assert_close(a.numpy(), b.detach().numpy())


def test_a_transposed_array_is_updated_in_place_and_in_blocks(rng):
    start, gradient = rng.normal(size=(2, 600, 500))
    parameter = mg.Tensor(start.copy().T, requires_grad=True)
    parameter.grad, memory = mg.Tensor(gradient.T), parameter.data
    optim.SGD([parameter], lr=0.5, momentum=0.9).step()
    np.testing.assert_array_equal(memory, (start - 0.5 * gradient).T)
    assert nn.Parameter(start.T).data.flags.c_contiguous


def test_max_norm_holds_each_unit_and_leaves_small_ones_alone():
    conv, activation = nn.Conv2d(1, 3, 2), nn.Fourier((2, 3))
    conv.load_state_dict(
        {"weight": np.reshape([0, 0.5, 4], (3, 1, 1, 1)) * np.ones((1, 2, 2)), "bias": [-5, 1, 5]}
    )
    activation.start_as("tanh", scale=9)
    activation.coefficients.data[0, 0] *= 0
    optim.max_norm(conv.parameters() + activation.parameters(), 2)
    assert (conv.weight[:, 0, 0, 0].tolist(), conv.bias.tolist()) == ([0, 0.5, 1], [-2, 1, 2])
    np.testing.assert_allclose(
        np.linalg.norm(activation.coefficients.numpy(), axis=-1), [[0, 2, 2], [2, 2, 2]], rtol=1e-6
    )
    assert (activation.scale == 9).all()


def test_a_groups_max_norm_holds_after_every_step():
    a, b = leaf([[0, 0]]), leaf([[0, 0]])
    optimizer = optim.SGD([{"params": [a], "max_norm": 1}, {"params": b}], lr=1)
    ((a + b) * [-3, -4]).sum().backward()
    optimizer.step()
    np.testing.assert_allclose([a.numpy(), b.numpy()], [[[0.6, 0.8]], [[3, 4]]])


@pytest.mark.parametrize(
    ("schedule", "factors"),
    [
        (optim.constant(), [1, 1, 1, 1]),
        (optim.cosine(), [1, 0.8536, 0.5, 0.1464]),
        (optim.cosine(warmup=0.5), [1 / 3, 2 / 3, 1, 0.5]),
        (optim.linear(), [1, 0.75, 0.5, 0.25]),
        (optim.linear(warmup=0.5, end=0.5), [1 / 3, 2 / 3, 1, 0.75]),
        (optim.step_decay(), [1, 1, 0.1, 0.01]),
        (optim.inverse_time(), [1, 1 / 2, 1 / 3, 1 / 4]),
    ],
)
def test_schedules_scale_every_group(schedule, factors):
    optimizer = optim.SGD([{"params": [leaf(0)]}, {"params": [leaf(0)], "lr": 10}], lr=1)
    scheduler = optim.Scheduler(optimizer, schedule, total_steps=4)
    for factor in factors:
        assert [group["lr"] for group in optimizer.param_groups] == pytest.approx(
            [factor, 10 * factor], rel=1e-3
        )
        scheduler = pickle.loads(pickle.dumps(scheduler))
        optimizer = scheduler.optimizer
        scheduler.step()


@pytest.mark.parametrize("total", [100, 300, 700])
def test_a_share_of_the_steps_ends_at_the_very_step(total):
    for percent in range(1, 100):
        step, decay = percent * total // 100, optim.step_decay([percent / 100])
        assert (decay(step - 1, total), decay(step, total)) == (1, 0.1)
        for schedule in (optim.cosine(percent / 100), optim.linear(percent / 100, end=0.5)):
            assert schedule(step - 1, total) < schedule(step, total) == 1
            assert schedule(total, total) == schedule(2 * total, total) in (0, 0.5)
    assert optim.cosine(1 - 1e-12)(total - 1, total) == optim.cosine(0.9)(0, 1) == 1


def test_pytorchs_schedulers_name_ours():
    with pytest.raises(AttributeError, match=r"optim\.Scheduler"):
        optim.lr_scheduler.StepLR(optim.SGD([leaf(0)], 1), 10)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda p: optim.SGD([], 1), "no parameters"),
        (lambda p: optim.SGD([p, p], 1), "twice"),
        (lambda p: optim.SGD([p * 2], 1), "leaf"),
        (lambda p: optim.SGD([{"params": {p}}], 1), "no order"),
        (lambda p: optim.Adam({p}), "no order"),
        (lambda p: optim.Muon([leaf(0)]).add_param_group({"params": frozenset([p])}), "no order"),
        (lambda p: optim.SGD([p], 0.1, 0.9, 0.5), "weight_decay="),
        (lambda p: optim.SGD([p], -1), "lr"),
        (lambda p: optim.SGD([p], 1, nesterov=True), "momentum"),
        (lambda p: optim.Adam([{"params": [p], "learning_rate": 1}]), "learning_rate"),
        (lambda p: optim.Adam([p], betas=(1, 0.9)), "betas"),
    ],
)
def test_bad_settings_are_refused(make, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        make(leaf(1))


def under_a_cosine(steps, start=0, saved=None):
    optimizer = optim.SGD([leaf(0)], lr=0.1)
    if saved:
        optimizer.load_state_dict(saved)
    scheduler = optim.Scheduler(optimizer, optim.cosine(), 10, start)
    for _ in range(steps):
        scheduler.step()
    return optimizer, scheduler


@pytest.mark.parametrize("steps", [5, 10])
def test_a_schedule_is_applied_once_whatever_the_optimiser_went_through(steps):
    saved, _ = under_a_cosine(steps)
    loaded, _ = under_a_cosine(0, 5, saved.state_dict())
    regrouped = optim.SGD(saved.param_groups, lr=7)
    for optimizer in (saved, regrouped):
        optim.Scheduler(optimizer, optim.cosine(), 10, start=5)
    assert [o.param_groups[0]["lr"] for o in (loaded, saved, regrouped)] == pytest.approx([0.05] * 3)


def test_a_rate_set_by_hand_is_kept_under_a_schedule_and_through_saving():
    optimizer, scheduler = under_a_cosine(5)
    optimizer.param_groups[0]["lr"] /= 10
    resumed, _ = under_a_cosine(1, 5, optimizer.state_dict())
    optimizer.add_param_group({"params": [leaf(0)], "lr": 1})
    scheduler.step()
    factor = optim.cosine()(6, 10)
    assert [g["lr"] for g in optimizer.param_groups + resumed.param_groups] == pytest.approx(
        [0.01 * factor, factor, 0.01 * factor]
    )
    scheduler.restore()
    assert [g["lr"] for g in optimizer.param_groups] == pytest.approx([0.01, 1])


def test_a_rate_set_before_a_new_scheduler_is_its_start():
    optimizer, _ = under_a_cosine(5)
    optimizer.param_groups[0]["lr"] = 0.1
    optim.Scheduler(optimizer, optim.cosine(), 10, start=5)
    assert optimizer.param_groups[0]["lr"] == pytest.approx(0.05)


@pytest.mark.parametrize(("first", "second"), [("Adam", "SGD"), ("SGD", "Adam"), ("Adam", "AdamW")])
def test_the_state_of_another_optimiser_is_refused(first, second, torch):
    for library, parameter in [(optim, leaf(0)), (torch.optim, torch.zeros(()))]:
        saved = getattr(library, first)([parameter], lr=0.5).state_dict()
        getattr(optim, first)([leaf(0)], lr=0.1).load_state_dict(saved)
        other = getattr(optim, second)([leaf(0)], lr=0.1)
        with pytest.raises(ValueError, match=second):
            other.load_state_dict(saved)
        assert other.param_groups[0]["lr"] == 0.1


def test_a_setting_of_pytorchs_that_we_lack_is_refused(torch):
    saved = torch.optim.SGD([torch.zeros(())], 0.1, 0.9, 0.5).state_dict()
    with pytest.raises(ValueError, match="dampening=0.5"):
        optim.SGD([leaf(0)], 0.1).load_state_dict(saved)


def test_a_subclasss_update_gets_whole_parameters():
    class Normalised(optim.SGD):
        def update(self, group, step, parameter, grad, *slots):
            parameter -= grad / np.linalg.norm(grad)

    parameter = leaf(np.zeros((1000, 1000)))
    parameter.grad = mg.ones(1000, 1000, dtype=np.float64)
    Normalised([parameter], 1).step()
    assert np.linalg.norm(parameter.numpy()) == pytest.approx(1)


@pytest.mark.parametrize(("limit", "kind"), [(1, 2), (100, 2), (1, np.inf), (2, 1)])
def test_clipping_is_pytorchs(limit, kind, rng, torch):
    arrays = [rng.normal(size=(3, 4)), rng.normal(size=2), np.array(3.0)]
    ours, theirs = [leaf(a) for a in arrays], [torch.tensor(a, requires_grad=True) for a in arrays]
    for parameters in (ours, theirs):
        sum((p * p).sum() for p in parameters).backward()
    total = optim.clip_grad_norm_([*ours, leaf(1.0)], limit, kind)
    assert total.item() == pytest.approx(torch.nn.utils.clip_grad_norm_(theirs, limit, kind).item())
    for a, b in zip(ours, theirs, strict=True):
        assert_close(a.grad.numpy(), b.grad.numpy())


@pytest.mark.parametrize("shape", [(8, 20), (20, 8)])
@pytest.mark.parametrize("nesterov", [True, False])
def test_muon_is_pytorchs_without_its_bfloat16(shape, nesterov, rng, torch, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "bfloat16", torch.Tensor.clone)
    start, options = rng.normal(size=shape), {"lr": 0.1, "weight_decay": 0.1, "nesterov": nesterov}
    ours, theirs = leaf(start), torch.tensor(start, requires_grad=True)
    descend(optim.Muon([ours], **options), [ours], mg.tensor, range(4))
    descend(torch.optim.Muon([theirs], **options), [theirs], torch.tensor, range(4))
    np.testing.assert_allclose(ours.numpy(), theirs.detach().numpy(), atol=1e-6)


def test_muon_moves_filters_alike_in_all_directions_and_the_rest_as_adamw_does(rng):
    filters, bias, head, same_bias, same_head = (leaf(np.zeros(s)) for s in [(6, 4, 3, 3), *[3, (2, 3)] * 2])
    muon = optim.Muon([{"params": [filters, bias]}, {"params": [head], "orthogonal": False}], lr=1)
    filters.grad = mg.tensor(rng.normal(size=filters.shape) * np.logspace(0, 1, 6)[:, None, None, None])
    bias.grad, head.grad = same_bias.grad, same_head.grad = mg.randn(3), mg.randn(2, 3)
    muon.step()
    optim.AdamW([same_bias, same_head], lr=1, weight_decay=0).step()
    assert abs(np.linalg.svd(filters.numpy().reshape(6, -1), compute_uv=False) - 1).max() < 0.35
    assert (bias.tolist(), head.tolist()) == (same_bias.tolist(), same_head.tolist())


@pytest.mark.parametrize("name", ["SGD", "Adam", "AdamW", "Muon", "clip_grad_norm_"])
def test_arguments_without_a_name_mean_what_they_do_in_pytorch(name, torch):
    theirs = getattr(torch.optim, name, None) or getattr(torch.nn.utils, name)
    arguments = inspect.signature(getattr(optim, name)).parameters.values()
    ours = [argument.name for argument in arguments if argument.kind is argument.POSITIONAL_OR_KEYWORD]
    assert ours == list(inspect.signature(theirs).parameters)[: len(ours)]


@pytest.mark.parametrize("weights_first", [True, False])
def test_a_state_is_refused_for_the_same_parameters_in_another_order(weights_first):
    old, new = (nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2)) for _ in range(2))
    descend(saved := optim.Adam(old.parameters()), old.parameters(), mg.tensor, [0])
    right, mixed = optim.Adam(new.parameters()), optim.Adam(new[::-1].parameters())

    def resume(optimizer):
        loads = [(new, old), (optimizer, saved)]
        for target, source in loads if weights_first else loads[::-1]:
            target.load_state_dict(source.state_dict())
        descend(optimizer, new.parameters(), mg.tensor, [2])

    with pytest.raises(ValueError, match="another order"):
        resume(mixed)
    resume(right)
    descend(saved, old.parameters(), mg.tensor, [2])
    assert new[0].weight.tolist() == old[0].weight.tolist()


def test_a_state_follows_the_saved_groups_and_their_names():
    def grouped(*names):
        return optim.SGD([{"params": [leaf(0)], "name": name} for name in names], 1, 0.9)

    optimizer = grouped("weights", "shapes")
    saved = {**optimizer.state_dict(), "state": {7: {"momentum_buffer": 5.0}}}
    with pytest.raises(ValueError, match="parameter 7"):
        optimizer.load_state_dict(saved)
    saved["param_groups"][1]["params"] = [7]
    optimizer.load_state_dict(saved)
    assert list(optimizer.state) == optimizer.parameters()[1:]
    with pytest.raises(ValueError, match="'weights'.*'shapes'"):
        grouped("shapes", "weights").load_state_dict(saved)
