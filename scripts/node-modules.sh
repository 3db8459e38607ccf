#!/bin/sh
# Installs the packages of package-lock.json in node_modules/, unless they are there already.
# The tests and the linters may call it at the same time.
set -eu
cd "$(dirname "$0")/.."

exec 9<package-lock.json
flock 9
# The copy is made last, so an install that was interrupted is done again.
installed=node_modules/.installed-lock.json
cmp -s package-lock.json "$installed" && exit 0
npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >&2 9<&-
cp package-lock.json "$installed"
