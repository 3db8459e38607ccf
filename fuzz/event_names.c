/* Event names, against the /sys of the unit tests' fake kernel. Nothing is opened. */
#include <ringtail/session.h>

#include "fuzz.h"
#include "unit/fake_kernel.h"

struct fake_kernel fake;

static void make_host(void)
{
    fake_files_create();
    atexit(fake_files_destroy);
    fake_file("/sys/devices/system/cpu/online", "0-1\n");
    fake_file("/proc/sys/kernel/perf_event_max_sample_rate", "100000\n");
    fake_tracepoint("sched", "sched_switch", 1);
    fake_tracepoint("sched", "sched_wakeup", 2);
    fake_tracepoint("syscalls", "sys_enter_read", 3);
    fake_file(TRACEFS "/uprobe_events", "p:mine/probe /bin/sh:0x10\n");
    fake_tracepoint("mine", "probe", 4);
    fake_file(PMUS "/cpu/type", "4\n");
    fake_file(PMUS "/cpu/format/event", "config:0-7,32-35\n");
    fake_file(PMUS "/cpu/format/umask", "config:8-15\n");
    fake_file(PMUS "/cpu/format/edge", "config:18\n");
    fake_file(PMUS "/cpu/format/ldlat", "config1:0-63\n");
    fake_file(PMUS "/cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3\n");
    fake_file(PMUS "/cpu/events/open", "event=0x1,umask=?\n");
    fake_file(PMUS "/power/type", "9\n");
    fake_file(PMUS "/power/cpumask", "0\n");
    fake_file(PMUS "/power/format/event", "config:0-7\n");
    fake_file(PMUS "/power/events/energy-pkg", "event=0x02\n");
    fake_file(PMUS "/power/events/energy-pkg.unit", "Joules\n");
}

static void resolve(struct rt_cursor input)
{
    RT_SCOPED_FREE char *name = strndup((const char *)input.at, rt_cursor_left(&input));
    struct ringtail_config *config;
    fuzz_require(name && ringtail_config_create(&config) == 0);
    struct ringtail_error error = {0};
    const int result =
        ringtail_config_add(config, &(struct ringtail_event_options){.name = name}, &error);
    if (result < 0)
        fuzz_require(error.code == result && error.cause[0] && ringtail_config_count(config) == 0);
    else
        fuzz_require(ringtail_config_count(config) > 0);
    ringtail_config_free(config);
}

FUZZ_TARGET(resolve, "event-names", .set_up = make_host)
