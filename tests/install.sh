#!/bin/sh
# Installs a wheel, and then the repository by its git URL, and runs the demo from an empty folder with each.
# Usage: tests/install.sh [wheel]; with that word, the wheel alone.
set -eu
repository=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"${PYTHON:-python3}" -m venv "$scratch/venv"
pip="$scratch/venv/bin/pip --quiet"
mkdir "$scratch/empty"
cd "$scratch/empty"
export NUMBA_CACHE_DIR="$scratch/kernels"

$pip wheel --no-deps --wheel-dir "$scratch" "$repository"
check() {
    $pip install "$1"
    "$scratch/venv/bin/animat" demo
    $pip uninstall --yes animat
}
check "$scratch"/animat-*.whl
[ "${1:-}" = wheel ] || check "git+file://$repository"
