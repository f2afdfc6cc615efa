#!/bin/sh
# Regenerates proto/animat_proto. Run it as `make proto`, which installs the pinned generator.
set -eu
cd "$(dirname "$0")"
# Mapping the folder to animat_proto makes the generated imports match the Python package.
python -m grpc_tools.protoc -Ianimat_proto=animat/v1 \
    --python_out=. --grpc_python_out=. --mypy_out=quiet:. --mypy_grpc_out=quiet:. \
    animat_proto/animat.proto
