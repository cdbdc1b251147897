"""Solve generated problems with the hand-written solver, and let Clarabel object to the verdicts.

python benchmarks/stress.py [--count 3000] [--first 0] [--alone]
"""

import argparse
import sys
from collections import Counter

from generated import generate, objection

import karush


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=3000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--alone", action="store_true", help="count the statuses without asking Clarabel")
    options = parser.parse_args()

    counts: dict[str, Counter[str]] = {"all": Counter(), "linear": Counter()}
    for seed in range(options.first, options.first + options.count):
        case = generate(seed)
        solution = karush.solve(case.model(), solver="native", time_limit=20)
        family = "RBF kernel" if case.gamma else "linear" if case.intercept else "linear, no intercept"
        outcome = "uncertified" if solution.status == "uncertified" else "certified"
        if outcome == "uncertified":
            rounding = solution.certificate["rounding"].residual
            print(f"uncertified  {case}: {solution.attempts[-1].message}, rounding {rounding:.0e}")
        elif not options.alone and (reason := objection(case, solution)):
            outcome = "wrong"
            print(f"WRONG        {case}: {solution.status}, but {reason}")
        for key in ("all", family):
            counts.setdefault(key, Counter())[outcome] += 1

    print("\n| Problems | Count | Certified | Uncertified | Wrong |\n|---|--:|--:|--:|--:|")
    for family, count in sorted(counts.items()):
        share, wrong = (
            count["certified"] / max(count.total(), 1),
            "not asked" if options.alone else count["wrong"],
        )
        print(f"| {family} | {count.total():,} | {share:.1%} | {count['uncertified']} | {wrong} |")
    return int(counts["all"]["wrong"] > 0 or counts["linear"]["certified"] < 0.99 * counts["linear"].total())


if __name__ == "__main__":
    sys.exit(main())
