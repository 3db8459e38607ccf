/* A session's events. */
#include "session/session.h"

#define TASK_RECORDS                                                                     \
    (RINGTAIL_SIDE_BAND_NAMES | RINGTAIL_SIDE_BAND_TASKS | RINGTAIL_SIDE_BAND_MAPPINGS | \
     RINGTAIL_SIDE_BAND_DATA_MAPPINGS)

static struct ringtail_event_options options_at(const struct ringtail_config *config, size_t index)
{
    struct ringtail_event_options options = {.size = sizeof options};
    ringtail_config_get(config, index, &options);
    return options;
}

static struct rt_role role_in(const struct ringtail_session *session)
{
    return (struct rt_role){
        .inherit =
            rt_session_follows_tasks(session) ? session->options.inherit : RINGTAIL_INHERIT_NONE,
        .clock = session->options.clock,
        .overwrite = session->options.flags & RINGTAIL_OPEN_OVERWRITE,
    };
}

static int push_slot(struct ringtail_session *session, struct ringtail_error *error)
{
    RT_TRY_MEMORY(error, rt_vector_reserve(&session->slots, 1));
    struct rt_slot *slot = calloc(1, sizeof *slot);
    if (!slot)
        return rt_fail_memory(error);
    session->slots.items[session->slots.count++] = slot;
    return 0;
}

static int add_event(struct ringtail_session *session, const struct ringtail_config *config,
                     size_t index, const struct rt_slot *leader, struct ringtail_error *error)
{
    RT_TRY(push_slot(session, error));
    struct rt_slot *slot = session->slots.items[session->slots.count - 1];
    struct ringtail_event_options options = options_at(config, index);
    slot->follows = options.flags & RINGTAIL_EVENT_FOLLOWER;
    while (!slot->follows &&
           (options_at(config, index + 1 + slot->followers).flags & RINGTAIL_EVENT_FOLLOWER))
        slot->followers++;
    slot->callback = options.callback;
    slot->context = options.context;

    struct rt_role role = role_in(session);
    role.sampled_by_default = true;
    role.never_sampled = slot->follows || (options.flags & RINGTAIL_EVENT_COUNT_ONLY);
    role.has_followers = slot->followers > 0;
    if (slot->follows && leader && leader->spec.cpu_wide)
        options.flags |= RINGTAIL_EVENT_ALL_CPUS;
    options.side_band = 0;
    return rt_spec_init(&slot->spec, &options, &role, error);
}

static int init_tracker(struct ringtail_session *session, const struct ringtail_config *config,
                        struct ringtail_error *error)
{
    struct ringtail_event_options options = {
        .name = "dummy",
        .flags = RINGTAIL_EVENT_NO_KERNEL | RINGTAIL_EVENT_NO_HYPERVISOR,
    };
    bool samples = session->slots.count == 1;
    for (size_t i = 1; i < session->slots.count; i++) {
        const struct rt_spec *spec = &session->slots.items[i]->spec;
        uint32_t wanted = options_at(config, i - 1).side_band;
        session->side_band |= wanted;
        samples |= rt_spec_samples(spec);
        if (wanted && spec->cpu_wide)
            options.flags |= RINGTAIL_EVENT_ALL_CPUS;
    }
    if (session->side_band & TASK_RECORDS)
        session->side_band |= RINGTAIL_SIDE_BAND_TASKS;
    /* The streams need to hear of exits, even if the caller does not. */
    struct rt_role role = role_in(session);
    options.side_band = session->side_band;
    if (samples && role.inherit != RINGTAIL_INHERIT_NONE)
        options.side_band |= RINGTAIL_SIDE_BAND_TASKS;

    struct rt_slot *tracker = session->slots.items[RT_TRACKER];
    tracker->unused = options.side_band == 0;
    RT_TRY(rt_spec_init(&tracker->spec, &options, &role, error));
    char *name = strdup("the side-band event");
    if (!name)
        return rt_fail_memory(error);
    free(tracker->spec.name);
    tracker->spec.name = name;
    /* Even an unused tracker lends its layout to the prompts of loss.c. */
    return rt_layout_init(&tracker->layout, &tracker->spec.attr.fields, error);
}

int rt_slots_add(struct ringtail_session *session, const struct ringtail_config *config,
                 struct ringtail_error *error)
{
    bool opening = session->slots.count == 0;
    if (opening)
        RT_TRY(push_slot(session, error));
    const struct rt_slot *leader = NULL;
    for (size_t i = 0; i < ringtail_config_count(config); i++) {
        if (!opening && (options_at(config, i).side_band & ~session->side_band))
            return rt_fail(error, -EINVAL, "side-band records are chosen when a session opens");
        RT_TRY(add_event(session, config, i, leader, error));
        const struct rt_slot *added = session->slots.items[session->slots.count - 1];
        leader = added->follows ? leader : added;
    }
    return opening ? init_tracker(session, config, error) : 0;
}

void rt_slots_truncate(struct ringtail_session *session, size_t count)
{
    while (session->slots.count > count) {
        struct rt_slot *slot = session->slots.items[--session->slots.count];
        rt_spec_free(&slot->spec);
        free(slot);
    }
}

size_t rt_slots_sample_size(const struct ringtail_session *session)
{
    size_t largest = 0;
    rt_vector_each(slot, &session->slots)
        largest = RT_MAX(largest, rt_spec_sample_size(&(*slot)->spec));
    return largest;
}

int rt_slots_explain_denial(const struct ringtail_session *session, const struct rt_spec *denied,
                            struct rt_place place, int code, struct ringtail_error *error)
{
    /* The remedy must be enough for the event that asks for most, which is one on whole CPUs. */
    for (size_t i = 1; (code == -EACCES || code == -EPERM) && i < session->slots.count; i++) {
        const struct rt_spec *wanted = &session->slots.items[i]->spec;
        if (!wanted->cpu_wide && rt_session_follows_tasks(session))
            continue;
        struct rt_spec named = *denied;
        named.name = wanted->name;
        place.pid = -1;
        place.cgroup = session->cgroup_fd >= 0 && !wanted->cpu_wide;
        return rt_open_explain(&named, &named.attr.fields, &place, code, error);
    }
    return code;
}

uint32_t rt_slots_fallbacks(const struct ringtail_session *session)
{
    uint32_t fallbacks = session->policy.taken;
    rt_vector_each(slot, &session->slots)
        fallbacks |= (*slot)->spec.fallbacks;
    return fallbacks;
}
