import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import minigrad as mg
from minigrad import functional as F
from minigrad import nn, optim
from minigrad.train import fit

X = np.random.default_rng(0).normal(size=(400, 2))
TABLE = mg.data.from_arrays(X, np.where(X[:, 0] * X[:, 1] > 0, "same", "other"))


def mlp(outputs=2, inputs=2):
    return nn.Sequential(nn.Linear(inputs, 16), nn.ReLU(), nn.Dropout(0.1), nn.Linear(16, outputs))


def quietly(model, data=TABLE, lr=0.03, **options):
    return fit(model, data, optim.Adam(model.parameters(), lr), progress=False, **options)


def bits(model):
    return [value.data.tobytes() for value in model.state_dict().values()]


def test_a_table_is_classified_and_the_best_epoch_is_kept():
    model = mlp()
    history = quietly(model, epochs=25, pick="lowest")
    assert len(history) == 25 and history.best.test_error < 10 < history.entering.test_error
    assert history.best.validation_error == min(history["validation_error"]) and not model.training
    assert mg.train.evaluate(model, TABLE.test) == (history.best.test_loss, history.best.test_error)


@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
def test_a_regression_takes_its_targets_as_a_vector_or_a_column(shape):
    model = nn.Sequential(nn.Linear(1, 4), nn.Fourier(4), nn.Linear(4, 1))
    history = quietly(
        model, mg.data.from_arrays(X[:, 0], np.sin(2 * X[:, 0]).reshape(shape)), epochs=30, loss=F.mse_loss
    )
    assert history.best.test_loss < 0.02 and history.best.test_error is None


def test_whole_numbers_can_be_regression_targets():
    data = mg.data.from_arrays(X, np.rint(3 * X[:, 0] + 12).astype(int))
    history = quietly(nn.Linear(2, 1), data, lr=0.3, epochs=30, loss=F.mse_loss)
    assert history.best.test_loss < 0.2 and history.best.test_error is None


def test_early_stopping_ends_patience_epochs_after_the_best():
    noise = mg.data.from_arrays(X, np.arange(400) % 2)
    history = quietly(mlp(), noise, epochs=200, patience=3)
    assert len(history) == history.best.epoch + 3 < 200


def test_the_test_part_decides_nothing():
    models = []
    for test in (TABLE.test, mg.data.Split(TABLE.test.inputs, 1 - TABLE.test.targets)):
        mg.manual_seed(3)
        models.append(mlp())
        quietly(models[-1], mg.data.Dataset(TABLE.train, test), epochs=8, patience=2)
    assert bits(models[0]) == bits(models[1])


def test_another_seed_gives_other_bits():
    results = []
    for seed in (1, 1, 2):
        mg.manual_seed(0)
        model = mlp()
        quietly(model, epochs=2, seed=seed)
        results.append(bits(model))
    assert results[0] == results[1] != results[2]


def test_without_validation_or_test_data_the_last_epoch_counts():
    history = quietly(mlp(), mg.data.from_arrays(X, X[:, 0] > 0, test=0), epochs=3, validation=0)
    assert history.best.epoch == 3 and history.best.test_error is history.best.validation_loss is None


def test_the_schedule_is_followed_and_the_optimiser_gets_its_rate_back():
    model = mlp()
    optimizer = optim.SGD(model.parameters(), 0.1)
    history = fit(model, TABLE, optimizer, 4, schedule=optim.step_decay(), progress=False)
    assert (
        history["learning_rate"] == pytest.approx([0.1, 0.1, 0.01, 0.001])
        and optimizer.param_groups[0]["lr"] == 0.1
    )


def test_a_nan_stops_the_run_with_advice_at_the_last_good_epoch():
    model, good = mlp(), []

    def loss(output, labels):
        return F.cross_entropy(output, labels) * (np.nan if len(good) == 3 else 1)

    with pytest.raises(mg.train.TrainingDiverged, match="epoch 3.*learning rate"):
        quietly(model, loss=loss, on_epoch=lambda history: good.append(bits(model)))
    assert bits(model) == good[2]


@pytest.mark.parametrize(
    ("model", "data", "options", "cause"),
    [
        (mlp(inputs=3), TABLE, {}, "expects 3 features"),
        (mlp(), mg.data.from_arrays(X, [0] * 399 + [2], test=0), {}, "label 2"),
        (mlp(), mg.data.from_arrays(X, X[:, 0]), {}, r"\(3, 2\) but the target \(3,\)"),
        (mlp(), mg.data.from_arrays(X, X[:, 0]), {"loss": F.cross_entropy}, "integers"),
        (mlp(), TABLE, {"loss": nn.CrossEntropyLoss("none")}, "one number"),
        (mlp(), TABLE, {"epochs": 0}, "epochs"),
        (mlp(), TABLE, {"patience": 2, "validation": 0}, "validation"),
    ],
)
def test_mistakes_stop_it_before_any_training(model, data, options, cause):
    before = bits(model)
    with pytest.raises(ValueError, match=cause):
        quietly(model, data, **options)
    assert bits(model) == before


