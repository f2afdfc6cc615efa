"""A message of ticks, from request to response."""

import time
from functools import lru_cache

import numpy as np

import animat_client
from animat.api.messages import decode_columns, decode_struct, encode_body, encode_report
from animat.api.statuses import tick_error
from animat.errors import READ_ONLY, Damaged, Forbidden, Invalid, NotFound, TooNew
from animat.learning.body import Body
from animat.runtime import metrics
from animat.runtime.cohort import MAX_ROWS
from animat.runtime.population import Population
from animat_client.packing import Packer
from animat_proto import animat_pb2 as pb


async def take_steps(
    population: Population,
    request: pb.StepRequest | pb.StreamStepsRequest,
    response: pb.StepResponse | pb.StreamStepsResponse,
    may_write: bool,
) -> None:
    started = time.perf_counter()
    named, blocks = request.ticks, [decode_columns(block) for block in request.packed]
    # Checked first, since a failed call must have changed nothing.
    if len(named) > MAX_ROWS or len(blocks) > MAX_ROWS:
        raise Invalid(f"ticks: expected at most {MAX_ROWS} ticks and {MAX_ROWS} blocks in a message")
    for columns in blocks:
        if len(columns.session_ids) % 8 or len(columns.session_ids) > 8 * MAX_ROWS:
            raise Invalid(f"session_ids: expected 8 bytes for each of at most {MAX_ROWS} rows")

    if not may_write:
        ids = [tick.session_id for tick in named]
        ids += [key for columns in blocks for key in np.frombuffer(columns.session_ids, np.int64).tolist()]
        for first in range(0, len(ids), MAX_ROWS):
            found = await population.residents.find_sessions(ids[first : first + MAX_ROWS])
            if any(isinstance(member, tuple) and member[0].learns for member in found):
                raise Forbidden(READ_ONLY)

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
        for row, report in answers.reports.items():
            replies.reports[row].CopyFrom(encode_report(report))
    await population.ledger.commit()
    metrics.TICKS.inc(len(named) + sum(len(columns.session_ids) for columns in blocks) // 8)
    metrics.STEP_SECONDS.observe(time.perf_counter() - started)


@lru_cache(maxsize=64)
def _packer(body: Body) -> Packer:
    return Packer(encode_body(body))


def pack_named(tick: pb.Tick, body: Body) -> pb.PackedTicks:
    if tick.HasField("reward") and tick.rewards:
        raise Invalid("reward: expected either reward or rewards, got both")
    packed = pb.PackedTicks(
        session_ids=tick.session_id.to_bytes(8, "little", signed=True),
        sequences=tick.sequence.to_bytes(8, "little", signed=True),
        cues=[tick.cue] if tick.HasField("cue") else [],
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
            tick.taken or None,
        )
    except animat_client.InvalidInput as error:
        raise Invalid(str(error)) from None
    return packed


async def _take_named(population: Population, tick: pb.Tick) -> pb.Reply:
    try:
        body = (await population.session(tick.session_id))[1].body
        columns = decode_columns(pack_named(tick, body))
    except (Invalid, NotFound, Damaged, TooNew) as refusal:
        return pb.Reply(error=tick_error(refusal))
    answers = await population.step(columns)
    if answers.refusals:
        return pb.Reply(error=tick_error(answers.refusals[0]))
    action, report = answers.actions[0], encode_report(answers.reports[0]) if answers.reports else None
    return pb.Reply(action=body.actions[action] if action >= 0 else "", state=answers.states, report=report)
