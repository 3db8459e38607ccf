/*
 * Prints its own write(2) calls on one descriptor, from an epoll loop that also serves a timer.
 * Tracepoints need access to tracefs, which usually means root.
 *
 *     gcc -pthread tracepoint_epoll.c $(pkg-config --cflags --libs ringtail)
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <ringtail/ringtail.h>

enum {
    WRITES = 5
};

/* The payload, as events/syscalls/sys_enter_write/format in tracefs describes it. */
struct write_call {
    uint64_t common_fields;
    int32_t syscall_number;
    unsigned long fd;
    unsigned long buffer;
    unsigned long count;
};

static struct ringtail_error error = {.size = sizeof error};

/* Ends the program if a call failed. One that takes no error struct gives only its errno. */
static int check(int result)
{
    if (result >= 0)
        return result;
    fprintf(stderr, "error: %s\n", error.code ? error.cause : strerror(-result));
    if (error.remedy[0])
        fprintf(stderr, "remedy: %s\n", error.remedy);
    exit(EXIT_FAILURE);
}

static int check_system(long result)
{
    return check(result < 0 ? -errno : (int)result);
}

static int print_call(const struct ringtail_record *record, void *context)
{
    struct write_call call;
    if (record->kind != RINGTAIL_RECORD_SAMPLE || record->sample->raw_size < sizeof call)
        return 0;
    /* Raw data is not aligned for its fields. */
    memcpy(&call, record->sample->raw, sizeof call);
    fprintf(context, "%" PRIu64 " ns, CPU %d, thread %d: write of %lu bytes to descriptor %lu\n",
            record->time, record->cpu, record->tid, call.count, call.fd);
    return 0;
}

static struct ringtail_session *trace_writes_to(int fd)
{
    char filter[32];
    snprintf(filter, sizeof filter, "fd == %d", fd);
    struct ringtail_event_options options = {
        .size = sizeof options,
        .name = "syscalls:sys_enter_write",
        .filter = filter,
        .sample_fields = PERF_SAMPLE_RAW,
    };
    struct ringtail_config *config;
    struct ringtail_session *session;
    check(ringtail_config_create(&config));
    check(ringtail_config_add(config, &options, &error));
    check(ringtail_session_open(config, NULL, &session, &error));
    ringtail_config_free(config);
    check(ringtail_session_start(session, &error));
    return session;
}

static void watch(int loop, int fd)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
    check_system(epoll_ctl(loop, EPOLL_CTL_ADD, fd, &event));
}

int main(void)
{
    int sink = check_system(open("/dev/null", O_WRONLY | O_CLOEXEC));
    struct ringtail_session *session = trace_writes_to(sink);

    int timer = check_system(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
    struct itimerspec every_50_ms = {.it_value.tv_nsec = 50000000, .it_interval.tv_nsec = 50000000};
    check_system(timerfd_settime(timer, 0, &every_50_ms, NULL));
    int loop = check_system(epoll_create1(EPOLL_CLOEXEC));
    watch(loop, timer);
    watch(loop, ringtail_session_fd(session));

    size_t writes = 0;
    while (!ringtail_session_finished(session)) {
        struct epoll_event ready;
        if (epoll_wait(loop, &ready, 1, -1) < 0) {
            check(errno == EINTR ? 0 : -errno);
        } else if (ready.data.fd == timer) {
            uint64_t expirations;
            check_system(read(timer, &expirations, sizeof expirations));
            if (writes < WRITES)
                check_system(write(sink, "hello", ++writes));
            else
                check(ringtail_session_stop(session));
        } else {
            check(ringtail_session_poll(session, 0, print_call, stdout, &error));
        }
    }

    struct ringtail_event_stats stats = {.size = sizeof stats};
    check(ringtail_session_event_stats(session, 0, &stats));
    printf("%" PRIu64 " calls, %" PRIu64 " lost\n", stats.samples, stats.lost);

    close(loop);
    close(timer);
    close(sink);
    ringtail_session_close(session);
    return 0;
}
