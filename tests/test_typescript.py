"""With `make test-typescript`, which builds the client first."""

import re
import subprocess
from pathlib import Path

GAME = Path(__file__).parents[1] / "clients" / "typescript" / "dist" / "example" / "catch.js"


def test_an_animat_trained_from_typescript_goes_on_from_python(shared_server):
    played = subprocess.run(["node", GAME, shared_server.address], capture_output=True, text=True, check=True)
    assert int(re.findall(r"won (\d+) of 100", played.stdout)[-1]) > 85
    with shared_server.connect() as server, (basket := server.animat("basket")).session(learn=False) as trial:
        assert trial.step({"thing": "apple", "height": 1, "offset": 1}) == "right"
        basket.session().step({"thing": "stone", "height": 1, "offset": 0})
        assert basket.tick == 400 * 6 + 1
