"""The service's objects, to and from protocol messages."""

import msgspec
from google.protobuf import struct_pb2

from animat.errors import Invalid
from animat.learning.body import MAX_READINGS, Body, Need, Sensor
from animat.learning.interface import Cue, Guided, Report, Step
from animat.runtime.admission import Columns
from animat.runtime.live import LiveAnimat
from animat.storage.shelf import Record
from animat_proto import animat_pb2 as pb


def decode_struct(struct: struct_pb2.Struct) -> dict[str, object]:
    """Unlike json_format, this lets NaN through, to be refused by name."""
    return {name: _decode_value(value) for name, value in struct.fields.items()}


def _decode_value(value: struct_pb2.Value) -> object:
    match kind := value.WhichOneof("kind"):
        case None | "null_value":
            return None
        case "struct_value":
            return decode_struct(value.struct_value)
        case "list_value":
            return [_decode_value(item) for item in value.list_value.values]
    return getattr(value, kind)


def decode_columns(ticks: pb.PackedTicks) -> Columns:
    rows, cues = len(ticks.session_ids) // 8, b""
    if ticks.cues:
        if len(ticks.cues) != rows:
            raise Invalid(f"cues: expected none or one for each of {rows} rows, got {len(ticks.cues)}")
        cues = msgspec.msgpack.encode([_decode_cue(cue) for cue in ticks.cues])
    return Columns(
        ticks.session_ids,
        ticks.sequences,
        ticks.sensors,
        ticks.values,
        ticks.needs,
        ticks.rewards,
        ticks.allowed,
        ticks.endings,
        ticks.taken,
        cues,
    )


def _decode_cue(cue: pb.Cue) -> Cue:
    feasible = cue.feasible if cue.HasField("feasible") else None
    return Cue(feasible, cue.label, cue.place, cue.reset, tuple((leg.move, leg.label) for leg in cue.route))


def encode_report(report: Report) -> pb.Report:
    return pb.Report(
        kind=pb.ActionKind.Value(f"ACTION_KIND_{report.kind.upper()}"),
        guess=report.guess,
        route=pb.RouteState.Value(f"ROUTE_STATE_{report.route.upper() or 'UNSPECIFIED'}"),
        leg=report.leg,
        reason=report.reason,
    )


def _decode_sensor(sensor: pb.Sensor) -> Sensor:
    if sensor.HasField("category"):
        return Sensor(sensor.name, "category", tuple(sensor.category.values))
    if sensor.HasField("number"):
        number = sensor.number
        count = number.cut_count if number.HasField("cut_count") else None
        return Sensor.number(sensor.name, number.low, number.high, number.cuts, count)
    return Sensor(sensor.name)


def decode_body(body: pb.Body) -> Body:
    sensors, readings = [], 0
    for sensor in body.sensors:
        sensors.append(_decode_sensor(sensor))
        readings += len(sensors[-1].cuts)
        if readings > MAX_READINGS:
            break  # the body will be refused, so the rest need not be spread out
    needs = (Need(need.name, need.best if need.HasField("best") else 1.0) for need in body.needs)
    return Body(tuple(sensors), tuple(needs), tuple(body.actions))


def encode_body(body: Body) -> pb.Body:
    message = pb.Body(
        needs=[pb.Need(name=name, best=best) for name, best in body.needs], actions=body.actions
    )
    for sensor in body.sensors:
        encoded = message.sensors.add(name=sensor.name)
        if sensor.values:
            encoded.category.values.extend(sensor.values)
        if sensor.low is not None and sensor.high is not None:
            encoded.number.CopyFrom(pb.Number(low=sensor.low, high=sensor.high, cuts=sensor.cuts))
    return message


def encode_record(record: Record) -> pb.Animat:
    return pb.Animat(
        id=record.id, name=record.name, learner=record.learner, seed=record.seed, tick=record.tick
    )


def encode_animat(animat: LiveAnimat) -> pb.Animat:
    message = encode_record(animat.record)
    message.tick = animat.tick
    message.body.CopyFrom(encode_body(animat.body))
    message.settings.update(animat.learner.settings.model_dump(mode="json"))
    message.labels.extend(animat.learner.labels if isinstance(animat.learner, Guided) else ())
    return message


def encode_step(step: Step, body: Body) -> pb.Step:
    action = body.actions[step.action]
    return pb.Step(
        before=step.before, action=action, rewards=step.rewards, after=step.after, terminated=step.terminal
    )
