#!/bin/sh
# Usage: lint.sh BUILD-FOLDER | --format
# The folder has the compile_commands.json of a build with tests.
# ANALYZER_NODES limits the static analyzer's search in each function; the default is clang's own.
set -eu
cd "$(dirname "$0")/.."

files() {
    find .ci bench cli demo examples fuzz include scripts src tests viewer -type f \( "$@" \) | sort
}

if [ "$1" = --format ]; then
    files -name '*.[ch]' -o -name '*.cpp' | xargs clang-format -i
    exit
fi

status=0
files -name '*.[ch]' -o -name '*.cpp' | xargs clang-format --dry-run --Werror || status=1
files -name '*.sh' -o -name '*.bash' -o -name run | xargs shellcheck || status=1
files -name '*.py' | xargs -r flake8 --max-line-length 100 || status=1
files -name '*.rs' | xargs rustfmt --check || status=1
scripts/node-modules.sh
files -name '*.js' -o -name '*.[cm]js' | xargs node_modules/.bin/eslint || status=1
node_modules/.bin/tsc --project viewer || status=1
files -name '*.java' | xargs javac -Xlint:all -Werror -d "$1" || status=1
files -name '*.go' | xargs gofmt -d | (! grep .) || status=1
files -name '*.go' | xargs -n 1 go vet || status=1
# clang-tidy counts the warnings that it hid in system headers; that line is dropped.
budget=max-nodes=${ANALYZER_NODES:-225000}
report=$(files -name '*.c' | xargs -P "$(nproc)" -n 4 clang-tidy -p "$1" --quiet \
    --extra-arg=-Xclang --extra-arg=-analyzer-config --extra-arg=-Xclang --extra-arg="$budget" \
    2>&1) || status=1
printf '%s\n' "$report" | grep -v -e '^[0-9]* warnings\{0,1\} generated\.$' -e '^$' || true
[ "$status" = 0 ] && echo "lint: clean"
