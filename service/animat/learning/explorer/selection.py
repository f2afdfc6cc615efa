"""Recognition as in the paper: whole features are tried, one at a time, until one label is left."""

from collections.abc import Mapping, Sequence

from animat.learning.explorer.memory import NONE, ConceptMemory, Situation


def candidates(memory: ConceptMemory, values: Mapping[int, int], auxiliary: bool) -> list[Situation]:
    return [s for s in memory.situations if (auxiliary or s.label != NONE) and s.fits(values)]


def splitting(situations: Sequence[Situation], untried: Sequence[int]) -> list[int]:
    """The features that can rule some of these out. None are needed once they share a label."""
    if len({situation.label for situation in situations}) < 2:
        return []
    return [f for f in untried if len({s.values[f] for s in situations if f in s.values}) > 1]


def selection_score(situations: Sequence[Situation], feature: int) -> float:
    """Equation 3, S = P(value) / N, at the feature's best value. P is from equations 4 to 6.

    N also counts the situations that lack the feature, since no value rules those out.
    """
    seen, number = dict[int, float](), dict[int, int]()
    for situation in situations:
        if (value := situation.values.get(feature)) is not None:
            seen[value] = seen.get(value, 0) + situation.count
            number[value] = number.get(value, 0) + 1
    lacking, total = len(situations) - sum(number.values()), sum(situation.count for situation in situations)
    return max(seen[value] / total / (number[value] + lacking) for value in seen)


def label_counts(situations: Sequence[Situation]) -> dict[int, float]:
    counts = dict[int, float]()
    for situation in situations:
        counts[situation.label] = counts.get(situation.label, 0) + situation.count
    return counts


def likeliest(weights: dict[int, float]) -> int:
    return max(weights, key=weights.__getitem__, default=NONE)
