"""Growing one tree on the current targets, and pruning it back to the splits that earn their place.

A split's gain is the squared error that it removes around the per-action means. Its price is what a
useless split would gain by chance, which is proportional to the noise. Noise is measured between steps of
the same cell where there are such steps, so a deterministic world is split as finely as it needs.
"""

from typing import Any, NamedTuple

import numpy as np

from animat.learning.forest.trees import LEAF, Trees
from animat.learning.kernels import Array, draw, has_bit, inner, lean, lowest_bit

MAX_NODES = 4095
MAX_GROWN = 8 * MAX_NODES  # before pruning
NOISE_PRIOR = 2.0  # rows' worth of belief that all of a node's variance is noise
PRICE_PER_ROW = 0.01  # of the noise: keeps out effects that are real but too small to matter
COST_PER_NODE = 0.01  # of the targets' variance: of two trees that fit, the smaller is better


class Cells(NamedTuple):
    features: Array  # int64[cell, word]: a bit set over the candidates, which are numbered from 0
    action: Array  # int16[cell]
    rows: Array  # float64[cell]
    sums: Array  # float64[cell, need] of targets, with endings as a last need
    spread: Array  # float64[cell]: the targets' squared error around the cell's own mean, over all needs


class Grown(NamedTuple):
    tree: Trees
    noises: Array  # float64[node]: the variance of its targets that no split would explain
    cost: float  # the squared error that a finer tree could still remove, and the price of its splits


@lean
def squared_mean(sums: Array) -> float:
    """The sum of squares that the per-action means explain. sums is [action, (rows, need...)]."""
    explained = 0.0
    for action in range(len(sums)):
        if sums[action, 0] > 0:
            for need in range(1, sums.shape[1]):
                explained += sums[action, need] ** 2 / sums[action, 0]
    return explained


@inner
def best_split(
    cells: Cells, members: Array, total: Array, on: Array, promise: Array, jitter: float, random: Array
) -> tuple[int, float, int, int]:
    """Returns the feature, its gain, how many actions it compares, and how many features could split.

    `on` is scratch space, indexed [feature, action, (rows, need...)]; it is left all zero.
    """
    varying: Any = np.zeros(cells.features.shape[1], np.int64)
    first = cells.features[members[0]]
    for cell in members:
        action = cells.action[cell]
        for word in range(len(varying)):
            # Counting differences from the first cell, not ones, skips every feature that is constant here.
            bits = cells.features[cell, word] ^ first[word]
            varying[word] |= bits
            while bits:
                feature = 64 * word + lowest_bit(bits)
                bits &= bits - 1
                on[feature, action, 0] += cells.rows[cell]
                for need in range(cells.sums.shape[1]):
                    on[feature, action, 1 + need] += cells.sums[cell, need]

    best, best_score, best_gain, best_compared, candidates = LEAF, 0.0, 0.0, 0, 0
    for word, bits in enumerate(varying):
        while bits:
            feature = 64 * word + lowest_bit(bits)
            bits &= bits - 1
            gain, compared, rows_on, rows = 0.0, 0, 0.0, 0.0
            for action in range(len(total)):
                here, everywhere = on[feature, action, 0], total[action, 0]
                rows_on, rows = rows_on + here, rows + everywhere
                if 0 < here < everywhere:
                    compared += 1
                    for need in range(1, total.shape[1]):
                        excess = on[feature, action, need] - total[action, need] * here / everywhere
                        gain += excess**2 * everywhere / (here * (everywhere - here))
                for need in range(total.shape[1]):
                    on[feature, action, need] = 0
            candidates += 1
            balance = 4 * rows_on * (rows - rows_on) / rows**2
            score = (gain + promise[feature] * balance) * (1 - jitter * draw(random))
            if compared and score > best_score * (1 + 1e-9):
                best, best_score, best_gain, best_compared = feature, score, gain, compared
    return best, best_gain, best_compared, candidates


@lean
def partition(features: Array, members: Array, feature: int) -> int:
    """Moves the members without the feature to the front, and returns how many they are."""
    without = 0
    for place, cell in enumerate(members):
        if not has_bit(features[cell], feature):
            members[place], members[without] = members[without], cell
            without += 1
    return without


