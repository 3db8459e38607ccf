/* One event, or one group, without a session. */
#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "base/system.h"
#include "event/cpus.h"
#include "event/open.h"
#include "event/parse.h"
#include "ring/ring.h"

struct ringtail_event {
    struct ringtail_event_info info;
    struct rt_spec spec;
    int cpu;
    bool leads;
    /* The next of the followers that were named in braces. The leader owns them. */
    struct ringtail_event *next;
    rt_bytes buffer;
    struct ringtail_values values;
};

/* What the members of a group share while it opens. */
struct opening {
    struct rt_role role;
    struct rt_place place;
    struct rt_policy policy;
};

static void event_guard(struct ringtail_event **event)
{
    ringtail_event_close(*event);
}

static int open_one(const struct ringtail_event_options *options, struct opening *opening,
                    struct ringtail_event **event, struct ringtail_error *error)
{
    RT_SCOPED(event_guard) struct ringtail_event *made = calloc(1, sizeof *made);
    if (!made)
        return rt_fail_memory(error);
    made->info.fd = -1;
    made->cpu = opening->place.cpu;
    made->leads = opening->place.leader_fd < 0;
    RT_TRY(rt_spec_init(&made->spec, options, &opening->role, error));
    /* In the group format, the kernel reports an inherited event's lost count as 0. */
    struct perf_event_attr *attr = &made->spec.attr.fields;
    if (!attr->inherit || !(attr->read_format & RT_FORMAT_LOST) || !made->leads ||
        (attr->sample_type & PERF_SAMPLE_READ))
        attr->read_format |= PERF_FORMAT_GROUP;

    made->info.fd =
        rt_spec_open(&made->spec, &opening->place, &opening->policy, &made->info.id, error);
    RT_TRY(made->info.fd);
    made->info.name = made->spec.name;
    made->info.attr = attr;
    made->info.fallbacks = made->spec.fallbacks | opening->policy.taken;
    *event = RT_TAKE(made);
    return 0;
}

static int open_named(const struct ringtail_event_options *options, struct opening *opening,
                      struct ringtail_event **event, struct ringtail_error *error)
{
    RT_SCOPED(rt_list_free) rt_event_list list = {0};
    RT_TRY(rt_list_split(options->name, &list, error));
    for (size_t i = 1; i < list.count; i++) {
        if (!list.items[i].follower || opening->place.leader_fd >= 0) {
            rt_error_set(error, -EINVAL, "'%s' is more than one event or group", options->name);
            rt_error_remedy(error, "Put braces around them, or use a session.");
            return -EINVAL;
        }
    }
    struct ringtail_event_options first = *options;
    first.name = list.items[0].name;
    opening->role.has_followers = list.count > 1;
    RT_SCOPED(event_guard) struct ringtail_event *leader = NULL;
    RT_TRY(open_one(&first, opening, &leader, error));

    opening->role.has_followers = false;
    opening->role.never_sampled = true;
    opening->place.leader_fd = leader->info.fd;
    struct ringtail_event *last = leader;
    for (size_t i = 1; i < list.count; i++) {
        struct ringtail_event_options follower = rt_follower_options(options, list.items[i].name);
        RT_TRY(open_one(&follower, opening, &last->next, error));
        last = last->next;
        leader->info.fallbacks |= last->info.fallbacks;
    }
    *event = RT_TAKE(leader);
    return 0;
}

static int check_leader(const struct ringtail_event *leader, struct ringtail_error *error)
{
    if (!leader->leads)
        return rt_fail(error, -EINVAL, "%s is a follower, and cannot lead", leader->spec.name);
    if (!(leader->spec.attr.fields.read_format & PERF_FORMAT_GROUP)) {
        rt_error_set(error, -EINVAL, "%s samples with inheritance, and was not opened to lead",
                     leader->spec.name);
        rt_error_remedy(error, "Give it PERF_SAMPLE_READ, or name the group in braces.");
        return -EINVAL;
    }
    return 0;
}

int ringtail_event_open(const struct ringtail_event_options *options, int pid, int cpu,
                        const struct ringtail_open_options *how, struct ringtail_event **event,
                        struct ringtail_error *error)
{
    *event = NULL;
    struct ringtail_event_options what;
    struct ringtail_open_options way;
    RT_TRY(rt_event_options_import(&what, options, error));
    RT_TRY(rt_options_import(&way, how, no_fallbacks, error));
    RT_TRY(rt_flags_check(way.flags, RT_OPEN_FLAGS, "the flags", error));
    RT_TRY(rt_role_check(way.inherit, way.clock, error));
    if (pid < -1 || (pid == -1 && cpu == -1))
        return rt_fail(error, -EINVAL, "an event needs a thread, a CPU, or both");
    if (way.wakeup_bytes > UINT32_MAX)
        return rt_fail(error, -EINVAL, "a wake-up mark must be below 4 GiB");
    if (cpu != -1)
        RT_TRY(rt_cpu_check(cpu, error));

