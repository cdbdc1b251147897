"""Solve generated problems with the hand-written solver, and let Clarabel object to the verdicts.

python benchmarks/stress.py [--count 3000] [--first 0] [--alone]
"""

import argparse
import sys
import time
from collections import Counter

from generated import generate, objection

import karush


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=3000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--alone", action="store_true", help="count the statuses without asking Clarabel")
    options = parser.parse_args()

    statuses, wrong, slowest = Counter(), 0, (0.0, 0)
    for seed in range(options.first, options.first + options.count):
        case, started = generate(seed), time.perf_counter()
        solution = karush.solve(case.model(), solver="native", time_limit=20)
        slowest = max(slowest, (time.perf_counter() - started, seed))
        statuses[str(solution.status)] += 1
        if solution.status == "uncertified":
            print(f"uncertified  {case}: {solution.attempts[-1].message}")
        elif not options.alone and (reason := objection(case, solution)):
            wrong += 1
            print(f"WRONG        {case}: {solution.status}, but {reason}")
    certified = 1 - statuses["uncertified"] / options.count
    print(f"{dict(statuses)}; slowest {slowest[0]:.1f} s (seed {slowest[1]})")
    print(f"{certified:.2%} certified" + ("" if options.alone else f", {wrong} wrong"))
    return int(wrong > 0 or certified < 0.99)


if __name__ == "__main__":
    sys.exit(main())
