"""Times xlmarkov beside its peers, after checking that the answers agree.

Usage: python benchmarks/peers.py [WORD], where WORD picks the contests whose name holds it.
"""

import sys
import tracemalloc

import numpy as np
from contests import CONTESTS
from timing import best_time


def peak_megabytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main(word=""):
    print("| Work | xlmarkov | Peak memory | Fastest peer | Ratio | Goal |")
    print("|---" * 6 + "|")
    for name, goal, prepare in CONTESTS:
        if word in name:
            ours, peers, tolerance = prepare()
            answer, seconds = best_time(ours)
            rivals = {}
            for peer, call in peers.items():
                theirs, rivals[peer] = best_time(call)
                np.testing.assert_allclose(answer, theirs, tolerance, tolerance, err_msg=peer)
            peer = min(rivals, key=rivals.get)
            print(
                f"| {name} | {1000 * seconds:.1f} ms | {peak_megabytes(ours):.0f} MB "
                f"| {peer}, {1000 * rivals[peer]:.0f} ms | {rivals[peer] / seconds:.1f}x "
                f"| {goal}x |",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
