# shellcheck shell=sh
# A cgroup with members from before the start, from after it, and in a child cgroup.

box=/sys/fs/cgroup/box
mkdir -p $box/inner
work standby member >$box/cgroup.procs
work standby nested >$box/inner/cgroup.procs
work standby outsider >/dev/null
work standby newcomer >newcomer.pid
record cgroup -G box -e cpu-clock:u -F 199 -- sh -c "
    cat member nested outsider
    cat newcomer.pid >$box/cgroup.procs
    cat newcomer
    sh -c 'echo 0 >$box/cgroup.procs; work named descendant; true'"
run newcomer-merged sessions newcomer-merged $box
run newcomer-drained sessions newcomer-drained $box
run no-such-cgroup ringtail record -G absent -d 1
