"""How an environment's spaces become an animat's body. The adapters share this."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np

from animat_client.blocking import Animat, Server
from animat_client.body import Number
from animat_client.errors import InvalidInput, NotFound
from animat_client.spaces import Kind, Space, describe_actions, describe_sensors, observation_encoder

UNBOUNDED = 1e6  # a bound beyond this says nothing about where a number usually lies
SAMPLED_TICKS = 2000
LONGEST_EVALUATION = 10_000  # ticks in an episode, for environments that have no time limit


class Wiring:
    """
    Args:
        attribute: gives the environment's attribute of this name, or None.
        random_play: gives observations, for numbers that have no bounds.
    """

    def __init__(
        self,
        observations: Space,
        actions: Space,
        attribute: Callable[[str], Any],
        random_play: Callable[[], Iterable[Any]],
    ) -> None:
        def names(of: str, default: Sequence[str]) -> list[str]:
            stated = [] if (given := attribute(of)) is None else list(given)
            # A wrapper may have changed the space that the names were made for.
            return stated if len(stated) == len(default) or not default else list(default)

        described, (action_names, self.actions) = describe_sensors(observations), describe_actions(actions)
        sensors = names("sensor_names", [name for name, _ in described])
        if len(set(sensors)) < len(sensors):
            raise InvalidInput(f"sensors: the observation's parts should have different names, got {sensors}")
        self._kinds = dict(zip(sensors, (kind for _, kind in described), strict=True))
        self.needs, self._action_names = names("need_names", []), names("action_names", action_names)
        self.encode, self._random_play = observation_encoder(observations), random_play
        self.takes_masks = isinstance(actions, gymnasium.spaces.Discrete)
        self._seen: Any = None

    def open(self, server: Server, name: str, **options: Any) -> Animat:
        try:
            stored = server.animat(name).sensors
        except NotFound:
            stored = {}
        # An existing animat keeps its cut points: they are what its concepts mean.
        kinds = {
            sensor: stored[sensor]
            if isinstance(kind, Number) and isinstance(stored.get(sensor), Number)
            else self._bounded(kind, place)
            for place, (sensor, kind) in enumerate(self._kinds.items())
        }
        return server.animat(name, sensors=kinds, needs=self.needs, actions=self._action_names, **options)

    def _bounded(self, kind: Kind, place: int) -> Kind:
        """Replaces each missing bound by one taken from random play."""
        if not isinstance(kind, Number) or max(-kind.low, kind.high) <= UNBOUNDED:
            return kind
        if self._seen is None:
            self._seen = np.array([self.encode(observation) for observation in self._random_play()])
        lowest, highest = float(self._seen[:, place].min()), float(self._seen[:, place].max())
        margin = 0.1 * (highest - lowest) or 1.0
        low = kind.low if kind.low >= -UNBOUNDED else lowest - margin
        return replace(kind, low=low, high=kind.high if kind.high <= UNBOUNDED else highest + margin)

    def feedback(self, reward: Any, info: dict[str, Any]) -> dict[str, Any]:
        """A step's keywords: the needs if it has any, or else the reward. Arrays give a row per session."""
        if not self.needs:
            return {"reward": np.asarray(reward, float)}
        if not all(need in info.get("needs", ()) for need in self.needs):
            raise InvalidInput(
                "needs: an environment with need_names must give their levels in info['needs']"
            )
        return {"needs": np.transpose([info["needs"][need] for need in self.needs])}


def usable_masks(masks: Any, ended: Any) -> Any:
    """Some environments allow nothing once an episode is over."""
    if masks is None:
        return None
    allowed = np.asarray(masks) != 0
    return allowed | (np.asarray(ended, bool) & ~allowed.any(axis=-1))[..., None]
