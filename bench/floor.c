/*
 * Usage: floor discard|order dwarf|none EVENT FREQUENCY COMMAND...
 *
 * Opens the events and rings that the recorder would, and keeps nothing. With "discard" it only
 * steps over each record, which is the least that any profiler costs. With "order" the library
 * decodes them and puts them in time order. It prints how many samples it saw, and how many were
 * lost.
 */
#include <inttypes.h>
#include <stdio.h>
#include <sys/epoll.h>

#include "recorder/setup.h"
#include "session/session.h"

static int count_sample(const struct ringtail_record *record, void *samples)
{
    *(uint64_t *)samples += record->kind == RINGTAIL_RECORD_SAMPLE;
    return 0;
}

static void discard_ring(struct ringtail_ring *ring, uint64_t *samples)
{
    const uint64_t head = rt_ring_head(&ring->memory);
    struct perf_event_header header;
    for (uint64_t at = ring->tail; rt_ring_header(ring, &at, head, &header); at += header.size)
        *samples += header.type == PERF_RECORD_SAMPLE;
    rt_ring_release(ring, head);
}

static int discard(struct ringtail_session *session, uint64_t *samples,
                   struct ringtail_error *error)
{
    struct epoll_event events[64];
    const int count = epoll_wait(ringtail_session_fd(session), events, RT_COUNT(events), 100);
    rt_vector_each(lane, &session->lanes)
        discard_ring((*lane)->source.ring, samples);
    bool needs_upkeep = count <= 0;
    for (int i = 0; i < count; i++)
        needs_upkeep |= events[i].data.u32;
    return needs_upkeep ? ringtail_session_drain(session, RINGTAIL_NO_CPU, NULL, NULL, error) : 0;
}

static int run(char **argv, struct ringtail_session **session, struct ringtail_error *error)
{
    const struct ringtail_event_options event = {
        .size = sizeof event, .name = argv[3], .frequency = strtoull(argv[4], NULL, 10)};
    const struct ringtail_session_options target = {.size = sizeof target,
                                                    .command = (const char *const *)argv + 5};
    const struct ringtail_recorder_options options = {
        .call_graph =
            rt_equal(argv[2], "none") ? RINGTAIL_CALL_GRAPH_NONE : RINGTAIL_CALL_GRAPH_DWARF};
    RT_SCOPED(rt_config_guard) struct ringtail_config *config = NULL;
    RT_TRY_MEMORY(error, ringtail_config_create(&config));
    RT_TRY(ringtail_config_add(config, &event, error));
    RT_TRY(rt_setup_session(config, &target, &options, session, error));
    RT_TRY(ringtail_session_start(*session, error));
    const bool orders = rt_equal(argv[1], "order");
    uint64_t samples = 0;
    while (!ringtail_session_finished(*session))
        RT_TRY(orders ? ringtail_session_poll(*session, -1, count_sample, &samples, error)
                      : discard(*session, &samples, error));
    struct ringtail_event_stats stats = {.size = sizeof stats};
    RT_TRY(ringtail_session_event_stats(*session, 0, &stats));
    printf("%" PRIu64 " %" PRIu64 "\n", samples, stats.lost);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc < 6)
        return 2;
    struct ringtail_error error = {.size = sizeof error};
    struct ringtail_session *session = NULL;
    const int result = run(argv, &session, &error);
    if (result < 0)
        fprintf(stderr, "floor: %s\n", error.cause);
    ringtail_session_close(session);
    return result < 0;
}
