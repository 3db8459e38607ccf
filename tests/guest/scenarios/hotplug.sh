# shellcheck shell=sh
# CPUs that are offline, go offline and return.

cpus=/sys/devices/system/cpu
mkdir /sys/fs/cgroup/plug
run hotplug-machine sessions hotplug machine
run hotplug-process sessions hotplug process
run hotplug-cgroup sh -c 'echo 0 >/sys/fs/cgroup/plug/cgroup.procs; exec sessions hotplug plug'
run flapping sessions flapping machine

echo 0 >$cpus/cpu2/online
run offline-cpu ringtail record -C 1-3 -d 1
taskset -c 7 work standby on-cpu-7 >/dev/null
record gap -a -e cpu-clock:u -F 99 -- cat on-cpu-7
echo 1 >$cpus/cpu2/online
