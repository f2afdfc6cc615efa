"""The rules of a tick that hold for every learner: its checks, its sequence number and its reward.

`admit` changes no session, so a refused tick leaves no trace.
"""

from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from animat.learning.body import Body
from animat.learning.interface import (
    DEATH_PENALTY,
    FROM_NEEDS,
    GOES_ON,
    NO_ACTION,
    STATED,
    TERMINATED,
    UNREWARDED,
    Ticks,
)
from animat.learning.kernels import Array, fold, inner, kernel, lean, set_bit

MAX_REWARD = 1e12  # keeps every sum and square that a learner takes finite

# A session's state is an int64 array: these fields, a float64 level per need, the episode's float64 return
# per need, then the learner's memory.
USED_AT, SEQUENCE, DIGEST, ACTION, HAS_LEVELS, LENGTH, LEVELS = range(7)

FLAG, CATEGORY, NUMBER = range(3)


class Status(IntEnum):
    """What has become of a row. Those after REFUSED are refusals that still need their message."""

    PENDING = 0
    ADMITTED = 1
    ANSWERED = 2
    REFUSED = 3
    WRONG_SEQUENCE = 4
    OTHER_CONTENT = 5
    BAD_ENDING = 6
    BAD_VALUE = 7
    BAD_NEED = 8
    BAD_REWARD = 9
    NO_FEEDBACK = 10
    NONE_ALLOWED = 11
    BAD_TAKEN = 12


class Columns(NamedTuple):
    """Ticks as they arrive, and as the journal keeps them. The protocol's PackedTicks gives the format."""

    session_ids: bytes
    sequences: bytes
    sensors: bytes
    values: bytes
    needs: bytes
    rewards: bytes
    allowed: bytes
    endings: bytes
    taken: bytes = b""
    cues: bytes = b""  # a list of Cue, as MessagePack


class Layout(NamedTuple):
    """A body, for kernels."""

    kinds: Array  # [sensor]
    first: Array  # [sensor + 1]: where its readings begin
    cuts: Array  # [reading]
    best: Array  # [need]


@lru_cache(maxsize=64)
def layout_of(body: Body) -> Layout:
    owners = [reading.sensor for reading in body.readings]
    return Layout(
        kinds=np.array(
            [("flag", "category", "number").index(sensor.kind) for sensor in body.sensors], np.int64
        ),
        first=np.searchsorted(owners, np.arange(len(body.sensors) + 1)),
        cuts=np.array([reading.cut for reading in body.readings], np.float64),
        best=np.array([need.best for need in body.needs], np.float64),
    )


# Rows of `outcome`: each tick's Status; its action, or the index of what was wrong; the animat's tick count
# after it, if it was learned from; a hash of its content; and a bit for each event that it left for history.
STATUS, ANSWER, TICK, CONTENT, NOTED = range(5)


@lean
def read_sensors(layout: Layout, present: Array, values: Array, readings: Array) -> int:
    """Sets a row's readings. Returns the sensor whose value is wrong, or -1."""
    for word in range(len(readings)):
        readings[word] = 0
    sensors = len(layout.kinds)
    if len(values) == 0:  # all are flags, so the bits are the readings
        for byte in range(len(present)):
            readings[byte >> 3] |= np.int64(present[byte] & ((1 << min(8, sensors - 8 * byte)) - 1)) << 8 * (
                byte & 7
            )
        return -1
    place = 0
    for sensor in range(sensors):
        on, first, last = (
            present[sensor >> 3] >> (sensor & 7) & 1,
            layout.first[sensor],
            layout.first[sensor + 1] - 1,
        )
        if layout.kinds[sensor] == FLAG:
            if on:
                set_bit(readings, first)
            continue
        value = values[place]
        place += 1
        if layout.kinds[sensor] == CATEGORY:
            if on and not (0 <= value <= last - first and value == np.floor(value)):
                return sensor
            if on:
                set_bit(readings, first + int(value))
        elif not on:
            set_bit(readings, last)
        elif not np.isfinite(value):
            return sensor
        else:
            for reading in range(first, last):
                if value > layout.cuts[reading]:
                    set_bit(readings, reading)
    return -1


@lean
def first_outside(numbers: Array, low: float, high: float) -> int:
    for place in range(len(numbers)):
        if not low <= numbers[place] <= high:
            return place
    return -1


@lean
def satisfaction(level: float, best: float) -> float:
    """1 at the need's best level, and 0 as far from it as a level can be."""
    return level if best == 1 else 1 - abs(level - best) / max(best, 1 - best)


@lean
def fold_all(digest: int, column: Array) -> int:
    for value in column:
        digest = fold(digest, np.int64(value))  # type: ignore[arg-type]
    return fold(digest, len(column))


@inner
def part(column: Array, row: int, rows: int) -> Array:
    width = len(column) // rows
    return column[row * width : (row + 1) * width]


