"""Growing one tree on the current targets, and pruning it back to the splits that earn their place.

A split's gain is the squared error that it removes around the per-action means, and from the actions that a teacher
took. Its price is what a useless split would gain by chance, which is proportional to the noise. Noise is measured
between steps of the same cell where there are such steps, so a deterministic world is split as finely as it needs.
"""

from typing import Any, NamedTuple

import numpy as np

from animat.learning.forest.trees import LEAF, Trees
from animat.learning.kernels import Array, draw, has_bit, inner, lean, lowest_bit
from animat.learning.tuning import Tuning

MAX_NODES = 4095
MAX_GROWN = 8 * MAX_NODES  # before pruning
NEGLIGIBLE = 1e-7  # of the targets' variance
ROWS, TAUGHT, SUMS = range(3)  # the columns of totals by action; there is a sum per need


class Cells(NamedTuple):
    features: Array  # int64[cell, word]: a bit set over the candidates, which are numbered from 0
    action: Array  # int16[cell]
    rows: Array  # float64[cell]
    sums: Array  # float64[cell, need] of targets, whose variance is about 1. Endings count as a need
    spread: Array  # float64[cell]: the targets' squared error around the cell's own mean, over all needs
    taught: Array  # float64[cell]: how many of its steps a teacher took
    wavering: float  # the noise of the teacher's actions


class Grown(NamedTuple):
    tree: Trees
    cost: float  # the squared error that a finer tree could still remove, and the price of its splits


class Splits(NamedTuple):
    """A tree before pruning. Each is indexed by node."""

    feature: Array
    child: Array
    gain: Array
    price: Array
    surcharge: Array  # unless it or a split below it changes a choice
    differs: Array  # whether its best action beats its parent's
    misfit: Array  # the squared error that further splits could remove


@lean
def add_cell(cells: Cells, cell: int, totals: Array) -> None:
    totals[ROWS] += cells.rows[cell]
    totals[TAUGHT] += cells.taught[cell]
    for need in range(cells.sums.shape[1]):
        totals[SUMS + need] += cells.sums[cell, need]


@lean
def gain_of(part: Array, total: Array, imitation: float) -> tuple[float, int, float]:
    """The gain of splitting a part off, how many actions that compares, and the part's share of the steps."""
    gain, compared, rows_in, rows, lessons_in, lessons = 0.0, 0, 0.0, 0.0, 0.0, 0.0
    for action in range(len(total)):
        here, everywhere = part[action, ROWS], total[action, ROWS]
        rows_in, rows = rows_in + here, rows + everywhere
        lessons_in, lessons = lessons_in + part[action, TAUGHT], lessons + total[action, TAUGHT]
        if 0 < here < everywhere:
            compared += 1
            for column in range(SUMS, total.shape[1]):
                excess = part[action, column] - total[action, column] * here / everywhere
                gain += excess**2 * everywhere / (here * (everywhere - here))
    for action in range(len(total) if 0 < lessons_in < lessons else 0):
        excess = part[action, TAUGHT] - total[action, TAUGHT] * lessons_in / lessons
        gain += imitation * excess**2 * lessons / (lessons_in * (lessons - lessons_in))
    return gain, compared, rows_in / rows


