"""Guyon's generator of two-class problems, as the KAF paper uses it."""

import numpy as np

from minigrad.data.dataset import Dataset, Split
from minigrad.guards.arguments import UsageError, check_counts


def guyon(
    train: int = 1000,
    test: int = 1000,
    *,
    informative: int = 4,
    noise: int = 2,
    clusters: int = 2,
    separation: float = 1.0,
    seed: int = 0,
) -> Dataset:
    """Two classes of `clusters` Gaussians each, on corners of the cube ±`separation`, plus `noise` features.

    Each cluster has a random covariance of its own. A seed fixes the problem and its test part whatever
    `train` is, and a smaller training part is the start of a larger one.
    """
    check_counts("guyon", train=train, test=test, informative=informative, clusters=clusters)
    if noise < 0 or not 2 * clusters <= 2**informative <= 2**62:
        raise UsageError(
            f"guyon: needs noise >= 0 and a corner for each of the {2 * clusters} clusters, in up to 62 "
            f"dimensions, not noise={noise} and informative={informative}"
        )
    problem, for_train, for_test = np.random.default_rng(seed).spawn(3)
    corners = problem.choice(2**informative, 2 * clusters, replace=False)
    centres = separation * (2 * (corners[:, None] >> np.arange(informative) & 1) - 1)
    mixing = problem.uniform(-1, 1, (2 * clusters, informative, informative))

    def draw(rng: np.random.Generator, count: int) -> Split:
        for_clusters, for_points = rng.spawn(2)
        cluster = (for_clusters.random(count) * 2 * clusters).astype(np.int64)
        x = for_points.normal(size=(count, informative + noise))
        x[:, :informative] = centres[cluster] + np.einsum("ni,nij->nj", x[:, :informative], mixing[cluster])
        return Split(x.astype(np.float32), cluster % 2)

    return Dataset(draw(for_train, train), draw(for_test, test), ["0", "1"], "guyon")
