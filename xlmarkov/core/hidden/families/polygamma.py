"""The digamma and trigamma functions, for kernels."""

import math

from xlmarkov.core.backend.compiling import kernel

_BERNOULLI = (7 / 6, -691 / 2730, 5 / 66, -1 / 30, 1 / 42, -1 / 30, 1 / 6)  # B14 down to B2.


@kernel
def polygammas(x: float) -> tuple[float, float]:
    """Both at x > 0: by recurrence up to 10, then by the asymptotic series."""
    digamma = trigamma = 0.0
    while 0 < x < 10:
        digamma, trigamma, x = digamma - 1 / x, trigamma + 1 / (x * x), x + 1
    square, first, second, order = 1 / (x * x), 0.0, 0.0, 14
    for number in _BERNOULLI:
        first, second = (first + number / order) * square, (second + number) * square
        order -= 2
    return digamma + math.log(x) - 0.5 / x - first, trigamma + (1 + 0.5 / x + second) / x
