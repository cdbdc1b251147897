"""KMeans against scikit-learn, and KMedoids against the kmedoids package."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import kmedoids
from datasets import load
from races import Result, race
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import load_iris, make_blobs

from karush.classic import KMeans, KMedoids

TARGETS = {"k-means / scikit-learn": (0.67, 0.67), "k-medoids / kmedoids": (0.67, 0.67)}  # 1.5 times the time


def _versus(work: str, case: str, ours: Any, peer: Any, X: Any) -> Result:
    (seconds, _), (peer_seconds, _) = race(partial(ours.fit, X), partial(peer.fit, X))
    return Result(work, case, seconds, None, peer_seconds, peer.inertia_ / ours.inertia_ - 1, True)


def clusters(folder: Path) -> Iterator[Result]:
    means, medoids = TARGETS
    iris, magic = load_iris().data, load(folder, "magic", dense=True)[0]
    blobs = make_blobs(200_000, 20, centers=30, cluster_std=4, random_state=0)[0]
    sets = [
        ("iris", iris, 5),
        ("letter", load(folder, "letter", dense=True)[0], 26),
        ("magic", magic, 8),
        ("blobs", blobs, 8),
    ]
    for name, X, k in sets:
        for restarts in ("auto", 4):
            pair = (kind(k, n_init=restarts, random_state=0) for kind in (KMeans, cluster.KMeans))
            yield _versus(means, f"{name}, k={k}, n_init={restarts}", *pair, X)
    for name, X, k in [("iris", iris, 3), ("magic", magic[::6], 10)]:
        D = cdist(X, X)
        for method, like, init in [("pam", "fastpam1", "build"), ("eager", "fasterpam", "random")]:
            ours = KMedoids(k, metric="precomputed", method=method, init=init, random_state=0)
            peer = kmedoids.KMedoids(k, method=like, init=init, random_state=0)
            yield _versus(medoids, f"{name}, {len(X):,} rows, {like}", ours, peer, D)
