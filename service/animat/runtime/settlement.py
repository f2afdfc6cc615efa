"""Recording in sessions and animats the ticks that a learner took."""

import numpy as np

from animat.learning.interface import GOES_ON, NO_ACTION, TERMINATED, UNREWARDED, Ticks
from animat.learning.kernels import Array, kernel, lean
from animat.runtime.admission import (
    ACTION,
    ANSWER,
    CONTENT,
    DIGEST,
    HAS_LEVELS,
    LENGTH,
    LEVELS,
    NOTED,
    SEQUENCE,
    STATUS,
    TICK,
    USED_AT,
    Status,
)

# An animat's clock is an int64 array: its tick; then the current period's ticks, its latest count of
# concepts, and its float64 sums of rewards and of levels by need. An event has the same layout, as float64s.
# That of an episode has its length and whether it terminated, its returns and its final levels.
AGE, TICKS, DETAIL, SUMS = range(4)
EPISODE, PERIOD = range(2)
SHORTEST_PERIOD, PERIODS_PER_AGE = 100, 20


@lean
def note_episode(state: Array, age: int, ticks: Ticks, row: int, event: Array) -> None:
    needs, floats = ticks.levels.shape[1], state.view(np.float64)
    event[AGE], event[TICKS], event[DETAIL] = age, state[LENGTH], ticks.endings[row] == TERMINATED
    for need in range(needs):
        event[SUMS + need], event[SUMS + needs + need] = floats[LEVELS + needs + need], floats[LEVELS + need]


@lean
def advance_clock(clock: Array, ticks: Ticks, row: int, event: Array) -> bool:
    """Returns whether a period has ended, which is then in `event`."""
    needs, floats = ticks.levels.shape[1], clock.view(np.float64)
    clock[AGE], clock[TICKS], clock[DETAIL] = clock[AGE] + 1, clock[TICKS] + 1, ticks.concepts[row]
    for need in range(needs):
        floats[SUMS + need] += 0.0 if ticks.feedback[row] == UNREWARDED else ticks.rewards[row, need]
        floats[SUMS + needs + need] += ticks.levels[row, need]
    if clock[TICKS] < max(SHORTEST_PERIOD, clock[AGE] // PERIODS_PER_AGE):
        return False
    for place in range(len(clock)):
        event[place] = clock[place] if place < SUMS else floats[place]
        clock[place] *= place < SUMS and place != TICKS
    return True


@lean
def advance_session(state: Array, ticks: Ticks, row: int) -> None:
    needs, floats, starts = ticks.levels.shape[1], state.view(np.float64), state[ACTION] == NO_ACTION
    state[SEQUENCE], state[LENGTH] = state[SEQUENCE] + 1, 0 if starts else state[LENGTH] + 1
    state[ACTION] = ticks.actions[row] if ticks.endings[row] == GOES_ON else NO_ACTION
    for need in range(needs):
        reward = 0.0 if ticks.feedback[row] == UNREWARDED else ticks.rewards[row, need]
        floats[LEVELS + need] = ticks.levels[row, need]
        floats[LEVELS + needs + need] = 0.0 if starts else floats[LEVELS + needs + need] + reward


@kernel
def settle(
    states: list[Array],
    clocks: list[Array],
    rows: Array,
    ticks: Ticks,
    outcome: Array,
    events: Array,
    has_needs: bool,
    now: int,
) -> tuple[int, int, int]:
    """Returns how many rows were learned from, how many are not answered, and how many left events.

    `events` is indexed [row, EPISODE or PERIOD, field].
    """
    learned, unanswered, noted = 0, len(ticks.waiting), 0
    for index, row in enumerate(rows):
        if outcome[STATUS, row] == Status.ADMITTED and ticks.waiting[row]:
            outcome[STATUS, row], ticks.waiting[row] = Status.PENDING, False
        elif outcome[STATUS, row] == Status.ADMITTED:
            state = states[index]
            state[USED_AT], state[DIGEST], state[HAS_LEVELS] = now, outcome[CONTENT, row], has_needs
            advance_session(state, ticks, row)
            outcome[STATUS, row], outcome[ANSWER, row] = Status.ANSWERED, state[ACTION]
            if ticks.learns[row]:
                clock = clocks[index]
                outcome[NOTED, row] = advance_clock(clock, ticks, row, events[row, PERIOD]) << PERIOD
                if state[ACTION] == NO_ACTION and state[LENGTH] > 0:
                    note_episode(state, clock[AGE], ticks, row, events[row, EPISODE])
                    outcome[NOTED, row] |= 1 << EPISODE
                outcome[TICK, row] = clock[AGE]
                learned, noted = learned + 1, noted + (outcome[NOTED, row] > 0)
        unanswered -= outcome[STATUS, row] == Status.ANSWERED
    return learned, unanswered, noted


@kernel
def gather_states(states: list[Array], rows: Array, learns: Array, out: Array, start: int) -> None:
    """Copies each evaluation session's state, without the time, into its row from `start` on."""
    for index, row in enumerate(rows):
        if not learns[row]:
            state = states[index]
            for place in range(SEQUENCE, len(state)):
                out[row, start + place - SEQUENCE] = state[place]