@inner
def grow(cells: Cells, actions: int, foresight: Array, jitter: float, random: Array) -> Grown:
    """Each gain is lowered at random by up to `jitter`, so that trees differ. `foresight` favours, by
    candidate, splits that mattered in earlier trees, though they may gain nothing by themselves.
    """
    needs, most = cells.sums.shape[1], min(MAX_GROWN, 2 * len(cells.rows))
    members = np.arange(len(cells.rows))
    start, end = np.zeros(most, np.int64), np.full(most, len(members))
    feature, child = np.full(most, LEAF), np.zeros(most, np.int64)
    gain, price, misfit, noises = np.zeros(most), np.zeros(most), np.zeros(most), np.zeros(most)
    total, on = np.zeros((actions, 1 + needs)), np.zeros((len(foresight), actions, 1 + needs))
    promise, negligible = np.empty(len(foresight)), 0.0

    node, nodes = -1, 1
    while node + 1 < nodes:
        node += 1
        own = members[start[node] : end[node]]
        total[:] = 0
        rows, spread, finest = 0.0, 0.0, 0.0
        for cell in own:
            total[cells.action[cell], 0] += cells.rows[cell]
            rows, spread = rows + cells.rows[cell], spread + cells.spread[cell]
            for need in range(needs):
                total[cells.action[cell], 1 + need] += cells.sums[cell, need]
                finest += cells.sums[cell, need] ** 2 / cells.rows[cell]
        tried = 0
        for action in range(actions):
            tried += total[action, 0] > 0
        misfit[node] = max(0.0, finest - squared_mean(total))
        variance = (misfit[node] + spread) / max(1, rows - tried)
        noise = (spread + NOISE_PRIOR * variance) / (rows - len(own) + NOISE_PRIOR)
        if node == 0:
            negligible = 1e-7 * variance + 1e-13 * finest
        noises[node] = ((rows - tried) * noise + noises[node]) / (rows - tried + (node > 0) + 1e-9)
        # With several needs the noise is all of theirs, an effect is on one, and others' actions hide it.
        least_price = noise * (1 + PRICE_PER_ROW / max(1, needs - 1) ** 2 * rows) + negligible
        if len(own) == tried or misfit[node] <= 2 * least_price or nodes + 2 > most:
            continue

        for candidate in range(len(promise)):
            promise[candidate] = foresight[candidate] * misfit[node]
        best, gain[node], compared, candidates = best_split(cells, own, total, on, promise, jitter, random)
        if best == LEAF:
            continue
        price[node] = least_price + noise * (compared - 1 + np.log(1 + candidates))
        feature[node], child[node] = best, nodes
        start[nodes], end[nodes + 1] = start[node], end[node]
        end[nodes] = start[nodes + 1] = start[node] + partition(cells.features, own, best)
        noises[nodes] = noises[nodes + 1] = noise  # worth one row to each child
        nodes += 2
    tree, kept_noises, cost = prune(feature[:nodes], child, gain, price, misfit, noises)
    variance = (misfit[0] + cells.spread.sum()) / cells.rows.sum()
    return Grown(tree, kept_noises, cost + COST_PER_NODE * variance * len(tree.feature))


@inner
def prune(feature: Array, child: Array, gain: Array, price: Array, misfit: Array, noises: Array) -> Grown:
    """Keeps a split if it and the splits kept below it gain more than their price.

    So a split that gains nothing by itself, as in an exclusive or, stays if it makes later ones possible.
    """
    profit, size, scale = np.zeros(len(feature)), np.ones(len(feature), np.int64), 1.0
    while True:
        for node in range(len(feature) - 1, -1, -1):
            if feature[node] != LEAF:
                off, on = child[node], child[node] + 1
                profit[node] = max(0.0, gain[node] - scale * price[node] + profit[off] + profit[on])
                size[node] = 1 + (size[off] + size[on] if profit[node] > 0 else 0)
        if size[0] <= MAX_NODES:
            break
        scale *= 1.5

    tree = Trees(np.zeros(1, np.int64), np.full(size[0], LEAF), np.zeros(size[0], np.int64))
    source, kept_noises, nodes, left = np.zeros(size[0], np.int64), np.zeros(size[0]), 1, 0.0
    for node in range(size[0]):
        old = source[node]
        kept_noises[node] = noises[old]
        if profit[old] > 0:
            tree.feature[node], tree.child[node] = feature[old], nodes
            source[nodes], source[nodes + 1] = child[old], child[old] + 1
            nodes, left = nodes + 2, left + price[old]
        else:
            left += misfit[old]
    return Grown(tree, kept_noises, left)
