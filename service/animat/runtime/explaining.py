"""Why an animat chose an action. The choice itself is always made by a real tick."""

from typing import NamedTuple

from animat.errors import Invalid
from animat.learning.body import Body
from animat.learning.interface import NO_ACTION, Reasons
from animat.learning.kernels import Array
from animat.runtime.admission import ACTION, Columns
from animat.runtime.cohort import Cohort
from animat.runtime.live import LiveAnimat, Session

_ONE = (1).to_bytes(8, "little")


class Explanation(NamedTuple):
    body: Body
    action: int
    levels: Array
    reasons: Reasons


def explain_session(animat: LiveAnimat, session: Session) -> Explanation:
    action, levels = int(session.state[ACTION]), animat.levels_of(session).copy()
    if action == NO_ACTION:
        raise Invalid("explain: there is no action to explain, since the episode has ended or not yet begun")
    return Explanation(
        animat.body, action, levels, animat.learner.explain(animat.memory_of(session), levels, action)
    )


def explain_observation(animat: LiveAnimat, columns: Columns) -> Explanation:
    """As the first tick of a new evaluation session, which never waits for slow work."""
    session = animat.new_session(1, None, learns=False)
    answers = Cohort([(session, animat)]).run_to_the_end(
        columns._replace(session_ids=_ONE, sequences=_ONE, cues=b"")
    )
    for refusal in answers.refusals.values():
        raise refusal
    return explain_session(animat, session)