    struct opening opening = {
        .role = {.inherit = way.inherit,
                 .clock = way.clock,
                 .overwrite = way.flags & RINGTAIL_OPEN_OVERWRITE,
                 .wakeup_bytes = way.wakeup_bytes},
        .place = rt_place_at(pid, cpu),
        /* Only a session can open new threads as they appear. */
        .policy = {.forbidden = way.no_fallbacks | RINGTAIL_FALLBACK_FOLLOW_THREADS,
                   .may_raise_limit = way.flags & RINGTAIL_OPEN_RAISE_LIMIT},
    };
    opening.place.enable_at_exec = way.flags & RINGTAIL_OPEN_ENABLE_AT_EXEC;
    if (way.leader) {
        RT_TRY(check_leader(way.leader, error));
        opening.place.leader_fd = way.leader->info.fd;
    }
    return what.name ? open_named(&what, &opening, event, error)
                     : open_one(&what, &opening, event, error);
}

void ringtail_event_close(struct ringtail_event *event)
{
    while (event) {
        struct ringtail_event *next = event->next;
        rt_close(&event->info.fd);
        rt_spec_free(&event->spec);
        rt_vector_free(&event->buffer);
        free(event);
        event = next;
    }
}

/* A second call reaches a thread that was being cloned during the first. */
static int switch_event(struct ringtail_event *event, unsigned long request)
{
    if (event->spec.attr.fields.inherit)
        RT_TRY(rt_system_perf_ioctl(event->info.fd, request, 0));
    return rt_system_perf_ioctl(event->info.fd, request, 0);
}

int ringtail_event_enable(struct ringtail_event *event)
{
    return switch_event(event, PERF_EVENT_IOC_ENABLE);
}

int ringtail_event_disable(struct ringtail_event *event)
{
    return switch_event(event, PERF_EVENT_IOC_DISABLE);
}

int ringtail_event_reset(struct ringtail_event *event)
{
    return rt_system_perf_ioctl(event->info.fd, PERF_EVENT_IOC_RESET,
                                event->leads ? PERF_IOC_FLAG_GROUP : 0);
}

int ringtail_event_read(struct ringtail_event *event, struct ringtail_count *count)
{
    return rt_count_read(event->info.fd, event->info.attr->read_format, event->info.id,
                         &event->buffer, count);
}

int ringtail_event_read_group(struct ringtail_event *event, const struct ringtail_values **values)
{
    *values = NULL;
    RT_TRY(rt_values_read(event->info.fd, event->info.attr->read_format, &event->buffer,
                          &event->values));
    *values = &event->values;
    return 0;
}

int ringtail_event_filter(struct ringtail_event *event, const char *filter,
                          struct ringtail_error *error)
{
    return rt_filter_set(event->info.fd, event->spec.name, filter, error);
}

int ringtail_event_map(struct ringtail_event *event, size_t bytes, struct ringtail_ring **ring,
                       struct ringtail_error *error)
{
    *ring = NULL;
    const struct perf_event_attr *attr = event->info.attr;
    if (attr->inherit && event->cpu == -1)
        return rt_fail(error, -EINVAL, "%s is inherited, so it can have a ring only on one CPU",
                       event->spec.name);
    uint64_t size;
    RT_TRY(rt_ring_size_choose(bytes, rt_spec_sample_size(&event->spec), attr->wakeup_watermark,
                               &size, error));
    return rt_map_explain(rt_ring_map(event->info.fd, size, attr->write_backward, ring, error),
                          error);
}

int ringtail_event_redirect(struct ringtail_event *event, const struct ringtail_event *owner,
                            struct ringtail_error *error)
{
    if (event->cpu != owner->cpu)
        return rt_fail(error, -EXDEV, "%s on CPU %d cannot write to the ring of %s on CPU %d",
                       event->spec.name, event->cpu, owner->spec.name, owner->cpu);
    int result = rt_system_perf_ioctl(event->info.fd, PERF_EVENT_IOC_SET_OUTPUT,
                                      (unsigned long)owner->info.fd);
    if (result >= 0)
        return 0;
    rt_error_set(error, result, "%s cannot write to the ring of %s: %s", event->spec.name,
                 owner->spec.name, rt_strerror(result));
    rt_error_remedy(error,
                    "Map the owner's ring first, and give both the same clock and direction.");
    return result;
}

const struct ringtail_event_info *ringtail_event_info(const struct ringtail_event *event)
{
    return &event->info;
}
