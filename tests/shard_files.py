"""A small table, written both as one Parquet file and as shards."""

from itertools import pairwise

import numpy as np
import pandas as pd


def table(n=90):
    rng = np.random.default_rng(3)
    a, b = rng.normal(size=(2, n))
    score = a - b + rng.normal(size=n)
    return pd.DataFrame(
        {
            "name": [f"r{row}" for row in range(n)],
            "a": a,
            "b": 5 + 10 * b,
            "dose": rng.choice([2, 10, 30], n),
            "site": [*rng.choice(["north", "south"], n - 10), *["east"] * 10],
            "w": rng.integers(0, 4, n),
            "kind": np.array(["low", "mid", "top"])[np.digitize(score, [-0.7, 0.7])],
            "y": (score > 0).astype(int),
        }
    )


def written(folder, frame, cuts=(25, 25, 70), **writing):
    """The pattern for the shards, and the file of them all. The alphabet would put part-10 too early."""
    (folder / "data").mkdir()
    for number, (start, end) in enumerate(pairwise([0, *cuts, len(frame)]), 8):
        frame.iloc[start:end].to_parquet(folder / "data" / f"part-{number}.parquet", index=False, **writing)
    frame.to_parquet(folder / "whole.parquet", index=False)
    return folder / "data" / "*.parquet", folder / "whole.parquet"
