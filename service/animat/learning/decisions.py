"""From local Q-values to an action. Definitions are those of Mäkeläinen, Torén and Strannegård (2018).

A learner supplies the deciding concepts. One that is listed twice has twice the weight.
"""

from typing import Any

import numpy as np

from animat.learning.kernels import Array, draw, inner, kernel


@kernel
def global_q(q: Array, deciding: Array, out: Array) -> None:
    """Definition 6: out[need, action] is the mean of q[concept, need, action], or 0 without concepts."""
    for need in range(q.shape[1]):
        for action in range(q.shape[2]):
            total = 0.0
            for concept in deciding:
                total += q[concept, need, action]
            out[need, action] = total / max(1, len(deciding))


@kernel
def best_value(values: Array, allowed: Array) -> float:
    """The maximum in Definition 7, over the allowed actions only."""
    best = -np.inf
    for action in range(len(values)):
        if allowed[action]:
            best = max(best, values[action])
    return best


@inner
def goodness(level: Any, value: Any, omega: float) -> Any:
    """Definition 16: G = level + omega * global Q."""
    return level + omega * value


@kernel
def utility(values: Array, levels: Array, omega: float, action: int) -> float:
    """Definition 17: the goodness of the need that the action leaves worst off."""
    worst = np.inf
    for need in range(len(levels)):
        worst = min(worst, goodness(levels[need], values[need, action], omega))
    return worst


def utilities(values: Array, levels: Array, omega: float) -> Array:
    return np.array([utility(values, levels, omega, action) for action in range(values.shape[1])])


@kernel
def choose(
    values: Array, levels: Array, omega: float, allowed: Array, exploration: float, random: Array
) -> int:
    """Definition 18: a random allowed action with probability `exploration`, else one of highest utility."""
    exploring = draw(random) < exploration
    chosen, best, ties = -1, -np.inf, 0
    for action in range(len(allowed)):
        if not allowed[action]:
            continue
        score = 0.0 if exploring else utility(values, levels, omega, action)
        if score > best or ties == 0:
            chosen, best, ties = action, score, 1
        elif score == best:
            ties += 1
            if draw(random) * ties < 1:
                chosen = action
    return chosen


@kernel
def is_best(values: Array, levels: Array, omega: float, allowed: Array, action: int) -> bool:
    """Whether no allowed action has a higher utility. If one has, taking this one is exploration."""
    own = utility(values, levels, omega, action)
    for other in range(len(allowed)):  # noqa: SIM110 (numba has no generator expressions)
        if allowed[other] and utility(values, levels, omega, other) > own:
            return False
    return True