@inner
def best_split(
    cells: Cells,
    members: Array,
    total: Array,
    parts: Array,
    promise: Array,
    jitter: float,
    random: Array,
    imitation: float,
) -> tuple[int, float, int, int]:
    """Returns the feature, its gain, how many actions it compares, and how many features could split.

    `parts` is scratch space for totals by feature; it is left all zero.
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
                add_cell(cells, cell, parts[64 * word + lowest_bit(bits), action])
                bits &= bits - 1

    best, best_score, best_gain, best_compared, candidates = LEAF, 0.0, 0.0, 0, 0
    for word, bits in enumerate(varying):
        while bits:
            feature = 64 * word + lowest_bit(bits)
            bits &= bits - 1
            gain, compared, share = gain_of(parts[feature], total, imitation)
            for action in range(len(total)):
                for column in range(total.shape[1]):
                    parts[feature, action, column] = 0
            candidates += 1
            score = (gain + promise[feature] * 4 * share * (1 - share)) * (1 - jitter * draw(random))
            if (compared or gain) and score > best_score * (1 + 1e-9):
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


@lean
def measure(cells: Cells, members: Array, total: Array) -> tuple[float, float, float, float, float]:
    """Fills in the totals by action. Returns the steps; the actions tried; the squared error of the cells' means, and
    that within the cells; and the squared error of the teacher's actions.
    """
    for action in range(len(total)):
        for column in range(total.shape[1]):
            total[action, column] = 0
    rows, tried, misfit, spread, lessons, agreeing = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for cell in members:
        add_cell(cells, cell, total[cells.action[cell]])
    for cell in members:
        own, spread = total[cells.action[cell]], spread + cells.spread[cell]
        for need in range(cells.sums.shape[1]):
            misfit += (
                cells.sums[cell, need] - own[SUMS + need] * cells.rows[cell] / own[ROWS]
            ) ** 2 / cells.rows[cell]
    for action in range(len(total)):
        rows, tried = rows + total[action, ROWS], tried + (total[action, ROWS] > 0)
        lessons, agreeing = lessons + total[action, TAUGHT], agreeing + total[action, TAUGHT] ** 2
    return rows, tried, misfit, spread, lessons - agreeing / max(1.0, lessons)


@lean
def choose_anew(total: Array, noise: float, choices: Array) -> bool:
    """Replaces the parent's best action in each need by the node's. Returns whether any leads by more than noise."""
    differs = False
    for need, old in enumerate(choices):
        best, highest = old, -np.inf
        for action in range(len(total)):
            if total[action, ROWS] and total[action, SUMS + need] / total[action, ROWS] > highest:
                best, highest = action, total[action, SUMS + need] / total[action, ROWS]
        lead = highest - total[old, SUMS + need] / max(1.0, total[old, ROWS])
        differs |= total[old, ROWS] == 0 or lead**2 > noise * (1 / total[best, ROWS] + 1 / total[old, ROWS])
        choices[need] = best
    return differs


@inner
def grow(
    cells: Cells,
    actions: int,
    foresight: Array,
    jitter: float,
    dearness: float,
    random: Array,
    tuning: Tuning,
) -> Grown:
    """Each gain is lowered at random by up to `jitter`, so that trees differ. `foresight` favours, by
    candidate, splits that mattered in earlier trees, though they may gain nothing by themselves.
    """
    needs, most = cells.sums.shape[1], min(MAX_GROWN, 2 * len(cells.rows))
    members, choices = np.arange(len(cells.rows)), np.zeros((most, needs), np.int64)
    start, end = np.zeros(most, np.int64), np.full(most, len(members))
    feature, child, differs = np.full(most, LEAF), np.zeros(most, np.int64), np.zeros(most, np.bool_)
    gain, price, surcharge, misfit = np.zeros(most), np.zeros(most), np.zeros(most), np.zeros(most)
    total, parts = np.zeros((actions, SUMS + needs)), np.zeros((len(foresight), actions, SUMS + needs))
    promise = np.empty(len(foresight))

    node, nodes = -1, 1
    while node + 1 < nodes:
        node += 1
        own = members[start[node] : end[node]]
        rows, tried, unexplained, spread, disagreement = measure(cells, own, total)
        variance = (unexplained + spread) / max(1, rows - tried)
        noise = (spread + tuning.noise_prior * variance) / (rows - len(own) + tuning.noise_prior)
        misfit[node] = unexplained + tuning.imitation * disagreement
        differs[node] = choose_anew(total, noise * np.log(1 + rows), choices[node])
        wavering = tuning.imitation * cells.wavering * (disagreement > 0)
        if misfit[node] <= 2 * (noise + wavering + NEGLIGIBLE) or nodes + 2 > most:
            continue

        for candidate in range(len(promise)):
            promise[candidate] = foresight[candidate] * misfit[node]
        best, gain[node], compared, candidates = best_split(
            cells, own, total, parts, promise, jitter, random, tuning.imitation
        )
        if best == LEAF:
            continue
        price[node] = (
            dearness * (noise * compared + (noise + wavering) * np.log(1 + candidates) + wavering)
            + NEGLIGIBLE
        )
        surcharge[node] = tuning.price_per_step * noise * rows
        feature[node], child[node] = best, nodes
        start[nodes], end[nodes + 1] = start[node], end[node]
        end[nodes] = start[nodes + 1] = start[node] + partition(cells.features, own, best)
        for need in range(needs):
            choices[nodes, need] = choices[nodes + 1, need] = choices[node, need]
        nodes += 2
    tree, cost = prune(Splits(feature[:nodes], child, gain, price, surcharge, differs, misfit))
    variance = (misfit[0] + cells.spread.sum()) / cells.rows.sum()
    return Grown(tree, cost + tuning.price_per_step * variance * len(tree.feature))


@inner
def prune(splits: Splits) -> Grown:
    """Keeps a split if it and the splits kept below it gain more than their price.

    So a split that gains nothing by itself, as in an exclusive or, stays if it makes later ones possible.
    """
    count, scale = len(splits.feature), 1.0
    profit = np.zeros(count)
    paid = np.zeros(count)
    size = np.ones(count, np.int64)
    decides = np.zeros(count, np.bool_)
    while True:
        for node in range(count - 1, -1, -1):
            if splits.feature[node] != LEAF:
                off, on = splits.child[node], splits.child[node] + 1
                matters = splits.differs[off] or splits.differs[on] or decides[off] or decides[on]
                paid[node] = splits.price[node] + splits.surcharge[node] * (not matters)
                profit[node] = max(0.0, splits.gain[node] - scale * paid[node] + profit[off] + profit[on])
                size[node] = 1 + (size[off] + size[on] if profit[node] > 0 else 0)
                decides[node] = matters and profit[node] > 0
        if size[0] <= MAX_NODES:
            break
        scale *= 1.5

    tree = Trees(np.zeros(1, np.int64), np.full(size[0], LEAF), np.zeros(size[0], np.int64))
    source, nodes, left = np.zeros(size[0], np.int64), 1, 0.0
    for node in range(size[0]):
        old = source[node]
        if profit[old] > 0:
            tree.feature[node], tree.child[node] = splits.feature[old], nodes
            source[nodes], source[nodes + 1] = splits.child[old], splits.child[old] + 1
            nodes, left = nodes + 2, left + paid[old]
        else:
            left += splits.misfit[old]
    return Grown(tree, left)
