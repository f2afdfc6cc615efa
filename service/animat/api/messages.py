"""Bodies, settings and animats, to and from protocol messages."""

from google.protobuf import struct_pb2

from animat.learning.body import MAX_READINGS, Body, Need, Sensor
from animat.runtime.live import LiveAnimat
from animat.storage.store import Record
from animat_proto import animat_pb2 as pb


def decode_struct(struct: struct_pb2.Struct) -> dict[str, object]:
    """Unlike json_format, this lets NaN through, to be refused by name."""
    kinds = {name: value.WhichOneof("kind") for name, value in struct.fields.items()}
    return {name: None if kind in (None, "null_value") else struct[name] for name, kind in kinds.items()}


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
    message.settings.update(animat.learner.settings.model_dump())
    return message
