"""What each schema stored still opens, whole, and goes on learning."""

import json
import shutil
from pathlib import Path

import pytest

from benchmarks.servers import ServerProcess
from tests.support import live
from tests.upgrades.record import IN_JOURNAL, KNOWLEDGE, TICKS


@pytest.mark.parametrize("source", ["database", "export"])
@pytest.mark.parametrize(
    "folder", sorted(Path(__file__).parent.glob("[0-9]*[0-9]")), ids=lambda folder: folder.name
)
def test_stored_animats_go_on_learning(folder, source, tmp_path, request):
    if source == "database":
        db = str(shutil.copy(folder / "database.sqlite", tmp_path))
    else:
        db = request.getfixturevalue("postgres").new_database()
    with ServerProcess(db) as process, process.connect() as server:
        if source == "export":
            server.import_animats(folder / "export.animat")
        known = sorted(map(tuple, json.loads((folder / "knowledge.json").read_text())))
        assert sorted(process.sql(KNOWLEDGE)) == known
        for name, _, tick in server.animats():
            assert tick == TICKS + IN_JOURNAL * name.endswith("busy")
            live(server.animat(name), 100, seed=1)
            assert server.animat(name).tick == tick + 100
        changed = {row[0] for row in set(process.sql(KNOWLEDGE)) - set(known)}
        assert changed >= {"forest", "merge", "forager"}
