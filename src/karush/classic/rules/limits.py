"""How much one search may find and do. Each limit is checked before the work or the memory is spent."""

from dataclasses import dataclass, field

# As frozensets in a DataFrame, these take about 1.5 GB.
MAX_ITEMSETS = 2_000_000
# A rule shares the frozensets of its two sides, and takes 100 bytes of its own.
MAX_RULES = 10_000_000
# Joined and pruned in a few seconds.
MAX_CANDIDATES = 50_000_000
# Words of 64 baskets that are intersected: about ten seconds.
MAX_STEPS = 10_000_000_000
# A bit for each frequent item and basket: 16,000 items in a million baskets.
MAX_BITSET_BYTES = 2_000_000_000
# Item sets and rules as Python dictionaries take about 600 bytes each, and as many again as JSON.
MAX_LISTED = 1_000_000

_LIMITS = {
    "item sets": MAX_ITEMSETS,
    "rules": MAX_RULES,
    "candidates": MAX_CANDIDATES,
    "steps of counting": MAX_STEPS,
}


class ExplosionError(Exception):
    """A limit would be passed. It never reaches the user, who gets advice instead."""


@dataclass
class Allowance:
    """What one search has used, of a `share` of each limit."""

    share: float = 1.0
    used: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_LIMITS, 0))

    def spend(self, what: str, amount: int) -> None:
        self.used[what] += int(amount)
        if self.used[what] > self.share * _LIMITS[what]:
            raise ExplosionError(f"{_LIMITS[what]:,} {what}")
