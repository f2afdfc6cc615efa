"""The learners, by name."""

from typing import Any

from animat.errors import Invalid, some
from animat.learning.explorer.forager import Forager
from animat.learning.explorer.learner import Explorer
from animat.learning.forest.learner import Forest
from animat.learning.interface import Learner
from animat.learning.merge.learner import Merge, Surprise

LEARNERS: dict[str, type[Learner[Any]]] = {
    learner.name: learner for learner in (Forest, Merge, Surprise, Explorer, Forager)
}
DEFAULT_LEARNER = Forest.name


def learner_named(name: str) -> type[Learner[Any]]:
    if name not in LEARNERS:
        raise Invalid(f"learner: expected one of {some(LEARNERS)}, got {some([name])}")
    return LEARNERS[name]
