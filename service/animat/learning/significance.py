"""The statistical tests that learners share."""

import numpy as np

from animat.learning.kernels import lean
from animat.learning.tuning import Tuning


@lean
def chance_after(steps: int, tuning: Tuning) -> float:
    """That of any false find. It falls with the steps, since real effects become ever plainer."""
    return tuning.chance * tuning.enough / max(tuning.enough, steps)


@lean
def g_statistic(both: float, first: float, second: float, total: float) -> float:
    """The likelihood-ratio test of a 2x2 table, from its margins and one cell. Chi-squared if independent."""
    statistic = 0.0
    for seen, rows, columns in (
        (both, first, second),
        (first - both, first, total - second),
        (second - both, total - first, second),
        (total - first - second + both, total - first, total - second),
    ):
        if seen > 0:
            statistic += 2 * seen * np.log(seen * total / (rows * columns))
    return statistic


@lean
def chi_squared_bound(freedom: float, chance: float) -> float:
    """A value that chi-squared exceeds with about this chance (Wilson and Hilferty, 1931)."""
    tail = -2 * np.log(chance)
    normal = np.sqrt(tail - np.log(2 * np.pi * tail))
    return float(freedom * (1 - 2 / (9 * freedom) + normal * np.sqrt(2 / (9 * freedom))) ** 3)
