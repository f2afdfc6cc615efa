"""The message for each way in which admission can refuse a tick."""

import numpy as np

from animat.errors import Invalid, OutOfSequence, Refusal, some
from animat.learning.body import Body
from animat.runtime.admission import MAX_REWARD, Columns, Status


def explain_fault(body: Body, columns: Columns, row: int, status: int, detail: int) -> Refusal:
    sequence = np.frombuffer(columns.sequences, np.int64)[row]

    def number(column: bytes, place: int) -> float:
        return float(np.frombuffer(column).reshape(len(columns.sequences) // 8, -1)[row, place])

    match status:
        case Status.WRONG_SEQUENCE:
            return OutOfSequence(f"sequence: expected {detail}, got {sequence}")
        case Status.OTHER_CONTENT:
            return OutOfSequence(f"sequence: tick {sequence} was already taken, with other content")
        case Status.BAD_ENDING:
            return Invalid(f"endings: expected 0, 1 or 2, got {columns.endings[row]}")
        case Status.BAD_VALUE:
            sensor = body.sensors[detail]
            got = number(columns.values, sum(other.kind != "flag" for other in body.sensors[:detail]))
            expected = (
                f"a value's index, 0 to {len(sensor.values) - 1}" if sensor.values else "a finite number"
            )
            return Invalid(f"sensor {sensor.name!r}: expected {expected}, got {got}")
        case Status.BAD_NEED:
            got = number(columns.needs, detail)
            return Invalid(f"need {body.needs[detail].name!r}: expected a level in [0, 1], got {got}")
        case Status.BAD_REWARD:
            got, need = (
                number(columns.rewards, detail),
                f" for {body.rewarded[detail]!r}" if body.needs else "",
            )
            return Invalid(f"reward{need}: expected a number of size at most {MAX_REWARD:g}, got {got}")
        case Status.BAD_TAKEN:
            return Invalid(
                f"taken: expected -1 or an action's index, 0 to {len(body.actions) - 1}, got {detail}"
            )
        case Status.NO_FEEDBACK:
            wanted = f"the needs ({some(body.rewarded)}) or a reward" if body.needs else "a reward"
            return Invalid(f"reward: after an episode's first tick, a learning tick must give {wanted}")
    return Invalid("allowed: expected at least one action, got none")
