"""Where to travel when there is no route: Q-learning over the client's names for places."""

from collections.abc import Sequence

from animat.learning.kernels import Array, draw

RATE, DISCOUNT, EXPLORATION = 0.5, 0.95, 0.1
MAX_PLACES = 16_384
UNNAMED = 0


class Roaming:
    def __init__(self, moves: int) -> None:
        self._unseen = [0.0] * moves
        self.q: dict[int, list[float]] = {}  # by a hash of the place's name, oldest first

    def learn(self, place_t: int, move_t: int, reward: float, place_tp1: int | None) -> None:
        """`place_tp1` is None if the episode terminated."""
        if place_t == UNNAMED:
            return
        target = reward + (0 if place_tp1 is None else DISCOUNT * max(self.q.get(place_tp1, self._unseen)))
        values = self.q.setdefault(place_t, self._unseen.copy())
        values[move_t] += RATE * (target - values[move_t])
        if len(self.q) > MAX_PLACES:
            del self.q[next(iter(self.q))]

    def choose(self, place: int, moves: Sequence[int], explores: bool, random: Array) -> int:
        if not (explores and draw(random) < EXPLORATION):
            values = self.q.get(place, self._unseen)
            best = max(values[move] for move in moves)
            moves = [move for move in moves if values[move] == best]
        return moves[int(draw(random) * len(moves))]
