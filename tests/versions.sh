#!/bin/sh
# Runs tests against a read-only install of the wheel: with the lowest dependency versions that it allows on
# Python 3.11, and with the newest on the newest Python that numba supports. uv finds or fetches each Python.
set -eu
repository=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
uv="$repository/.venv/bin/uv --quiet"
$uv build --wheel --out-dir "$scratch" "$repository"
cp -r "$repository/tests" "$repository/benchmarks" "$repository/pyproject.toml" "$scratch"
cd "$scratch"

check() {
    $uv venv --python "$1" "$2"
    $uv pip install --python "$2" --resolution "$2" --requirements "$repository/pyproject.toml"
    $uv pip install --python "$2" "$(echo animat-*.whl)[test]"
    "$repository/.venv/bin/uv" pip list --python "$2" | grep -E "^(grpcio|numba|numpy|protobuf|sqlalchemy) "
    chmod -R a-w "$2"
    touch "$2.installed"
    PYTHONDONTWRITEBYTECODE=1 NUMBA_CACHE_DIR="$scratch/kernels" "$2/bin/pytest" -q \
        tests/test_commands.py tests/test_access.py tests/test_adapters.py tests/test_protocol.py tests/upgrades \
        tests/test_storage.py tests/dashboard
    test -z "$(find "$2" -newer "$2.installed")"  # root could have written there
}

check "${OLD_PYTHON:-3.11}" lowest-direct &
check "${NEW_PYTHON:-3.15}" highest
wait $!
