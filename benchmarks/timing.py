"""How the benchmarks time a call."""

import time
from typing import NamedTuple


class Timed(NamedTuple):
    """What a call returns if it times itself, as one in another process must."""

    result: object
    seconds: float


def best_time(call):
    """The result and the fastest of a few warm runs."""
    start = time.perf_counter()
    result = call()
    if isinstance(result, Timed):
        return result
    times = [time.perf_counter() - start]
    while len(times) < 2 or (len(times) < 10 and sum(times[1:]) < 1):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return result, min(times)
