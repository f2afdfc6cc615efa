"""A demo's server."""

import tempfile
from pathlib import Path
from typing import Self

from animat.cli import output
from animat.cli.local import start_server
from animat.storage.reader import Reader


class Stage:
    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory()
        self.db = str(Path(self._folder.name, "demo.db"))
        self.process, self.address = start_server(self.db)

    def restart(self) -> None:
        """Kills the server, if it still runs, and starts another."""
        self.process.kill()
        self.process.wait()
        self.process, _ = start_server(self.db, "--listen", self.address)

    def ask(self, question: str, query: str) -> None:
        output.console.print(f"\n{question} Ask the database:\n\n{query};\n")
        output.print_table(*Reader(self.db).query(query, 20))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        self._folder.cleanup()
