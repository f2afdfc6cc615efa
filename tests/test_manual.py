"""The examples, and the code in the manual, do what they say."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from benchmarks.servers import ServerProcess
from tests.support import born, live, require

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def output(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def example(name, argument):
    return output(sys.executable, ROOT / "examples" / name, argument)


def test_your_own_world_and_its_table_in_pandas(shared_server):
    assert re.findall(r"In (\w+) it will (\w+)", example("own_world.py", shared_server.address)) == [
        ("sun", "open"),
        ("hail", "close"),
    ]
    assert re.search(r"close +open\n(.*\n)*.*weather = sun", example("sql_from_pandas.py", shared_server.db))


def test_the_gymnasium_task(shared_server):
    assert example("gymnasium_task.py", shared_server.address).startswith("Mean return: -13.")


def test_the_many_agents(shared_server):
    young, _, old = map(int, re.findall(r": (\d+)", example("many_agents.py", shared_server.address)))
    assert old < young / 2


def test_the_grpcurl_tick(shared_server):
    require(shutil.which("grpcurl"), "grpcurl is not installed")
    replies = output(ROOT / "examples" / "grpcurl_tick.sh", shared_server.address)
    assert re.findall(r'"action": "(\w+)"', replies)[1:] == ["eat"]


def test_the_readme_and_the_tutorial(tmp_path):
    """But for the blocks that install it or start a server, which have a comment that says so."""
    programs = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with ServerProcess(str(tmp_path / "animat.db")) as process:
        for page, name in ("README.md", "tom.py"), ("docs/tutorial.md", "rover.py"):
            program = "import random; random.seed(1)\n" + "\n".join(blocks(page, "python"))
            (tmp_path / name).write_text(program.replace("127.0.0.1:7420", process.address))
        output(sys.executable, "tom.py", cwd=tmp_path)
        concept, positive, negative = process.sql(blocks("README.md", "sql")[0])[0]
        assert (concept, positive > 50, negative) == ("fish AND green", True, 0)

        script = "".join(block for block in blocks("docs/tutorial.md", "sh") if "#" not in block)
        shown = output("sh", "-ec", script, cwd=tmp_path, env=os.environ | {"PATH": programs})
    assert "It chooses 'charge'" in shown
    assert "It chooses 'dig'" in shown


@pytest.mark.filterwarnings("ignore:pandas only supports")
def test_the_ten_questions_have_answers(own_server):
    with own_server.connect() as server:
        live(tom := born(server, "tom", "forest"), 1200)
        tom.record_score([1, 2])
        live(tom.fork("kitten", seed=2), 300)
        live(born(server, "robot", "explorer"), 800)
    questions, sqlite = blocks("docs/sql.md", "sql"), own_server.engine.name == "sqlite"
    shell = require(shutil.which("sqlite3" if sqlite else "psql"), "the database's shell is not installed")
    assert len(questions) == 10
    for query in questions:
        table = pd.read_sql(query, own_server.engine.raw_connection())
        lines = output(
            shell, *([] if sqlite else ["-AtX", "-v", "ON_ERROR_STOP=1"]), own_server.db, input=query
        )
        assert len(table) == len(lines.splitlines()) > 0, query
