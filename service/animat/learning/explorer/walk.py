"""One tick of the explorer: take in the last result, then go through the phases until an action emerges."""

from animat.learning.explorer import probing, selection
from animat.learning.explorer.cursor import Cursor, Kind, Phase, Visit
from animat.learning.explorer.geometry import ANCHOR, Facts
from animat.learning.explorer.memory import Situation
from animat.learning.explorer.mind import MOST_TRIES, ExplorerSettings, Mind
from animat.learning.kernels import Array, draw

RECOGNITION_RISK, STUDY_RISK = 0.002, 1e-5  # of taking a false bump for a wall
HEARINGS = 3  # of a label that differs from the guess, before it is believed
AUDIT = 0.05  # the share of recognitions that ignore the links, while learning
THIN_WALLS_FOR, CHANGING_FOR = 1000, 200  # recognitions, after an assumption was contradicted
MOST_MOVES = 5000  # in one visit
LONGEST_LEG = 10_000


class Walk:
    """Changes the cursor, and the mind too if the session learns."""

    def __init__(
        self, mind: Mind, settings: ExplorerSettings, cursor: Cursor, learns: bool, random: Array, sensed: int
    ) -> None:
        self.mind, self.settings, self.cursor, self.learns = mind, settings, cursor, learns
        self.geometry, self.memory, self.random, self.sensed = mind.geometry, mind.memory, random, sensed
        self.fast = settings.recognition == "fast"

    @property
    def visit(self) -> Visit:
        return self.cursor.visit

    @property
    def solid(self) -> bool:
        return self.fast and not (self.cursor.thin_walls or self.mind.thin_walls)

    def facts(self) -> Facts:
        """All that it believes of the surroundings now. What it measured overrules the rest."""
        visit, still = self.visit, not (self.cursor.changing or self.mind.changing)
        facts = visit.measured.over(visit.linked)
        if self.fast and self.settings.carry and still:
            facts = facts.over(visit.carried)
        return self.geometry.spread(facts) if self.solid else facts

    def arrive(self, move: int | None = None) -> None:
        """Makes this cell the anchor. Given the move that led here, it keeps what it knew."""
        old, cursor, geometry = self.visit, self.cursor, self.geometry
        cursor.visit, cursor.bumps = Visit(sensed=self.sensed), 0
        if move is not None and self.fast:
            self.visit.carried = geometry.shifted(old.measured.over(old.carried), move)
        if self.settings.links and not (self.learns and self.mind.links.links and draw(self.random) < AUDIT):
            self.visit.linked = self.mind.links.predict(self.sensed)
        for holder in (cursor, self.mind) if self.learns else (cursor,):
            holder.thin_walls, holder.changing = max(0, holder.thin_walls - 1), max(0, holder.changing - 1)

    def give_up(self, reason: str) -> None:
        if self.cursor.trip.state == "following":
            self.cursor.trip.state, self.cursor.trip.reason = "failed", reason  # type: ignore[assignment]

    def take_outcome(self, feasible: bool) -> bool:
        """Takes in how the last move went. False if it failed, and is to be tried again."""
        cursor, visit, geometry = self.cursor, self.visit, self.geometry
        walked = geometry.edge(visit.position, cursor.move) & visit.measured.free
        cursor.bumps += not feasible
        if not feasible and cursor.bumps < (MOST_TRIES if walked else self._tries()):
            return False
        if self.learns and feasible and (walked or cursor.bumps):
            self.mind.note_reliability(cursor.bumps > 0)
        cursor.bumps = 0
        if self.learns and self.settings.links and self.mind.readings and not walked:
            self.mind.links.record(visit.sensed, visit.position, cursor.move, feasible)
        self._note(geometry.outcome(visit.position, cursor.move, feasible))
        if cursor.kind != "travel":
            visit.position += geometry.steps[cursor.move] if feasible else 0
            visit.depth += 1
            if visit.feature >= 0 and (
                not feasible or visit.depth >= len(self.memory.features[visit.feature])
            ):
                visit.tried, visit.feature = visit.tried | 1 << visit.feature, -1
        elif feasible:
            cursor.trip.moved += cursor.trip.state == "following"
            self.arrive(cursor.move)
        else:
            self.give_up("blocked")
        return True

    def _tries(self) -> int:
        cursor = self.cursor
        if cursor.kind == "travel" and cursor.trip.state == "following":
            return MOST_TRIES
        return self.mind.tries_for(STUDY_RISK if cursor.kind == "study" else RECOGNITION_RISK)

    def _note(self, outcome: Facts) -> None:
        """Adds what a try showed, and drops whatever assumption that contradicts."""
        visit, geometry = self.visit, self.geometry
        visit.measured = outcome.over(visit.measured)
        if outcome.contradictions(visit.linked):
            visit.linked = Facts()
        if not self.fast:
            return
        holders = (self.cursor, self.mind) if self.learns else (self.cursor,)
        if geometry.shows_thin_wall(visit.measured):
            for holder in holders:
                holder.thin_walls = THIN_WALLS_FOR
        if outcome.contradictions(geometry.spread(visit.carried) if self.solid else visit.carried):
            visit.carried = Facts()
            for holder in holders:
                holder.changing = CHANGING_FOR

    def take_label(self, name: str) -> None:
        """Takes in the answer to a guess. Without one, nothing is learned."""
        visit = self.visit
        asked_again, visit.phase = visit.phase == Phase.ASKING, Phase.LEAVING
        if not self.learns or not (name or asked_again):
            return
        if name and asked_again and name != self.memory.labels[visit.label]:
            return  # the teacher is unsure
        if name:
            visit.label, visit.hearings = self.memory.label_id(name), visit.hearings + 1
        if name and visit.label != visit.guess and visit.hearings < HEARINGS:
            visit.phase = Phase.ASKING
        elif self.fast:
            rules = probing.fitting(self.mind.rules(self.solid), self.facts())
            if visit.label == visit.guess and rules:
                self.mind.credit(list(dict.fromkeys(r.source for r in rules if r.label == visit.label)))
            else:
                visit.phase = Phase.SURVEYING
        else:
            own = [situation for situation in self._candidates() if situation.label == visit.label]
            self.mind.credit(own)
            total = sum(situation.count for situation in own)
            if visit.label != visit.guess or any(
                2 * s.count >= total and self.memory.is_working(s) for s in own
            ):
                visit.phase = Phase.STUDYING

    def labels_in_play(self) -> dict[int, float]:
        """The weight of each label that what it knows has not ruled out."""
        if self.fast:
            return probing.label_weights(probing.fitting(self.mind.rules(self.solid), self.facts()))
        return selection.label_counts(self._candidates())

    def _candidates(self) -> list[Situation]:
        visit, told = self.visit, self.memory.values_in(self.visit.linked)
        tried = {
            f: value for f, value in self.memory.values_in(visit.measured).items() if visit.tried >> f & 1
        }
        return selection.candidates(self.memory, told | tried, auxiliary=self.settings.recognition != "plain")

    def next_action(self, asks: bool) -> tuple[Kind, int] | None:
        """The next move or guess of this visit. None once it is over, with the explorer at the anchor."""
        self.visit.moves += 1
        while True:
            visit = self.visit
            if visit.moves > MOST_MOVES:
                self._abandon()
            elif visit.feature >= 0 and (visit.depth or visit.position == ANCHOR):
                return "probe" if visit.phase == Phase.RECOGNISING else "study", self.memory.features[
                    visit.feature
                ][visit.depth]
            elif visit.phase == Phase.RECOGNISING and self.fast:
                if (move := self._probe()) is not None:
                    return "probe", move
            elif visit.phase == Phase.SURVEYING:
                if path := self.geometry.nearest(visit.position, visit.measured.free, ~visit.measured.known):
                    return "study", path[0]
                self._learn()
            elif visit.position != ANCHOR:
                passable = self.facts().free if self.solid else visit.measured.free
                if path := self.geometry.paths(visit.position, passable & self.geometry.inside).get(
                    ANCHOR, ()
                ):
                    return "return", path[0]
                self._abandon()
            elif visit.phase == Phase.RECOGNISING:
                self._select()
            elif visit.phase == Phase.STUDYING:
                self._study()
            elif visit.phase == Phase.LEAVING:
                return None
            else:
                if visit.phase == Phase.ANSWERING:
                    self._advance_route()
                if asks:
                    return "guess", 0
                visit.phase = Phase.LEAVING

    def travel(self) -> int:
        """The next move of the route, or else of roaming."""
        cursor, geometry = self.cursor, self.geometry
        if cursor.trip.state == "following":
            return cursor.trip.legs[cursor.trip.leg][0]
        moves = [
            move for move in geometry.moves if not geometry.edge(ANCHOR, move) & self.visit.measured.blocked
        ]
        return self.mind.roaming.choose(cursor.place, moves or geometry.moves, self.learns, self.random)

    def _abandon(self) -> None:
        self.give_up("lost")
        self.arrive()

    def _probe(self) -> int | None:
        facts = self.facts().within(self.geometry.inside)
        move, guess = self.mind.fast_choice(self.solid, facts, self.visit.position)
        if move is None:
            self.visit.guess, self.visit.phase = guess, Phase.ANSWERING
        return move

    def _select(self) -> None:
        """Picks the next feature to try, or else the guess."""
        visit, candidates, told = self.visit, self._candidates(), self.memory.values_in(self.visit.linked)
        untried = [f for f in range(len(self.memory.features)) if not visit.tried >> f & 1 and f not in told]
        useful = selection.splitting(candidates, untried)
        if not useful and self.settings.recognition == "plain":
            # With no auxiliary concept to rule it out, the survivor must pass every feature.
            useful = [f for f in untried if any(f in candidate.values for candidate in candidates)]
        if not useful:
            visit.guess, visit.phase = (
                selection.likeliest(selection.label_counts(candidates)),
                Phase.ANSWERING,
            )
        elif self.settings.recognition == "selection":
            visit.feature, visit.depth = (
                max(useful, key=lambda f: selection.selection_score(candidates, f)),
                0,
            )
        else:
            visit.feature, visit.depth = useful[int(draw(self.random) * len(useful))], 0

    def _study(self) -> None:
        """Tries every feature whose value here was not measured, and then decides whether to survey."""
        visit, values = self.visit, self.memory.values_in(self.visit.measured)
        if outstanding := [f for f in range(len(self.memory.features)) if f not in values]:
            visit.feature, visit.depth = outstanding[0], 0
            return
        situation = self.memory.complete(visit.label, values)
        if situation.survey is None and (situation.wants_survey or self.memory.rivals(situation)):
            visit.phase = Phase.SURVEYING
        else:
            self._learn(situation)

    def _learn(self, situation: Situation | None = None) -> None:
        """Ends a study. Without a situation, the place has just been surveyed."""
        visit, memory, survey = self.visit, self.memory, self.visit.measured.within(self.geometry.inside)
        if situation is None and self.fast:
            for same in [other for other in memory.situations if other.survey == survey]:
                memory.situations.remove(same)
            memory.settle_rivalry(memory.add(visit.label, memory.values_in(survey)), survey)
        elif situation is None:
            memory.settle_rivalry(memory.complete(visit.label, memory.values_in(survey)), survey)
        elif situation.survey:
            memory.settle_rivalry(situation, situation.survey)
        if self.settings.recognition == "plain":
            memory.drop_auxiliaries()
        self.mind.memory_changed()
        visit.phase = Phase.LEAVING

    def _advance_route(self) -> None:
        trip = self.cursor.trip
        if trip.state != "following" or not trip.moved:
            return
        if trip.legs[trip.leg][1] != self.visit.guess:
            if trip.moved >= LONGEST_LEG:
                self.give_up("too_far")
        elif trip.leg + 1 == len(trip.legs):
            trip.state = "arrived"
        else:
            trip.leg, trip.moved = trip.leg + 1, 0
