"""Takes every test and interval across small, large, sparse and boundary cases.

python -m benchmarks.calibration [TEXT] [--seed N]: the cases whose formula or setting holds TEXT.
"Others" is the worst of a test's further p-values, among the trials that showed it.
"""

import argparse
import sys

from benchmarks.calibration import CASES
from benchmarks.calibration.cases import score

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("text", nargs="?", default="")
parser.add_argument("--seed", type=int, default=0)
options = parser.parse_args()

failures = 0
for kind, measure in (("size", "Rejects"), ("coverage", "Covers")):
    print(f"\n| Formula | Case | {measure} | Answered |\n|---|---|---|---|")
    for case in CASES:
        if case.kind == kind and options.text in f"{case.formula} {case.setting}":
            found = score(case, seed=options.seed)
            failures += not found.holds
            rate = f"{found.rate:.1%}{'' if found.holds else ' (fails)'}"
            if found.others:
                worst = max(found.others, key=lambda other: other.rate - 2 * other.error)
                rate += f"; others {worst.rate:.1%} of {worst.answered:,}"
            answered = f"{found.answered:,} of {found.trials:,}"
            print(f"| `{case.formula}` | {case.setting} | {rate} | {answered} |", flush=True)
sys.exit(failures > 0)
