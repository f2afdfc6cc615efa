"""The public API against a simple model, in random orders of calls, with kills."""

import uuid
from dataclasses import dataclass, field, replace

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from animat_client import Conflict, InvalidInput, NotFound
from benchmarks.servers import ServerProcess
from tests.faults.crowd import FULL
from tests.support import SMALL

NAMES, PICK = st.sampled_from("abc"), st.integers(0, 99)


@dataclass
class Pet:
    tick: int = 0
    discount: float = 0.5
    steps: tuple = ()  # the action and reward of each
    last_actions: dict = field(default_factory=dict)  # by the name of a session

    def copy(self):
        return replace(self, last_actions=dict(self.last_actions))


@dataclass
class Life:
    session: object
    pet: Pet
    name: str | None
    learns: bool
    action: str | None
    is_open: bool = True


class Machine(RuleBasedStateMachine):
    def __init__(self, process, file):
        super().__init__()
        self.process, self.file, self.server = process, file, process.connect(population=uuid.uuid4().hex)
        self.pets, self.lives, self.saved = {}, [], None

    def teardown(self):
        self.server.close()

    def pick(self, number):
        return list(self.pets)[number % len(self.pets)]

    @rule(name=NAMES)
    def create(self, name):
        if self.pets.setdefault(name, Pet()).discount == 0.5:
            self.server.animat(name, **SMALL, discount=0.5)
        else:
            with pytest.raises(Conflict):
                self.server.animat(name, **SMALL, discount=0.5)

    @precondition(lambda self: self.pets)
    @rule(which=PICK, name=st.sampled_from([None, "x", "y"]), resume=st.booleans(), learns=st.booleans())
    def open_session(self, which, name, resume, learns):
        pet, resume = self.pets[self.pick(which)], resume and learns and name is not None
        name = name if learns else None
        session = self.server.animat(self.pick(which)).session(name, resume=resume, learn=learns)
        assert session.last_action == (pet.last_actions.get(name) if resume else None)
        for life in self.lives:
            life.is_open &= not (name and life.pet is pet and life.name == name)
        pet.last_actions[name] = session.last_action
        self.lives.append(Life(session, pet, name, learns, session.last_action))

    @precondition(lambda self: self.lives)
    @rule(
        which=PICK,
        rewards=st.lists(st.sampled_from([-1.0, 0.0, 1.0, float("nan")]), min_size=1),
        ends=st.booleans(),
    )
    def tick(self, which, rewards, ends):
        life = self.lives[-1 - which % len(self.lives)]
        for place, reward in enumerate(rewards[:6]):
            call = life.session.end if ends and place == 2 else life.session.step
            if not (life.is_open and any(life.pet is pet for pet in self.pets.values())):
                with pytest.raises((NotFound, InvalidInput) if reward != reward else NotFound):
                    call({"fish"}, reward=reward)
            elif reward != reward:
                with pytest.raises(InvalidInput):
                    call({"fish"}, reward=reward)
            else:
                earlier, life.action = life.action, call({"fish"}, reward=reward)
                if life.learns:
                    life.pet.tick, life.pet.last_actions[life.name] = life.pet.tick + 1, life.action
                    life.pet.steps += ((earlier, reward),) if earlier else ()

    @precondition(lambda self: self.lives)
    @rule(which=PICK)
    def close(self, which):
        (life := self.lives[which % len(self.lives)]).is_open = False
        life.session.close()

    @precondition(lambda self: self.pets)
    @rule(which=PICK, discount=st.sampled_from([0.5, 0.75]))
    def set(self, which, discount):
        self.server.animat(self.pick(which)).set(discount=discount)
        self.pets[self.pick(which)].discount = discount

    @precondition(lambda self: self.pets)
    @rule(which=PICK, name=NAMES)
    def fork(self, which, name):
        original = self.server.animat(self.pick(which))
        if name in self.pets:
            with pytest.raises(Conflict):
                original.fork(name)
        else:
            self.pets[original.fork(name).name] = self.pets[original.name].copy()

    @rule(name=NAMES)
    def delete(self, name):
        self.server.delete(name)
        self.pets.pop(name, None)

    @rule(restore=st.booleans())
    def save_or_restore(self, restore):
        if restore and self.saved is not None:
            self.server.restore(self.file)
            self.pets = {name: pet.copy() for name, pet in self.saved.items()}
        else:
            self.server.export(self.file)
            self.saved = {name: pet.copy() for name, pet in self.pets.items()}

    @precondition(lambda self: any(pet.steps for pet in self.pets.values()))
    @rule(hard=st.booleans())
    def interrupt(self, hard):
        if hard and FULL:
            self.process.restart()
        else:  # the server drops the population unsaved, and recovers it from the journal
            self.process.sql("UPDATE animat_population SET epoch = epoch + 1")

    @invariant()
    def agrees(self):
        assert self.server.animats() == [(name, "forest", pet.tick) for name, pet in self.pets.items()]
        for name, pet in self.pets.items():
            animat = self.server.animat(name, discount=pet.discount)
            assert tuple((step.action, step.rewards["energy"]) for step in animat.history()) == pet.steps


@pytest.mark.timeout(3600)
@pytest.mark.thorough("postgres")
def test_the_api_agrees_with_a_model(db, tmp_path):
    with ServerProcess(db) as process:
        size = settings(max_examples=60 if FULL else 8, stateful_step_count=40)
        run_state_machine_as_test(lambda: Machine(process, tmp_path / "saved"), settings=size)
