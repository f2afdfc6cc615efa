"""An explanation, from request to response."""

from collections.abc import Mapping

from animat.api.messages import decode_columns
from animat.api.steps import pack_named
from animat.errors import Invalid, NotFound, some
from animat.learning.interface import EXPLORATION, TIE
from animat.runtime.explaining import Explanation, explain_observation, explain_session
from animat.runtime.live import LiveAnimat, Session
from animat_proto import animat_pb2 as pb


def explain(
    animat: LiveAnimat, request: pb.ExplainRequest, sessions: Mapping[int, Session]
) -> pb.ExplainResponse:
    match request.WhichOneof("subject"):
        case "tick":
            return _encode(explain_observation(animat, decode_columns(pack_named(request.tick, animat.body))))
        case "packed":
            request.packed.ClearField("cues")
            return _encode(explain_observation(animat, decode_columns(request.packed)))
        case "session_id":
            session, wanted = sessions.get(request.session_id), some([request.session_id])
        case "session_name":
            session = next((s for s in animat.sessions.values() if s.name == request.session_name), None)
            wanted = some([request.session_name])
        case _:
            raise Invalid("subject: expected a tick or a session to explain")
    if session is None or session.animat_id != animat.id:
        raise NotFound(f"animat {some([animat.record.name])} has no open session {wanted}")
    return _encode(explain_session(animat, session))


def _encode(explanation: Explanation) -> pb.ExplainResponse:
    body, action, levels, reasons = explanation
    motives = {EXPLORATION: pb.MOTIVE_EXPLORATION, TIE: pb.MOTIVE_TIE}
    return pb.ExplainResponse(
        action=body.actions[action],
        motive=motives.get(reasons.motive, pb.MOTIVE_BEST),
        deciding_need=body.rewarded[reasons.deciding_need],
        concepts=[
            pb.DecidingConcept(
                text=text,
                weight=reasons.weights[place],
                **{
                    name: values[place].ravel().tolist()
                    for name, values in reasons.evidence._asdict().items()
                },
            )
            for place, text in enumerate(reasons.concepts)
        ],
        needs=[
            pb.NeedAppraisal(name=name, level=level, q=q, goodness=goodness)
            for name, level, q, goodness in zip(
                body.rewarded, levels, reasons.q, reasons.goodness, strict=True
            )
        ],
        utility=reasons.utility,
        margin=[0.0] * len(body.actions) if reasons.margins is None else reasons.margins.tolist(),
    )
