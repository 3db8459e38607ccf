# shellcheck shell=sh
# What an ordinary user gets at each level of kernel.perf_event_paranoid.

as_nobody() {
    su nobody -c "PATH=$PATH exec $*"
}

settings=/proc/sys/kernel
for level in -1 0 1 2 3; do
    echo $level >$settings/perf_event_paranoid
    run "own$level" as_nobody ringtail record -o "own$level.rt" -F 1 -- /bin/true
    run "wide$level" as_nobody ringtail record -o "wide$level.rt" -a -F 1 -- /bin/true
    run "doctor$level" as_nobody ringtail doctor --json
done

# Doctor's remedy for tracefs, taken at its word.
echo -1 >$settings/perf_event_paranoid
sh -c "$(sed -n 's/.*sudo \(mount [^"]*\)".*/\1/p' /results/doctor-1.out | head -n 1)"
run tracepoint-as-user as_nobody ringtail stat --json -e syscalls:sys_enter_getppid \
    -- work calls

echo 1 >$settings/perf_event_paranoid
for restrict in 0 1; do
    echo $restrict >$settings/kptr_restrict
    run "kallsyms$restrict" as_nobody ringtail record -o "kallsyms$restrict.rt" \
        -e context-switches -c 1 -- sleep 0.1
    summarize "kallsyms$restrict"
done
echo 0 >$settings/kptr_restrict
echo 3 >$settings/perf_event_paranoid
