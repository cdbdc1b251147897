"""The rest of the course: trees, forests, LDA, clustering, bump hunting and association rules.

The names load on first use, so that one method does not pay for the imports of another.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from karush.classic.bumps.prim import PRIM
    from karush.classic.clusters.kmeans import KMeans
    from karush.classic.clusters.kmedoids import KMedoids
    from karush.classic.lda import LDA
    from karush.classic.rules.mining import apriori
    from karush.classic.trees.forest import RandomForest
    from karush.classic.trees.tree import DecisionTree

__all__ = ["LDA", "PRIM", "DecisionTree", "KMeans", "KMedoids", "RandomForest", "apriori"]

_MODULES = {
    "DecisionTree": "trees.tree",
    "KMeans": "clusters.kmeans",
    "KMedoids": "clusters.kmedoids",
    "LDA": "lda",
    "PRIM": "bumps.prim",
    "RandomForest": "trees.forest",
    "apriori": "rules.mining",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'karush.classic' has no attribute {name!r}")
    return getattr(import_module(f"karush.classic.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
