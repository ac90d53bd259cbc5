#!/usr/bin/env bash
# Run a command in a conda environment that holds QGIS: in_qgis.sh PREFIX COMMAND...
CONDA_PREFIX=$(cd "$1" && pwd) || exit 1
shift
export CONDA_PREFIX PATH="$CONDA_PREFIX/bin:$PATH"
for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do
    . "$script" >/dev/null 2>&1
done
exec "$@"
