"""The one-way clusterings that the papers compare co-clustering with."""

import numpy as np
from scipy.cluster.vq import kmeans, vq

STARTS = 20


def k_means(points: np.ndarray, count: int, seed: int = 0) -> np.ndarray:
    """Euclidean k-means, the best of several starts."""
    centres, _ = kmeans(points, min(count, len(points)), STARTS, seed=seed)
    return np.unique(vq(points, centres)[0], return_inverse=True)[1]


def means(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.array([points[labels == label].mean(axis=0) for label in range(labels.max() + 1)])


def bic(points: np.ndarray, labels: np.ndarray) -> float:
    """For spherical Gaussians that share one variance."""
    (size, width), sizes = points.shape, np.bincount(labels)
    if size <= len(sizes):
        return -np.inf
    freedom = width * (size - len(sizes))
    variance = max(((points - means(points, labels)[labels]) ** 2).sum() / freedom, 1e-12)
    likelihood = sizes @ np.log(sizes / size) - size * width / 2 * np.log(2 * np.pi * variance) - freedom / 2
    return likelihood - len(sizes) * (width + 1) / 2 * np.log(size)


def x_means(points: np.ndarray, most: int = 10, seed: int = 0) -> np.ndarray:
    """Pelleg and Moore's X-means (2000): split clusters in two up to `most`, and keep the model with the best BIC.

    Each round makes the one split that does most for its own cluster's BIC, then runs k-means on all points.
    """
    models = [np.zeros(len(points), int)]
    for _ in range(most - 1):
        labels = models[-1]
        centres, splits = means(points, labels), []
        for label in np.flatnonzero(np.bincount(labels) > 2):
            members = points[labels == label]
            halves = k_means(members, 2, seed)
            if halves.any():
                gain = bic(members, halves) - bic(members, np.zeros_like(halves))
                splits.append((gain, np.vstack([np.delete(centres, label, axis=0), means(members, halves)])))
        if not splits:
            break
        centres, _ = kmeans(points, max(splits, key=lambda split: split[0])[1])
        models.append(np.unique(vq(points, centres)[0], return_inverse=True)[1])
    return max(models, key=lambda labels: bic(points, labels))
