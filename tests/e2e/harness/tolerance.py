"""How far a sampled figure may be from the truth.

Timer samples spread less than independent ones would, so these bounds are on the safe side.
"""

import math

SIGMAS = 4.5  # Independent samples would exceed this once in 150,000 times.


def assert_samples(count, cpu_seconds, rate, slack=0.1):
    """`count` is what `cpu_seconds` give at `rate`. `slack` allows for late and stolen ticks."""
    expected = cpu_seconds * rate
    margin = SIGMAS * math.sqrt(expected) + slack * expected
    assert abs(count - expected) <= margin, f"{count} samples, not {expected:.0f} +- {margin:.0f}"


def assert_share(count, total, share, slack=0.02):
    """`count` out of `total` samples is `share` of them."""
    assert total > 0
    margin = SIGMAS * math.sqrt(share * (1 - share) / total) + slack
    assert abs(count / total - share) <= margin, f"{count}/{total}, not {share} +- {margin:.3f}"


def assert_same_share(count_a, total_a, count_b, total_b, slack=0.01):
    """Two samplers of the same work found the same share."""
    pooled = (count_a + count_b) / (total_a + total_b)
    margin = SIGMAS * math.sqrt(pooled * (1 - pooled) * (1 / total_a + 1 / total_b)) + slack
    assert abs(count_a / total_a - count_b / total_b) <= margin
