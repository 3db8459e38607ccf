#!/bin/busybox sh
# shellcheck shell=sh
# A guest's first process. It runs the scenarios in /scenarios, then prints /results as a tar file
# in base64: a serial console is the one way out that these kernels have without modules.

/bin/busybox --install -s /bin
export PATH=/usr/bin:/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t tracefs tracefs /sys/kernel/tracing
mount -t cgroup2 cgroup2 /sys/fs/cgroup
# While no controller is on, a child cgroup has none for perf events either.
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
# Emulated interrupts are slow, and the kernel would answer by lowering the highest sample rate.
echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
echo 'nobody:x:65534:65534::/tmp:/bin/sh' >/etc/passwd
chmod 777 /results /tmp
cd /tmp || exit

# Usage: run NAME COMMAND...
# Keeps the command's output and status as the result NAME.
run() {
    result=/results/$1
    shift
    read -r uptime _ </proc/uptime
    echo "[$uptime] ${result##*/}"
    "$@" >"$result.out" 2>"$result.err"
    echo $? >"$result.status"
}

# Usage: summarize NAME
# Adds the figures and the stacks of NAME.rt to the result NAME.
summarize() {
    ringtail info --json "$1.rt" >"/results/$1.json"
    ringtail export --format folded "$1.rt" >"/results/$1.folded"
}

# Usage: record NAME ARGUMENT...
record() {
    name=$1
    shift
    run "$name" ringtail record -o "$name.rt" "$@"
    summarize "$name"
}

for scenario in /scenarios/*.sh; do
    # shellcheck disable=SC1090 # each is checked as a file of its own
    (. "$scenario")
done
run kernel-log dmesg

# A kernel message in the middle would spoil the results.
dmesg -n 1
echo RESULTS-BEGIN
tar -cz -C /results . | base64
echo RESULTS-END
# Changing the terminal's settings waits until all of that has been sent.
stty -echo
poweroff -f
