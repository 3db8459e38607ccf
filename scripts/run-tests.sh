#!/bin/sh
# Usage: run-tests.sh BUILD-FOLDER [CTEST-OPTION]...
# Runs ctest, then lists the tests that skipped themselves, which ctest counts as passed.
set -eu

build=$1
shift
status=0
"$(dirname "$0")/with-perf-access.sh" ctest --test-dir "$build" --parallel "$(nproc)" \
    --output-on-failure --no-tests=error "$@" || status=$?
grep -h '^SKIPPED: ' "$build/Testing/Temporary/LastTest.log" | sort | uniq -c
exit "$status"
