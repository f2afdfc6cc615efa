"""Gymnasium's spaces as an animat's sensors and actions."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from animat_client.body import Category, Flag, Number
from animat_client.errors import InvalidInput

MAX_ACTIONS = 1024
MAX_BOX_NUMBERS = 1024
MAX_WHOLE_CUTS = 32  # a Box of integers with no more values than this is cut between each two

Kind = Flag | Category | Number
Space = spaces.Space[Any]


def _element_names(prefix: str, shape: tuple[int, ...]) -> list[str]:
    return ["_".join([prefix, *map(str, index)]) for index in np.ndindex(shape)]


def _children(space: "spaces.Dict | spaces.Tuple[Any]", name: str) -> list[tuple[Any, str, Space]]:
    if isinstance(space, spaces.Dict):
        return [(key, f"{name}.{key}" if name else str(key), child) for key, child in space.items()]
    return [(place, f"{name or 'obs'}_{place}", child) for place, child in enumerate(space)]


def _number(low: float, high: float, whole: bool) -> Number:
    few = whole and 0 < high - low <= MAX_WHOLE_CUTS
    return Number(
        low, high if high > low else low + 1, (np.arange(low, high) + 0.5).tolist() if few else None
    )


def describe_sensors(space: Space, name: str = "") -> list[tuple[str, Kind]]:
    """A named sensor for each element of an observation. A number's bounds may still be infinite."""
    prefix = name or "obs"
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return [
            sensor for _, inner, child in _children(space, name) for sensor in describe_sensors(child, inner)
        ]
    if isinstance(space, spaces.Discrete):
        return [(name or "state", Category(range(space.start, space.start + space.n)))]
    if isinstance(space, spaces.MultiBinary):
        return [(element, Flag()) for element in _element_names(prefix, space.shape)]
    if isinstance(space, spaces.MultiDiscrete):
        kinds = [
            Category(range(start, start + n))
            for start, n in zip(space.start.flat, space.nvec.flat, strict=True)
        ]
        return list(zip(_element_names(prefix, space.shape), kinds, strict=True))
    if not isinstance(space, spaces.Box):
        raise InvalidInput(
            f"observation {prefix!r}: {type(space).__name__} spaces cannot be sensed. Wrap the environment in "
            "gymnasium.wrappers.FilterObservation to drop it, or TransformObservation to make flags or numbers of it"
        )
    if math.prod(space.shape) > MAX_BOX_NUMBERS or (
        space.dtype == np.uint8 and len(space.shape) > 1 and space.high.max() == 255
    ):
        raise InvalidInput(
            f"observation {prefix!r}: a Box of shape {space.shape} looks like an image, and concepts of single pixels "
            "do not work. Wrap the environment in gymnasium.wrappers.TransformObservation to extract a few meaningful "
            "flags or numbers, or use a neural learner"
        )
    whole = not np.issubdtype(space.dtype, np.floating)
    return [
        (element, Flag() if whole and (low, high) == (0, 1) else _number(float(low), float(high), whole))
        for element, low, high in zip(
            _element_names(prefix, space.shape), space.low.flat, space.high.flat, strict=True
        )
    ]


def observation_encoder(space: Space) -> Callable[[Any], Any]:
    """Makes an observation into an array in the order of `describe_sensors`, with categories as indices."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = [(key, observation_encoder(child)) for key, _, child in _children(space, "")]
        return lambda observation: np.concatenate([encode(observation[key]) for key, encode in parts])
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return lambda observation: np.ravel(observation - space.start)
    return np.ravel


def describe_actions(space: Space) -> tuple[list[str], Sequence[Any]]:
    """Each action's name, and what the environment is given for it. Several motors act as one combination."""
    if isinstance(space, spaces.Discrete):
        choices = [range(space.start, space.start + space.n)]
    elif isinstance(space, spaces.MultiDiscrete):
        choices = [
            range(start, start + n) for start, n in zip(space.start.flat, space.nvec.flat, strict=True)
        ]
    elif isinstance(space, spaces.MultiBinary):
        choices = [range(2)] * math.prod(space.shape)
    else:
        raise InvalidInput(
            f"actions: expected a Discrete, MultiDiscrete or MultiBinary space, got {space}. An animat picks from a "
            "list, so wrap a continuous one first: gymnasium.wrappers.DiscretizeAction(env, bins=5)"
        )
    if (count := math.prod(map(len, choices))) > MAX_ACTIONS:
        raise InvalidInput(
            f"actions: expected at most {MAX_ACTIONS}, but {space} has {count}. Wrap the environment in "
            "gymnasium.wrappers.TransformAction to offer only the useful combinations"
        )
    combinations = list(itertools.product(*choices))
    names = [",".join(map(str, combination)) for combination in combinations]
    if isinstance(space, spaces.Discrete):
        return names, choices[0]
    return names, [np.reshape(combination, space.shape).astype(space.dtype) for combination in combinations]