@kernel
def admit(
    layout: Layout,
    columns: Columns,
    cued: Array,
    states: list[Array],
    rows: Array,
    ticks: Ticks,
    outcome: Array,
) -> None:
    """Decodes the pending rows into `ticks`, and leaves each one admitted, answered as before, or refused.

    `cued` holds a hash of each row's cue, or 0 if its learner takes none.
    """
    count = len(ticks.waiting)
    sequences, endings = np.frombuffer(columns.sequences, np.int64), np.frombuffer(columns.endings, np.uint8)
    all_sensors = np.frombuffer(columns.sensors, np.uint8)
    all_allowed = np.frombuffer(columns.allowed, np.uint8)
    all_values = np.frombuffer(columns.values, np.float64)
    all_needs = np.frombuffer(columns.needs, np.float64)
    all_rewards = np.frombuffer(columns.rewards, np.float64)
    need_bits, reward_bits = np.frombuffer(columns.needs, np.int64), np.frombuffer(columns.rewards, np.int64)
    all_taken = np.frombuffer(columns.taken, np.int32)

    for index, row in enumerate(rows):
        outcome[TICK, row] = outcome[NOTED, row] = 0
        if outcome[STATUS, row] != Status.PENDING:
            continue
        state, readings = states[index], ticks.readings[row]
        needs = part(all_needs, row, count)
        rewards = part(all_rewards, row, count)
        allowed = part(all_allowed, row, count)
        ending, starts = endings[row] if len(endings) else GOES_ON, state[ACTION] == NO_ACTION
        bad_value = read_sensors(
            layout, part(all_sensors, row, count), part(all_values, row, count), readings
        )
        bad_need, bad_reward = first_outside(needs, 0, 1), first_outside(rewards, -MAX_REWARD, MAX_REWARD)
        any_allowed = False
        for action in range(ticks.allowed.shape[1]):
            ticks.allowed[row, action] = len(allowed) == 0 or allowed[action >> 3] >> (action & 7) & 1
            any_allowed |= ticks.allowed[row, action]
        taken = all_taken[row] if len(all_taken) else NO_ACTION
        content = fold_all(fold_all(fold(cued[row], 4 * taken + ending), readings), allowed)
        content = fold_all(fold_all(content, part(need_bits, row, count)), part(reward_bits, row, count))
        resent = sequences[row] == state[SEQUENCE] > 0

        status, answer = Status.ADMITTED, NO_ACTION
        if not resent and sequences[row] != state[SEQUENCE] + 1:
            status, answer = Status.WRONG_SEQUENCE, state[SEQUENCE] + 1
        elif ending > TERMINATED:
            status = Status.BAD_ENDING
        elif bad_value >= 0:
            status, answer = Status.BAD_VALUE, bad_value
        elif bad_need >= 0:
            status, answer = Status.BAD_NEED, bad_need
        elif bad_reward >= 0:
            status, answer = Status.BAD_REWARD, bad_reward
        elif resent:
            status = Status.ANSWERED if content == state[DIGEST] else Status.OTHER_CONTENT
            answer = state[ACTION]
        elif not any_allowed and ending != TERMINATED:
            status = Status.NONE_ALLOWED
        elif not NO_ACTION <= taken < ticks.allowed.shape[1]:
            status, answer = Status.BAD_TAKEN, taken
        elif ticks.learns[row] and not (starts or len(needs) or len(rewards) or cued[row]):
            status = Status.NO_FEEDBACK
        outcome[STATUS, row], outcome[ANSWER, row], outcome[CONTENT, row] = status, answer, content
        if status != Status.ADMITTED:
            continue

        dies = ending == TERMINATED and len(rewards) == 0
        feedback = (
            STATED
            if len(rewards)
            else FROM_NEEDS
            if len(needs) and (state[HAS_LEVELS] or dies)
            else UNREWARDED
        )
        earlier = state[LEVELS : LEVELS + ticks.levels.shape[1]].view(np.float64)
        for need in range(len(earlier)):
            level = (
                satisfaction(needs[need], layout.best[need])
                if len(needs)
                else 1.0
                if starts
                else earlier[need]
            )
            ticks.levels[row, need] = level
            if len(rewards):
                ticks.rewards[row, need] = rewards[need]
            elif dies:
                ticks.rewards[row, need] = -earlier[need] - DEATH_PENALTY
            else:
                ticks.rewards[row, need] = level - earlier[need]  # Definition 1
        ticks.feedback[row] = UNREWARDED if starts else feedback
        ticks.taught[row] = not starts and taken != NO_ACTION
        ticks.previous[row] = taken if ticks.taught[row] else state[ACTION]
        ticks.endings[row], ticks.actions[row] = ending, NO_ACTION
        ticks.waiting[row] = True
