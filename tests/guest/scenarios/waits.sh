# shellcheck shell=sh
# Waits in a cgroup and on the whole machine, and without privileges under Yama.

box=/sys/fs/cgroup/waits
mkdir $box
work standby stuck >$box/cgroup.procs
work standby bystander >bystander.pid
record waits-cgroup -G waits --off-cpu -F 19 -- sh -c "echo 0 >$box/cgroup.procs; sleep 0.3; true"
record waits-machine -a --off-cpu -F 1 --call-graph dwarf,4096 -- sleep 0.3

echo 2 >/proc/sys/kernel/perf_event_paranoid
echo 2 >/proc/sys/kernel/yama/ptrace_scope
run waits-yama su nobody -c "PATH=$PATH exec ringtail record -o waits-yama.rt --off-cpu sleep 1"
summarize waits-yama
echo 0 >/proc/sys/kernel/yama/ptrace_scope
echo 3 >/proc/sys/kernel/perf_event_paranoid
