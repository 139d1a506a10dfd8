"""Times xlmarkov beside its peers on inputs drawn from a seed, and checks that the answers agree.

Usage: python benchmarks/peers.py SEED [WORD], where WORD picks the work whose name holds it.

A contest prepares our call, the peers' calls, and a tolerance, one for each peer, or a test of two
answers.
"""

import sys
import tracemalloc
from collections import defaultdict

import contests
import hidden_contests
import numpy as np
from timing import best_time


def peak_megabytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def agree(ours, theirs, tolerance):
    if callable(tolerance):
        return tolerance(ours, theirs)
    return np.allclose(ours, theirs, tolerance, tolerance)


def compete(ours, peers, tolerance):
    """The ratio to the fastest peer, the peers that disagree, and the times in words."""
    answer, seconds = best_time(ours)
    rivals = {peer: best_time(call) for peer, call in peers.items()}
    allowed = tolerance if isinstance(tolerance, dict) else dict.fromkeys(peers, tolerance)
    differing = [peer for peer in peers if not agree(answer, rivals[peer][0], allowed[peer])]
    theirs, peer = min((time, peer) for peer, (_, time) in rivals.items())
    times = f"{1000 * seconds:.1f} ms, {peak_megabytes(ours):.0f} MB; {peer} {1000 * theirs:.0f} ms"
    return theirs / seconds, differing, times


def main(seed, word=""):
    ratios, disagreements = defaultdict(list), 0
    for number, module in enumerate((hidden_contests, contests)):
        for work, case, goal, prepare in module.contests(
            np.random.default_rng([int(seed), number])
        ):
            if word in work:
                ratio, differing, times = compete(*prepare())
                ratios[work, goal].append((ratio, case))
                disagreements += len(differing)
                warnings = (f"DISAGREES WITH {peer}" for peer in differing)
                print(f"{ratio:5.1f}x {work}: {case}: {times}", *warnings, flush=True)
    print("\n| Work | Median | Worst | Worst case | Goal |\n" + "|---" * 5 + "|")
    for (work, goal), found in ratios.items():
        median, (worst, case) = np.median([ratio for ratio, _ in found]), min(found)
        print(f"| {work} | {median:.1f}x | {worst:.1f}x | {case} | {goal}x |")
    return f"{disagreements} answer(s) disagree." if disagreements else None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
