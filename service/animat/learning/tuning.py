"""The numbers that were chosen by trial. docs/learners.md says what each rule is worth, and on which tasks."""

from typing import NamedTuple


class Tuning(NamedTuple):
    """All are floats, so that kernels are compiled once for any values."""

    # When to consolidate
    shortest_interval: float = 8.0  # in steps
    quickest_pace: float = 0.06  # the interval, as a share of the steps since birth or the last change
    slowest_pace: float = 0.5
    calm: float = 0.02  # the unrest below which the pace slows
    surprise: float = 5.0  # standard errors by which the errors must stray from 0, to bring one forward
    rows_per_step: float = 200.0  # how much of one is taken to fit in the time of a step
    concepts_per_step: float = 4.0

    # Which features matter
    chance: float = 0.3  # that a test admits any feature wrongly, at first
    enough: float = 40.0  # sightings, before which a feature has the benefit of the doubt
    small_error: float = 0.05  # of the rewards' variance or range: less is not worth a search or a surprise
    audition: float = 100.0  # steps per reading for which trees may try them all, where there is no future
    strictness: float = 3.0  # what the price of a split has gained at the end of that, in multiples of itself
    crowded: float = 0.65  # the share of readings that must matter, for the rest to count too

    # Trees
    trees: float = 8.0
    jitter: float = 0.85  # the most by which a split's gain is lowered at random
    foresight: float = 0.6  # the most favour for a feature that mattered in earlier trees
    worst_kept: float = 1.3  # times the best tree's cost
    familiar: float = 20.0  # steps per cell, from which one tree is enough, and margins narrow
    noise_prior: float = 2.0  # steps' worth of belief that all of a node's variance is noise
    price_per_step: float = 0.02  # of the noise, for a split that changes no choice
    imitation: float = 10.0  # the weight of a teacher's action in a split, against that of the values

    # Values
    sweeps: float = 20.0  # over all remembered steps. Where steps repeat, the same work buys more
    settled: float = 0.1  # of the usual lead of the best action: the error at which sweeps end
    trust: float = 20.0  # steps' worth of weight for the trees' values, in a wholly random world

    # Worlds that are not fully seen
    trace: float = 0.95  # how much of a step's luck is credited to the step before
    soon: float = 8.0  # steps within which a second try is a retry. A feature that lasts longer is slow
    aliased: float = 1.5  # standard errors by which retries must do worse overall, for any margin
    tie: float = 1.5  # a margin's width, in multiples of what a retry loses

    # Exploration
    babble: float = 100.0  # the step at which half of a newborn's actions are still random
    hope: float = 0.002  # for an untried action, in ranges of reward, while others were tried once
    daring: float = 0.05  # what is left of that once the animat has died
    fading: float = 0.5  # what each try leaves of that, in a wholly random world
    confidence: float = 1.0  # the weight of the bound for a seldom tried action
    jolt: float = 0.3  # standard errors of a concept's value that are added to it at random, on average

    # Change
    evidence: float = 20.0  # in nats: how unlikely the latest outcomes must be, had nothing changed

    # Needs
    nearly_empty: float = 0.05
    low: float = 0.3  # a death that takes a need from below this to nearly empty is starvation
    steepness: float = 4.0  # the power by which urgency rises, and curiosity falls, as a level falls
    caution: float = 0.02  # over an action's tries, this is added to its chance of death
    near_horizon: float = 10.0  # the horizon, in steps, at which empty needs take half of wellbeing
    level_values: float = 2.0**20  # the most nodes or situations x points x actions that are planned for
