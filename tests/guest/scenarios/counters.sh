# shellcheck shell=sh
# Hardware counters, which only the aarch64 machine has, and the values of a group in its samples.

record cycles -e cycles:u -F 499 -- work burn
if [ "$(uname -m)" = aarch64 ]; then
    run counted-group ringtail stat --json -e '{cycles,cycles:u,page-faults}' -- work faults
    # Twelve events, where the PMU has seven counters.
    four=cycles,cycles,cycles,cycles
    run multiplexed ringtail stat --json -e $four,$four,$four -- work burn
fi
# On one CPU, as what a thread counts after its last sample on a CPU is in no sample.
record group -e '{cpu-clock:u,page-faults}' -- taskset -c 1 work faults
run group-faults ringtail export --format folded -e page-faults --weight group.rt
record group-alone -e '{cpu-clock:u,page-faults}' --no-inherit -- taskset -c 1 work faults
run group-alone-faults ringtail export --format folded -e page-faults --weight group-alone.rt
