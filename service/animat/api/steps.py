"""A message of ticks, from request to response."""

from functools import lru_cache

import numpy as np

import animat_client
from animat.api.messages import decode_struct, encode_body
from animat.api.statuses import tick_error
from animat.errors import Damaged, Invalid, NotFound
from animat.learning.body import Body
from animat.runtime.admission import Columns
from animat.runtime.cohort import MAX_ROWS
from animat.runtime.population import Population
from animat_client.packing import Packer
from animat_proto import animat_pb2 as pb


async def take_steps(
    population: Population,
    request: pb.StepRequest | pb.StreamStepsRequest,
    response: pb.StepResponse | pb.StreamStepsResponse,
) -> None:
    named, blocks = request.ticks, [_columns(block) for block in request.packed]
    # Checked first, since a failed call must have changed nothing.
    if len(named) > MAX_ROWS or len(blocks) > MAX_ROWS:
        raise Invalid(f"ticks: expected at most {MAX_ROWS} ticks and {MAX_ROWS} blocks in a message")
    for columns in blocks:
        if len(columns.session_ids) % 8 or len(columns.session_ids) > 8 * MAX_ROWS:
            raise Invalid(f"session_ids: expected 8 bytes for each of at most {MAX_ROWS} rows")

    await population.ledger.wait_for_room()
    if named:
        response.replies.extend([await _take_named(population, tick) for tick in named])
    for columns in blocks:
        answers = await population.step(columns)
        replies = response.packed.add(
            actions=answers.actions.astype(np.int32).tobytes(), states=answers.states
        )
        for row, refusal in answers.refusals.items():
            replies.errors[row].CopyFrom(tick_error(refusal))
    await population.ledger.commit()


def _columns(ticks: pb.PackedTicks) -> Columns:
    return Columns(
        ticks.session_ids,
        ticks.sequences,
        ticks.sensors,
        ticks.values,
        ticks.needs,
        ticks.rewards,
        ticks.allowed,
        ticks.endings,
    )


@lru_cache(maxsize=64)
def _packer(body: Body) -> Packer:
    return Packer(encode_body(body))


def _pack(tick: pb.Tick, body: Body) -> pb.PackedTicks:
    if tick.HasField("reward") and tick.rewards:
        raise Invalid("reward: expected either reward or rewards, got both")
    packed = pb.PackedTicks(
        session_ids=tick.session_id.to_bytes(8, "little", signed=True),
        sequences=tick.sequence.to_bytes(8, "little", signed=True),
    )
    try:
        _packer(body).pack_tick(
            packed,
            dict.fromkeys(tick.flags, True) | decode_struct(tick.sensors),
            dict(tick.needs) or None,
            tick.reward if tick.HasField("reward") else dict(tick.rewards) or None,
            list(tick.allowed.actions) if tick.HasField("allowed") else None,
            tick.terminated,
            tick.truncated,
        )
    except animat_client.InvalidInput as error:
        raise Invalid(str(error)) from None
    return packed


async def _take_named(population: Population, tick: pb.Tick) -> pb.Reply:
    try:
        body = await population.body_of(tick.session_id)
        columns = _columns(_pack(tick, body))
    except (Invalid, NotFound, Damaged) as refusal:
        return pb.Reply(error=tick_error(refusal))
    answers = await population.step(columns)
    if answers.refusals:
        return pb.Reply(error=tick_error(answers.refusals[0]))
    action = answers.actions[0]
    return pb.Reply(action=body.actions[action] if action >= 0 else "", state=answers.states)
