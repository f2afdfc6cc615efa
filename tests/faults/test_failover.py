"""Several servers behind HAProxy, with the configuration in deploy/."""

import os
import shutil
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

from benchmarks.servers import free_port
from tests.faults.crowd import FULL, Crowd
from tests.support import Monitored, eventually, require

CONFIGURATION = Path(__file__).parents[2] / "deploy" / "haproxy.cfg"


def test_clients_see_only_a_pause_when_servers_die_hang_and_join(postgres):
    haproxy = require(
        shutil.which("haproxy") or shutil.which("haproxy", path="/usr/sbin"), "HAProxy is not installed"
    )
    db, front = postgres.new_database(), f"127.0.0.1:{free_port()}"
    with ExitStack() as stack:
        *three, fourth = servers = [stack.enter_context(Monitored(db)) for _ in range(4)]
        fourth.stop()
        addresses = {
            f"ANIMAT_SERVER_{number}": f"{server.address} port {server.monitor.rpartition(':')[2]}"
            for number, server in enumerate(servers, 1)
        }
        proxy = subprocess.Popen(
            [haproxy, "-f", CONFIGURATION], env=os.environ | addresses | {"ANIMAT_PROXY_BIND": front}
        )
        stack.callback(proxy.kill)

        def busiest():
            return max(three, key=lambda server: server.metric("animat_live_animats"))

        with Crowd(front, 12, populations=12, pause=0.02) as crowd:
            for _ in range(3 if FULL else 1):
                (killed := busiest()).stop(signal.SIGKILL)
                crowd.wait_for_progress()
                killed.start()

                (paused := busiest()).process.send_signal(signal.SIGSTOP)
                crowd.wait_for_progress()
                paused.process.send_signal(signal.SIGCONT)
                eventually(lambda: paused.metric("animat_live_animats") == 0)
                crowd.wait_for_progress()

            fourth.start()
            # A stream stays where it is. The next new request takes its population to the newcomer.
            eventually(
                lambda: all(c.animat.tick for c in crowd.clients) and fourth.metric("animat_ticks_total") > 20
            )
        print(f"The longest pause was {crowd.longest_pause():.1f} s")
        assert not FULL or crowd.longest_pause() < 10
