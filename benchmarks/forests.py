"""RandomForest against scikit-learn's, with as many trees and both on all cores."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from datasets import load
from races import Result, race
from sklearn.ensemble import RandomForestClassifier

from karush.classic import RandomForest

TARGETS = {"forest / scikit-learn": (1, 1), "forest prediction / scikit-learn": (1, 1)}
_ONE_POINT = 0.01


def _split(folder: Path, name: str) -> tuple[Any, Any, Any, Any]:
    """X and y to train on, then to test on."""
    if name == "letter":
        return *load(folder, name), *load(folder, "letter, test rows")
    if name == "spam":
        table = pd.read_csv(folder / "tables" / "spam.csv")
        test, y = table.pop("test").to_numpy() == 1, table.pop("spam").to_numpy()
        X = table.to_numpy(float)
    else:
        X, y = load(folder, name)
        test = np.arange(len(y)) % 3 == 0
    return X[~test], y[~test], X[test], y[test]


def forests(folder: Path) -> Iterator[Result]:
    """Our time includes the out-of-bag error, and the peer's does not. A case holds if it is as accurate."""
    for name in ("spam", "magic", "letter"):
        X, y, test, truth = _split(folder, name)
        both = RandomForest(random_state=0), RandomForestClassifier(n_jobs=-1, random_state=0)
        fits = race(*(partial(forest.fit, X, y) for forest in both))
        votes = race(*(partial(forest.predict, test) for forest in both))
        ours, peers = (float(np.mean(predicted == truth)) for _, predicted in votes)
        case, close = f"{name}, {ours:.1%} right against {peers:.1%}", ours >= peers - _ONE_POINT
        for work, ((seconds, _), (peer_seconds, _)) in zip(TARGETS, (fits, votes), strict=True):
            yield Result(work, case, seconds, None, peer_seconds, None, close)
