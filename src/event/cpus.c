#include "event/cpus.h"

#include <ctype.h>

#include "base/error.h"
#include "base/file.h"
#include "base/macros.h"

#define ONLINE "/sys/devices/system/cpu/online"
#define POSSIBLE "/sys/devices/system/cpu/possible"
/* Eight times what any kernel can be configured for. */
#define CPU_LIMIT 65536

static bool read_cpu(const char **at, long *cpu)
{
    if (!isdigit((unsigned char)**at))
        return false;
    char *end;
    *cpu = strtol(*at, &end, 10);
    *at = end;
    return *cpu < CPU_LIMIT;
}

static bool read_range(const char **at, long *first, long *last)
{
    if (!read_cpu(at, first))
        return false;
    *last = *first;
    if (**at != '-')
        return true;
    ++*at;
    return read_cpu(at, last) && *last >= *first;
}

int rt_cpus_parse(const char *text, rt_ints *cpus, struct ringtail_error *error)
{
    uint8_t listed[CPU_LIMIT / 8] = {0};
    long highest = 0;
    for (const char *at = text;; at++) {
        long first;
        long last;
        if (!read_range(&at, &first, &last) || (*at && *at != ','))
            return rt_fail(error, -EINVAL, "'%s' is not a list of CPUs, such as 0,4-7", text);
        for (long cpu = first; cpu <= last; cpu++)
            listed[cpu / 8] |= 1 << cpu % 8;
        highest = RT_MAX(highest, last);
        if (!*at)
            break;
    }
    cpus->count = 0;
    for (int cpu = 0; cpu <= highest; cpu++)
        if (listed[cpu / 8] >> cpu % 8 & 1)
            RT_TRY_MEMORY(error, rt_vector_push(cpus, cpu));
    return 0;
}

int rt_cpus_online(rt_ints *cpus, struct ringtail_error *error)
{
    RT_SCOPED_FREE char *text = NULL;
    int result = rt_file_read(&text, ONLINE);
    if (result < 0)
        return rt_fail(error, result, "cannot read %s: %s", ONLINE, rt_strerror(result));
    return rt_cpus_parse(text, cpus, error);
}

size_t rt_cpus_possible(void)
{
    RT_SCOPED_FREE char *text = NULL;
    RT_SCOPED_VECTOR rt_ints cpus = {0};
    if (rt_file_read(&text, POSSIBLE) < 0 || rt_cpus_parse(text, &cpus, NULL) < 0)
        return 0;
    return cpus.count;
}

int rt_cpu_check(int cpu, struct ringtail_error *error)
{
    RT_SCOPED_VECTOR rt_ints online = {0};
    RT_TRY(rt_cpus_online(&online, error));
    if (rt_ints_find(&online, cpu) >= 0)
        return 0;
    RT_SCOPED_FREE char *text = NULL;
    rt_file_read(&text, ONLINE);
    return rt_fail(error, -ENODEV, "CPU %d does not exist or is offline; online are %s", cpu,
                   text ? text : "others");
}
