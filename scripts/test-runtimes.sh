#!/bin/sh
# Usage: test-runtimes.sh PROGRAM FOLDER [UNITTEST-ARGUMENT]...
# Runs tests/runtimes. Debian's Python and Go are too old, so those are installed in FOLDER.
set -eu

RINGTAIL=$(realpath "$1")
mkdir -p "$2"
folder=$(realpath "$2")
shift 2
cd "$(dirname "$0")/.."

RINGTAIL_PYTHON=$folder/conda/bin/python3.13
RINGTAIL_GO=$folder/conda/bin/go
if [ ! -x "$RINGTAIL_PYTHON" ] || [ ! -x "$RINGTAIL_GO" ]; then
    if ! command -v micromamba >/dev/null; then
        echo "Python 3.13 and Go come from conda-forge, which needs micromamba on the PATH." >&2
        echo "Install micromamba, or put both in $folder/conda/bin yourself." >&2
        exit 1
    fi
    micromamba create --yes --quiet --prefix "$folder/conda" --override-channels \
        --channel conda-forge python=3.13 go-nocgo
fi

export RINGTAIL RINGTAIL_PYTHON RINGTAIL_GO
export PYTHONPATH="$PWD/tests/cli:$PWD/tests/runtimes"
export GOCACHE="$folder/go-cache" GOTOOLCHAIN=local CGO_ENABLED=0
[ $# -gt 0 ] || set -- test_runtimes
exec scripts/with-perf-access.sh python3 -B -m unittest -v "$@"
