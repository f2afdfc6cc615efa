"""Makes the fixtures of the present schema, for every later release to open: python -m tests.upgrades.record"""

import json
import signal
import tempfile
from pathlib import Path

from animat.storage import revisions
from animat.storage.reader import Reader
from benchmarks.servers import ServerProcess
from tests.support import LEARNERS, born, live, live_on

KNOWLEDGE = """SELECT animat, concept, action, q FROM concept_values WHERE animat NOT LIKE '% busy'
    UNION ALL SELECT animat, label, moves, value FROM explorer_values WHERE animat NOT LIKE '% busy'"""
TICKS, IN_JOURNAL = 400, 20

if __name__ == "__main__":
    folder = Path(__file__).with_name(revisions.known()[0])
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch, ServerProcess(f"{scratch}/db") as process:
        server = process.connect()
        for learner in LEARNERS:
            live(born(server, learner, learner), TICKS)
        server.export(folder / "export.animat")
        for busy in [server.animat(learner).fork(f"{learner} busy") for learner in LEARNERS]:
            live_on(busy, busy.session("life"), IN_JOURNAL)
        process.stop(signal.SIGKILL)
        assert process.sql("SELECT 1 FROM animat_journal"), "a checkpoint came first; run it again"
        (folder / "knowledge.json").write_text(json.dumps(process.sql(KNOWLEDGE)) + "\n")
        Reader(process.db).back_up(folder / "database.sqlite")
