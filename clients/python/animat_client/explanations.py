"""Why an action was chosen."""

from collections.abc import Sequence
from dataclasses import dataclass

from animat_proto import animat_pb2 as pb


@dataclass(frozen=True)
class Evidence:
    """A concept's Q-value for one need and action, how many steps that rests on, and their rewards' signs."""

    q: float
    visits: int
    positive: int
    negative: int


@dataclass(frozen=True)
class Concept:
    text: str
    weight: float  # its share in the global Q-values
    values: dict[str, dict[str, Evidence]]  # by need, then by action


@dataclass(frozen=True)
class Appraisal:
    """How the actions look to one need."""

    level: float  # 1 at the need's best
    q: dict[str, float]
    goodness: dict[str, float]


@dataclass(frozen=True)
class Explanation:
    """
    Attributes:
        motive: "best"; "exploration"; or "tie", if it was drawn among several that it cannot tell apart.
        concepts: the top-active ones.
        utility: by action, of all needs taken together.
        margin: by action, how far its utility may be below the best for it still to be drawn.
    """

    action: str
    motive: str
    deciding_need: str
    concepts: list[Concept]
    needs: dict[str, Appraisal]
    utility: dict[str, float]
    margin: dict[str, float]

    @property
    def explored(self) -> bool:
        return self.motive == "exploration"


def decode_explanation(response: pb.ExplainResponse, actions: Sequence[str]) -> Explanation:
    def by_action(values: Sequence[float]) -> dict[str, float]:
        return dict(zip(actions, values, strict=False))

    def concept(own: pb.DecidingConcept) -> Concept:
        cells = map(Evidence, own.q, own.visits, own.positive, own.negative)
        return Concept(
            own.text,
            own.weight,
            {need.name: dict(zip(actions, cells, strict=False)) for need in response.needs},
        )

    return Explanation(
        action=response.action,
        motive=pb.Motive.Name(response.motive).removeprefix("MOTIVE_").lower(),
        deciding_need=response.deciding_need,
        concepts=[concept(own) for own in response.concepts],
        needs={
            need.name: Appraisal(need.level, by_action(need.q), by_action(need.goodness))
            for need in response.needs
        },
        utility=by_action(response.utility),
        margin=by_action(response.margin),
    )
