#include "event/open.h"

#include "base/error.h"
#include "base/macros.h"
#include "base/system.h"
#include "record/decode.h"

static int try_open(union rt_attr *attr, const struct rt_place *place)
{
    unsigned long flags = PERF_FLAG_FD_CLOEXEC | (place->cgroup ? PERF_FLAG_PID_CGROUP : 0);
    /* Redirecting by ioctl afterwards would leave a gap in which records vanish uncounted. */
    if (place->output_fd >= 0)
        flags |= PERF_FLAG_FD_OUTPUT | PERF_FLAG_FD_NO_GROUP;
    /* The kernel overwrites the size when it answers E2BIG. */
    union rt_attr offered = *attr;
    return rt_system_perf_open(&offered.fields, place->pid, place->cpu,
                               RT_MAX(place->leader_fd, place->output_fd), flags);
}

/* "P" asks for the most precision there is, so settling for less is no fallback. */
static int try_each_precision(const struct rt_spec *spec, union rt_attr *attr,
                              const struct rt_place *place)
{
    int fd = try_open(attr, place);
    union rt_attr lower = *attr;
    while (spec->most_precise && !spec->settled && lower.fields.precise_ip &&
           (fd == -EOPNOTSUPP || fd == -EINVAL)) {
        lower.fields.precise_ip--;
        fd = try_open(&lower, place);
    }
    if (fd >= 0)
        *attr = lower;
    return fd;
}

static int settle(struct rt_spec *spec, const union rt_attr *attr, uint32_t fallbacks)
{
    if (fallbacks & RINGTAIL_FALLBACK_CPU_CLOCK) {
        char *name = strdup(RT_DEFAULT_EVENT);
        if (!name)
            return -ENOMEM;
        free(spec->name);
        spec->name = name;
    }
    spec->attr = *attr;
    /* A caller who copies the attr into its own struct must not be told of more than that holds. */
    size_t words = RT_COUNT(attr->words);
    while (words * sizeof *attr->words > PERF_ATTR_SIZE_VER5 && !attr->words[words - 1])
        words--;
    spec->attr.fields.size = (uint32_t)(words * sizeof *attr->words);
    spec->fallbacks = fallbacks;
    spec->settled = true;
    return 0;
}

int rt_filter_set(int fd, const char *name, const char *filter, struct ringtail_error *error)
{
    int result = rt_system_perf_ioctl(fd, PERF_EVENT_IOC_SET_FILTER, (unsigned long)filter);
    if (result >= 0)
        return 0;
    rt_error_set(error, result, "the kernel refuses the filter '%s' on %s: %s", filter, name,
                 result == -EEXIST ? "it has one already" : rt_strerror(result));
    if (result == -EINVAL)
        rt_error_remedy(error, "A filter compares a tracepoint's own fields, as in 'fd == 3'.");
    return result;
}

static int finish(int fd, const struct rt_spec *spec, const struct rt_place *place, uint64_t *id,
                  struct ringtail_error *error)
{
    if (spec->filter) {
        char where[sizeof error->cause / 2];
        rt_place_format(spec->name, place, where, sizeof where);
        RT_TRY(rt_filter_set(fd, where, spec->filter, error));
    }
    int result = rt_system_perf_ioctl(fd, PERF_EVENT_IOC_ID, (unsigned long)id);
    if (result < 0)
        return rt_fail(error, result, "cannot get the id of %s: %s", spec->name,
                       rt_strerror(result));
    return 0;
}

int rt_spec_open(struct rt_spec *spec, const struct rt_place *place, struct rt_policy *policy,
                 uint64_t *id, struct ringtail_error *error)
{
    RT_TRY(rt_probe_prepare(&spec->probe, &spec->attr.fields, error));
    union rt_attr attr = spec->attr;
    bool follows = place->leader_fd >= 0;
    attr.fields.disabled = !follows;
    attr.fields.enable_on_exec = !follows && place->enable_at_exec;
    /* The kernel allows these only on a leader, where they hold for its group. */
    if (follows)
        attr.fields.pinned = attr.fields.exclusive = 0;

    uint32_t fallbacks = 0;
    RT_SCOPED_CLOSE int fd = -1;
    while ((fd = try_each_precision(spec, &attr, place)) < 0) {
        if (fd == -EMFILE && rt_fallback_raise_limit(policy))
            continue;
        uint32_t applied = spec->settled ? 0 : rt_fallback_apply(spec, &attr.fields, fd, policy);
        if (!applied)
            return rt_open_explain(spec, &attr.fields, place, fd, error);
        /* Excluding guests did not save the cycles, and the CPU clock has no need of it. */
        if (applied == RINGTAIL_FALLBACK_CPU_CLOCK) {
            attr.fields.exclude_guest = spec->attr.fields.exclude_guest;
            fallbacks &= ~(uint32_t)RINGTAIL_FALLBACK_NO_GUESTS;
        }
        fallbacks |= applied;
    }
    RT_TRY(finish(fd, spec, place, id, error));
    if (!spec->settled)
        RT_TRY_MEMORY(error, settle(spec, &attr, fallbacks));
    return rt_take_fd(&fd);
}

int rt_values_read(int fd, uint64_t format, rt_bytes *buffer, struct ringtail_values *values)
{
    RT_TRY(rt_vector_reserve(buffer, 256));
    long size;
    /* The kernel limits a group's values to 16 KiB. */
    while ((size = rt_system_perf_read(fd, buffer->items, buffer->capacity)) == -ENOSPC &&
           buffer->capacity < RT_LARGEST_RECORD)
        RT_TRY(rt_vector_reserve(buffer, buffer->capacity * 2));
    if (size < 0)
        return (int)size;
    /* A pinned event that lost its counter reads as the end of the file. */
    if (size == 0)
        return -ENODATA;
    struct rt_cursor cursor = rt_cursor_over(buffer->items, (size_t)size);
    rt_decode_values(&cursor, format, values);
    return cursor.failed ? -EBADMSG : 0;
}

int rt_count_read(int fd, uint64_t format, uint64_t id, rt_bytes *buffer,
                  struct ringtail_count *count)
{
    struct ringtail_values values;
    RT_TRY(rt_values_read(fd, format, buffer, &values));
    for (size_t i = 0; i < values.count; i++) {
        RT_TRY(ringtail_values_get(&values, i, count));
        if (count->id == id)
            return 0;
    }
    return -ENODATA;
}
