import numpy as np
import pytest

from minigrad.data import Preprocessor, augment, batches, from_arrays
from tests.data.files import TRAIN


def test_the_split_is_stratified_disjoint_and_follows_the_seed():
    x, y = np.arange(200.0), np.repeat([0, 1, 2], [100, 60, 40])
    data = from_arrays(x, y, test=0.25).with_validation(0.2)
    assert np.bincount(data.test.labels).tolist() == [25, 15, 10] and len(data.validation) == 30
    assert sorted(np.concatenate([part.inputs[:, 0] for part in data.parts().values()])) == x.tolist()
    assert (
        from_arrays(x, y).fingerprint()
        == from_arrays(x, y).fingerprint()
        != from_arrays(x, y, seed=1).fingerprint()
    )


def test_targets_decide_between_classes_and_regression():
    x = np.zeros((4, 2))
    named = from_arrays(x, ["b", "a", "b", "c"], test=0)
    assert named.classes == ["a", "b", "c"] and named.train.labels.tolist() == [1, 0, 1, 2]
    assert from_arrays(x, [True, False, True, True]).classes == ["0", "1"]
    assert not from_arrays(x, [0.0, 1.0, 0.0, 2.5]).classes


@pytest.mark.parametrize(
    ("x", "y", "options", "cause"),
    [
        (np.zeros((4, 2)), np.zeros(3), {}, r"\(4, 2\) and y \(3,\)"),
        ([[0.0], [np.nan]], [0, 1], {}, "x holds NaN.*example 1"),
        ([[0.0], [1.0]], [0, np.inf], {}, "y holds NaN"),
        (["a", "b"], [0, 1], {}, "x must be an array of numbers"),
        ([0.0, 1.0], [0, 1], {"test": 1.5}, "from 0 to below 1"),
        ([0.0, 1.0], [0, 2], {"classes": ["a", "b"]}, "label 2"),
        ([0.0, 1.0], [0, 1], {"test": ([[0.0, 1.0]], [0])}, "the test part has shapes"),
    ],
)
def test_bad_arrays_are_refused(x, y, options, cause):
    with pytest.raises(ValueError, match=cause):
        from_arrays(x, y, **options)


@pytest.mark.parametrize(
    ("count", "size", "lengths"), [(10, 4, [4, 4, 2]), (9, 4, [4, 5]), (3, 1, [1, 1, 1]), (1, 8, [1])]
)
def test_batches_cover_each_example_once_and_leave_none_alone(count, size, lengths, rng):
    indices = batches(count, size, rng)
    assert list(map(len, indices)) == lengths and sorted(np.concatenate(indices)) == list(range(count))


def test_augmentation_gives_exactly_the_shifts_and_mirror_images(rng):
    image = rng.random((2, 5, 6))
    padded = np.pad(image, [(0, 0), (1, 1), (1, 1)], "edge")
    allowed = {
        padded[:, i : i + 5, j : j + 6][..., ::way].tobytes()
        for i in range(3)
        for j in range(3)
        for way in (1, -1)
    }
    assert {out.tobytes() for out in augment(np.stack([image] * 400), rng, flip=True, crop=1)} == allowed


def test_minmax_and_standardize_use_the_fitted_numbers_on_other_data(rng):
    images = rng.integers(50, 151, (30, 2, 4, 4), np.uint8)
    minmax = Preprocessor.fit("minmax", images)
    assert (minmax(images).min(), minmax(images).max(), minmax(images * 0).max()) == (-1, 1, -2)
    standard = Preprocessor.fit("standardize", images)(images)
    np.testing.assert_allclose(
        [standard.mean((0, 2, 3)), standard.std((0, 2, 3))], [[0, 0], [1, 1]], atol=1e-5
    )


def test_gcn_and_zca_follow_their_formulas():
    images = TRAIN.images[:, :, 10:15, 10:15] + np.arange(25, dtype=np.uint8).reshape(5, 5)
    x = images.reshape(40, -1) - images.mean((1, 2, 3))[:, None]
    x = 55 * x / np.linalg.norm(x, axis=1, keepdims=True)
    vectors, values, _ = np.linalg.svd(np.cov(x[:30].T, bias=True))
    expected = (x - x[:30].mean(0)) @ vectors @ np.diag((values + 0.1) ** -0.5) @ vectors.T
    np.testing.assert_allclose(
        Preprocessor.fit("gcn-zca", images[:30])(images).reshape(40, -1), expected, atol=2e-3
    )


@pytest.mark.parametrize("method", ["minmax", "standardize", "gcn-zca"])
def test_blank_images_stay_finite(method):
    blank = np.full((3, 1, 4, 4), 7, np.uint8)
    assert not Preprocessor.fit(method, blank)(blank).any()
