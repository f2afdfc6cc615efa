"""`animat demo meadow`: one world, a client process for each herd, and a server that they share.

The world runs here. While a herd's client or the server is away, its creatures sleep and the world goes on.
"""

import multiprocessing
import signal
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from statistics import fmean
from typing import Any

from rich.console import Group
from rich.live import Live
from rich.text import Text

import animat_client
from animat.cli.demos.stage import Stage
from animat.cli.output import console
from animat.cli.training import OPENING
from animat_client.worlds.meadow import HEIGHT, WIDTH, Meadow

HERD = 4
STEP_SECONDS = 0.01
PATIENCE_SECONDS = 0.05  # for a herd's actions, before the world goes on without them
COLOURS = ["red", "yellow", "magenta", "white", "cyan"]


def drive(address: str, name: str, members: list[str], world: Connection) -> None:
    """A client process: takes the observations of its creatures, and sends back their actions."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with animat_client.connect(address, retry_for=300) as server, suppress(EOFError, OSError):
        animat = server.animat(name)
        # By name, so that a client which rejoins takes the place of the one that was killed.
        sessions = {member: animat.session(member) for member in members}
        world.send({})
        while True:
            seen = world.recv()
            sensors, needs, dead = zip(*seen.values(), strict=True)
            actions = server.batch(sessions[member] for member in seen).step(sensors, needs, terminated=dead)
            world.send(
                {member: int(action) for member, action in zip(seen, actions, strict=True) if action >= 0}
            )


class Herd:
    def __init__(self, address: str, number: int, members: list[str]) -> None:
        self._address, self.name, self.members, self.colour = (
            address,
            f"herd_{number}",
            members,
            COLOURS[number % len(COLOURS)],
        )
        self.lives, self.starts = deque[int](maxlen=8), 0
        self._start()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self.process = context.Process(
            target=drive, args=(self._address, self.name, self.members, theirs), daemon=True
        )
        self.process.start()
        theirs.close()
        self.owes_reply, self.starts = True, self.starts + 1

    def tell(self, seen: dict[str, Any]) -> None:
        if seen and not self.owes_reply:
            self.owes_reply = True
            with suppress(OSError):
                self._pipe.send(seen)

    def actions(self, seconds: float) -> dict[str, int]:
        try:
            if self.owes_reply and self._pipe.poll(seconds):
                self.owes_reply, actions = False, dict(self._pipe.recv())
                return actions
        except (EOFError, OSError):
            self.process.join()
            self._start()
        return {}


def _picture(world: Meadow, herds: list[Herd], status: str) -> Group:
    marks = dict.fromkeys(world.plants, ('" ', "green")) | dict.fromkeys(world.ponds, ("~~", "blue"))
    lines = []
    for number, herd in enumerate(herds):
        living = [world.creatures[member] for member in herd.members if member in world.creatures]
        marks |= dict.fromkeys((creature.cell for creature in living), (f"{number} ", f"bold {herd.colour}"))
        ages = " ".join(f"{creature.age:4}" for creature in living)
        lives = f"{fmean(herd.lives):.0f}" if herd.lives else "-"
        lines.append(
            Text(
                f"{herd.name}  pid {herd.process.pid}  starts {herd.starts}  past lives {lives:>4}  ages {ages}",
                herd.colour,
            )
        )
    rows = (
        Text.assemble(*(marks.get((x, y), (". ", "bright_black")) for x in range(WIDTH)))
        for y in range(HEIGHT)
    )
    return Group(*rows, *lines, Text(status))


def _run(stage: Stage, world: Meadow, herds: list[Herd], steps: int, screen: Live) -> None:
    (observations, infos), dead, step = world.reset(seed=1), dict[str, bool](), 0
    kills = {steps // 3: lambda: herds[0].process.kill(), 2 * steps // 3: lambda: stage.process.kill()}
    with ThreadPoolExecutor(1) as janitor:
        restart = janitor.submit(lambda: None)
        while step < steps:
            started = time.monotonic()
            kills.pop(step, lambda: None)()
            if restart.done() and stage.process.poll() is not None:
                restart = janitor.submit(stage.restart)
            for herd in herds:
                present = (member for member in herd.members if member in observations)
                herd.tell(
                    {
                        m: (observations[m], list(infos[m]["needs"].values()), dead.get(m, False))
                        for m in present
                    }
                )
            actions = {m: action for herd in herds for m, action in herd.actions(PATIENCE_SECONDS).items()}
            ages = {member: creature.age for member, creature in world.creatures.items()}
            observations, _, dead, _, infos = world.step(
                {m: action for m, action in actions.items() if m in ages}
            )
            for herd in herds:
                herd.lives.extend(ages[member] + 1 for member in herd.members if dead.get(member))
            step += bool(actions)
            server = f"server pid {stage.process.pid}" if restart.done() else "the server is restarting"
            screen.update(
                _picture(world, herds, f"step {step:,} of {steps:,}  {server}  (kill -9 any of them)")
            )
            time.sleep(max(0, STEP_SECONDS * console.is_terminal - (time.monotonic() - started)))


def run_demo(steps: int, clients: int) -> None:
    world = Meadow(HERD * clients)
    console.print(
        'Each herd shares one animat, which must find plants (") and ponds (~~). One that does nothing lives 100 steps.'
    )
    console.print("A client is killed after a third of the steps, and the server after two thirds.")
    with Stage() as stage, animat_client.connect(stage.address) as server:
        with console.status(OPENING):
            for number in range(clients):
                body = {
                    "sensors": world.sensor_names,
                    "needs": world.need_names,
                    "actions": world.action_names,
                }
                server.animat(f"herd_{number}", **body, seed=number, discount=0.9)  # type: ignore[arg-type]
        herds = [
            Herd(stage.address, n, world.possible_agents[HERD * n : HERD * (n + 1)]) for n in range(clients)
        ]
        try:
            with Live(console=console, refresh_per_second=15) as screen:
                _run(stage, world, herds, steps, screen)
        finally:
            for herd in herds:
                herd.process.kill()
        console.print(
            "\n"
            + ", ".join(f"{name} has learned from {tick:,} ticks" for name, _, tick in server.animats())
            + "."
        )
