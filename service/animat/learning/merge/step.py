"""One tick of the merge learner: Algorithm 1."""

from typing import NamedTuple

import numpy as np

from animat.learning import decisions
from animat.learning.concepts import Values
from animat.learning.interface import BEST, EXPLORATION, GOES_ON, NO_ACTION, TERMINATED, UNREWARDED, Ticks
from animat.learning.kernels import Array, draw, inner, kernel
from animat.learning.merge import formation
from animat.learning.merge.formation import Evidence
from animat.learning.merge.graph import Graph, active, top_active

# A session's memory: its random state and, of its previous tick, the motive, the graph's size and the readings.
RANDOM, MOTIVE, GRAPH_SIZE, READINGS = range(4)


class Brain(NamedTuple):
    graph: Graph
    values: Values
    evidence: Evidence
    expected: Array  # float64[concept, need, action] for the surprise rule; empty for the paper's rules
    settings: Array  # one record, with a field per setting
    exploration: Array  # float64[1]: the chance of a random action now
    random: Array  # int64[1]


@inner
def update_q(values: Values, top_t: Array, action_t: int, need: int, target: float, rate: float) -> None:
    """Definition 7, given its target: r + discount * max global Q."""
    for concept in top_t:
        values.q[concept, need, action_t] += rate * (target - values.q[concept, need, action_t])
        values.visits[concept, need, action_t] += 1


@inner
def record_history(values: Values, active_t: Array, action_t: int, rewards: Array) -> None:
    """Definition 9. A reward of zero is neither positive nor negative."""
    for concept in active_t:
        for need, reward in enumerate(rewards):
            values.positive[concept, need, action_t] += reward > 0
            values.negative[concept, need, action_t] += reward < 0


@inner
def learn(brain: Brain, memory: Array, ticks: Ticks, row: int, top_tp1: Array, global_tp1: Array) -> None:
    """Learns from the step that led from the session's previous tick, t, to this one, t + 1."""
    graph, values, evidence, settings = brain.graph, brain.values, brain.evidence, brain.settings[0]
    action_t, rewards, readings = ticks.previous[row], ticks.rewards[row], ticks.readings[row]
    active_t = active(graph.parts, min(memory[GRAPH_SIZE], graph.size[0]), memory[READINGS:])
    top_t = top_active(graph, active_t)

    for need in range(len(rewards)):
        target = rewards[need]
        if ticks.endings[row] != TERMINATED:
            target += settings["discount"] * decisions.best_value(global_tp1[need], ticks.allowed[row])
        update_q(values, top_t, action_t, need, target, settings["learning_rate"])
    record_history(values, active_t, action_t, rewards)

    if len(brain.expected):
        formation.surprise_merge(graph, values, brain.expected, top_t, action_t, rewards)
        return
    formation.record_pairs(evidence.pairs, top_t, action_t, rewards)
    thresholds = settings["relevant_updates"], settings["relevant_probability"], settings["relevant_margin"]
    formation.record_transitions(graph.parts, values, evidence, active_t, action_t, readings, thresholds)
    for need in range(len(rewards)):
        if rewards[need] > 0:
            formation.explain_reward(
                graph.parts, values, evidence, active_t, need, action_t, settings["stable_rewards"]
            )
    if draw(brain.random) < settings["merge_probability"]:
        formation.positive_reward_merge(graph, values, evidence, brain.random)
    formation.isolate(graph, values, evidence, readings, top_tp1)


@kernel
def perceive(brain: Brain, readings: Array, global_q: Array) -> Array:
    """Returns the top-active concepts, and fills in their global Q-values."""
    top = top_active(brain.graph, active(brain.graph.parts, brain.graph.size[0], readings))
    decisions.global_q(brain.values.q, top, global_q)
    return top


@kernel
def step(brains: list[Brain], memories: list[Array], rows: Array, ticks: Ticks) -> None:
    global_q = np.empty((ticks.rewards.shape[1], ticks.allowed.shape[1]))
    for index, row in enumerate(rows):
        if not ticks.waiting[row]:
            continue
        ticks.waiting[row] = False
        brain, memory, readings = brains[index], memories[index], ticks.readings[row]
        settings, size = brain.settings[0], brain.graph.size[0]

        top = perceive(brain, readings, global_q)
        if ticks.learns[row] and ticks.feedback[row] != UNREWARDED:
            learn(brain, memory, ticks, row, top, global_q)
        ticks.concepts[row] = brain.graph.size[0]
        if ticks.endings[row] != GOES_ON:
            continue
        if brain.graph.size[0] != size:
            perceive(brain, readings, global_q)
        else:
            decisions.global_q(brain.values.q, top, global_q)

        exploration, random = 0.0, memory[RANDOM:]
        if ticks.learns[row]:
            exploration, random = brain.exploration[0], brain.random
            floor = min(settings["exploration_floor"], settings["exploration"])
            brain.exploration[0] = max(floor, exploration * settings["exploration_decay"])
        action = decisions.choose(
            global_q, ticks.levels[row], settings["omega"], ticks.allowed[row], exploration, random
        )
        if ticks.actions[row] == NO_ACTION:
            ticks.actions[row] = action
        best = decisions.is_best(
            global_q, ticks.levels[row], settings["omega"], ticks.allowed[row], ticks.actions[row]
        )
        memory[MOTIVE] = BEST if best else EXPLORATION
        memory[GRAPH_SIZE] = brain.graph.size[0]
        for word in range(len(readings)):
            memory[READINGS + word] = readings[word]
