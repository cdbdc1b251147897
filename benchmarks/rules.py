"""`apriori` against mlxtend's, from the same boolean frame to a frame of item sets.

Only in the larger cases does ours also derive the rules, which mlxtend leaves to another call.
"""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from mlxtend import frequent_patterns
from races import Result, race

from karush.classic import apriori
from karush.classic.rules.inputs import as_baskets

COUNTS = {
    "chess.dat": (2877, 2557),
    "mushroom.dat": (4062, 3250, 2438),
    "groceries.csv": (99, 60),
    "retail.dat.gz": (882,),
}
TARGETS = {"apriori / mlxtend": (5, 5)}


def _case(name: str, frame: pd.DataFrame, count: int) -> Result:
    support = count / len(frame)
    (seconds, ours), (peer_seconds, theirs) = race(
        lambda: apriori(frame, support).itemsets,
        lambda: frequent_patterns.apriori(frame, support, use_colnames=True),
    )
    same = set(ours["itemsets"]) == set(theirs["itemsets"])
    return Result("apriori / mlxtend", f"{name} at {count}", seconds, None, peer_seconds, None, same)


def rules(folder: Path) -> Iterator[Result]:
    for name, counts in COUNTS.items():
        baskets = as_baskets(folder / "baskets" / name, "baskets")
        matrix = baskets.matrix.toarray() if hasattr(baskets.matrix, "toarray") else baskets.matrix
        frame = pd.DataFrame(matrix.T, columns=baskets.items, copy=False)
        yield from (_case(name, frame, count) for count in counts)
