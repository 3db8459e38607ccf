#!/bin/sh
# Usage: with-perf-access.sh COMMAND...
# Debian and Ubuntu deny perf events to ordinary users altogether. There, this runs the command as
# the same user with the capabilities that lift the ban, so that no setting has to change.
set -eu

paranoid=$(cat /proc/sys/kernel/perf_event_paranoid 2>/dev/null || echo 2)
if [ "$paranoid" -le 2 ] || [ "$(id -u)" = 0 ] || ! command -v sudo >/dev/null; then
    exec "$@"
fi
echo "kernel.perf_event_paranoid is $paranoid, so this one command gets CAP_SYS_ADMIN by sudo." >&2
exec sudo setpriv --reuid "$(id -u)" --regid "$(id -g)" --init-groups \
    --inh-caps +sys_admin,+syslog --ambient-caps +sys_admin,+syslog \
    env "PATH=$PATH" "HOME=$HOME" ${CI:+"CI=$CI"} "$@"
