# shellcheck shell=sh
# The whole machine, and some of its CPUs.

# Both have been running since before any recording.
taskset -c 1 work standby on-cpu-1 >/dev/null
taskset -c 5 work standby on-cpu-5 >/dev/null
record machine -a -F 99 -- sh -c 'cat on-cpu-1 on-cpu-5; work named latecomer'
record some-cpus -C 4-5 -e cpu-clock:u -F 199 -- cat on-cpu-1 on-cpu-5
run beside sessions beside
run side-band-machine sessions side-band machine
run side-band-process sessions side-band process
run attached-twice sessions attached-twice
run ring-sizes sessions ring-sizes
