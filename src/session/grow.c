/* Adding events and processes to an open session. A failure leaves the session as it was. */
#include "session/session.h"

static int check_open(const struct ringtail_session *session, struct ringtail_error *error)
{
    if (session->phase == RT_PHASE_STOPPED)
        return rt_fail(error, -EINVAL, "the session has stopped");
    return 0;
}

static int add_events(struct ringtail_session *session, const struct ringtail_config *config,
                      struct ringtail_error *error)
{
    const size_t first_handle = session->handles.count;
    const struct rt_attachment attachment = {
        .first_slot = session->slots.count,
        .cpu = RINGTAIL_NO_CPU,
        .offspring = true,
    };
    uint64_t unchanged;
    RT_TRY(rt_slots_add(session, config, error));
    RT_TRY(rt_ring_size_choose(session->options.ring_bytes, rt_slots_sample_size(session), 0,
                               &unchanged, error));
    RT_TRY_MEMORY(error, rt_lanes_fit_tallies(session));
    RT_TRY(rt_attach_cpus(session, &attachment, error));
    RT_TRY(rt_attach_tasks(session, &attachment, error));
    return rt_attach_start(session, first_handle, error);
}

static void config_guard(struct ringtail_config **config)
{
    ringtail_config_free(*config);
}

int ringtail_session_add_event(struct ringtail_session *session,
                               const struct ringtail_event_options *options,
                               struct ringtail_error *error)
{
    RT_TRY(check_open(session, error));
    RT_LOCKED(session);
    rt_session_keep_spare_descriptors(session);
    RT_SCOPED(config_guard) struct ringtail_config *config = NULL;
    RT_TRY_MEMORY(error, ringtail_config_create(&config));
    RT_TRY(ringtail_config_add(config, options, error));

    const size_t slots = session->slots.count;
    const size_t handles = session->handles.count;
    int result = add_events(session, config, error);
    if (result < 0) {
        rt_handles_truncate(session, handles);
        rt_slots_truncate(session, slots);
    }
    return result < 0 ? result : (int)slots - 1;
}

static int attach_process(struct ringtail_session *session, struct ringtail_error *error)
{
    const size_t first_handle = session->handles.count;
    const struct rt_attachment attachment = {
        .first_target = session->targets.count - 1,
        .cpu = RINGTAIL_NO_CPU,
    };
    /* It may descend from another target, and have the events already. */
    session->may_duplicate = true;
    RT_TRY(rt_attach_tasks(session, &attachment, error));
    if (session->phase != RT_PHASE_RUNNING)
        return 0;
    /* In the same order as when the session starts. */
    uint64_t time = ringtail_session_now(session);
    rt_handles_switch(session, first_handle, RT_HANDLES_TRACKER, true);
    RT_TRY_MEMORY(error, rt_targets_describe_process(
                             session, session->targets.items[attachment.first_target].pid, time));
    return rt_attach_start(session, first_handle, error);
}

int ringtail_session_add_process(struct ringtail_session *session, int pid,
                                 struct ringtail_error *error)
{
    RT_TRY(check_open(session, error));
    RT_LOCKED(session);
    rt_session_keep_spare_descriptors(session);
    const size_t targets = session->targets.count;
    const size_t handles = session->handles.count;
    int result = rt_targets_add(session, pid, true, error);
    if (result > 0)
        result = attach_process(session, error);
    if (result < 0)
        rt_handles_truncate(session, handles);
    if (result < 0 || !rt_session_follows_tasks(session))
        rt_targets_truncate(session, targets);
    return result;
}
