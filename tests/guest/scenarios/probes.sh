# shellcheck shell=sh
# Probes on a function that `work calls` enters 100 times in each of three threads.

defined=/sys/kernel/tracing/kprobe_events
case $(uname -m) in
aarch64) function=__arm64_sys_getppid ;;
*) function=__x64_sys_getppid ;;
esac
record kprobe-inherited -e kprobe:$function -- work calls
record kprobe-alone -e kprobe:$function --no-inherit --call-graph none -- work calls
run kprobe-during ringtail record -e kprobe:$function -o during.rt -- cat $defined
run kprobe-unknown ringtail record -e kprobe:no_such_function -- true
run library-unknown sessions open kprobe:no_such_function
run library-ambiguous sessions open kprobe:type_show
record uprobe -e uprobe:/usr/bin/work:make_calls -- work calls
run probes-left cat $defined /sys/kernel/tracing/uprobe_events