def test_an_optimiser_from_before_the_swap_or_of_another_model_is_noticed():
    model = mlp()
    optimizer = optim.Adam(model.parameters())
    with pytest.raises(ValueError, match="none of this model's"):
        fit(mlp(), TABLE, optimizer)
    with pytest.raises(RuntimeError, match="was made before swap_activations"):
        fit(nn.swap_activations(model, nn.KAF, X), TABLE, optimizer, 1, progress=False)
    with pytest.warns(UserWarning, match="lacks some learned activations"):
        fit(model, TABLE, optim.Adam(nn.weight_parameters(model)), 1, progress=False)


@pytest.mark.parametrize("train", ["all", "activations"])
def test_two_stages_on_a_model_of_ones_own(train):
    model = mlp()
    first, second = mg.train.fit_two_stages(
        model, TABLE, lambda p: optim.Adam(p, 0.02), (10, 3), train=train, progress=False
    )
    assert (len(first), len(second)) == (10, 3) and all(p.requires_grad for p in model.parameters())
    assert (model[0].weight == first.best_state["0.weight"]).all().item() == (train == "activations")
    assert abs(model[1].coefficients.numpy() - model[1]._starting_shape[0]).max() > 0.01


def test_progress_shows_the_loss_and_the_time_left(capsys):
    model = mlp()
    fit(model, TABLE, optim.Adam(model.parameters()), 2)
    out, err = capsys.readouterr()
    assert "epoch 2/2: loss" in out and "left, loss" in err


@pytest.mark.parametrize("schedule", [None, optim.cosine()])
def test_the_logged_rate_is_the_one_used(schedule):
    model, seen = mlp(), []
    optimizer = optim.SGD(model.parameters(), 0.1)

    def stop(history):
        seen.append(bits(model))
        if len(history) == 1:
            optimizer.param_groups[0]["lr"] = 0

    history = fit(model, TABLE, optimizer, 3, schedule=schedule, on_epoch=stop, progress=False)
    assert history["learning_rate"] == [0.1, 0, 0] and seen[0] != seen[1] == seen[2] == seen[3]


def test_a_layer_that_stays_in_eval_mode_keeps_its_statistics():
    class Frozen(nn.BatchNorm1d):
        def train(self, mode=True):
            return super().train(False)

    model = nn.Sequential(nn.Sequential(Frozen(2)), nn.BatchNorm1d(2), mlp())
    quietly(model, epochs=1)
    assert not model[0][0].running_mean.any() and model[1].running_mean.all()


def test_two_threads_train_as_each_would_alone():
    start = nn.Sequential(nn.Linear(2, 600), nn.Fourier(600), nn.Dropout(), nn.Linear(600, 2))
    alone, *together = (copy.deepcopy(start) for _ in range(3))
    quietly(alone, epochs=3, seed=1)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda model: quietly(model, epochs=3, seed=1), together))
    assert bits(alone) == bits(together[0]) == bits(together[1])


@pytest.mark.parametrize("dtype", [np.int64, np.uint8])
def test_tokens_stay_integers(dtype):
    class Table(nn.Module):
        def __init__(self):
            self.rows = nn.Parameter(np.zeros((7, 2), np.float32))

        def forward(self, tokens):
            return self.rows[tokens].sum(1)

    tokens = np.random.default_rng(0).integers(7, size=(200, 3)).astype(dtype)
    assert quietly(Table(), mg.data.from_arrays(tokens, (tokens == 0).any(1)), lr=0.3).best.test_error == 0


def test_a_loss_of_ones_own_gets_labels_for_each_time_step_as_integers():
    def loss(output, labels):
        return F.cross_entropy(output.reshape(-1, 7), labels.reshape(-1))

    tokens = np.random.default_rng(0).integers(7, size=(200, 3))
    data = mg.data.from_arrays(tokens, (tokens + 1) % 7)
    assert quietly(nn.Embedding(7, 7), data, lr=0.5, loss=loss).best.test_loss < 0.05


@pytest.mark.parametrize("shape", [(20, 1, 4, 4), (20, 4, 4)])
def test_images_as_targets_are_scaled_like_the_inputs(shape, rng):
    images = rng.integers(256, size=shape, dtype=np.uint8)
    assert mg.train.evaluate(nn.Identity(), mg.data.from_arrays(images, images).test).loss == 0
    masks = mg.data.from_arrays(images, (images > 127).astype(np.uint8))
    assert masks.train.targets.max() == 1 and masks.train.targets.dtype == np.int64
