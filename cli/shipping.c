#include "shipping.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include "base/system.h"
#include "push.h"
#include "push_labels.h"
#include "quality.h"

enum phase {
    /* Nothing is removed or sent before recording has really begun. */
    WAITING,
    RUNNING,
    CLOSING,
    ABANDONED
};

typedef RT_VECTOR(struct interval *) interval_list;

struct shipping {
    const struct shipping_options *options;
    /* The recorder's. */
    struct label_gatherer gatherer;

    /* The lock is held only to change these. */
    pthread_mutex_t lock;
    interval_list arrivals;
    enum phase phase;
    int wake_fd;

    /* The thread's, while it runs. */
    struct keep keep;
    struct pusher pusher;
    enum phase phase_seen;
    pthread_t thread;
    bool running;
};

static void admit(struct shipping *shipping, struct interval *interval)
{
    keep_note(&shipping->keep, interval);
    if (interval->mark.finished && rt_vector_push(&shipping->keep.intervals, interval) == 0) {
        pusher_hurry(&shipping->pusher);
        return;
    }
    if (interval->mark.finished)
        say("out of memory, so %s is left for a later run", interval->name);
    interval_free(interval);
}

/* Also in the middle of a request, so that a slow server does not loosen the bound. */
static bool attend(void *context)
{
    struct shipping *shipping = context;
    eventfd_read(shipping->wake_fd, &(eventfd_t){0});
    pthread_mutex_lock(&shipping->lock);
    RT_SCOPED_VECTOR interval_list arrivals = shipping->arrivals;
    shipping->arrivals = (interval_list){0};
    const enum phase phase = shipping->phase;
    pthread_mutex_unlock(&shipping->lock);

    rt_vector_each(interval, &arrivals)
        admit(shipping, *interval);
    if (phase == CLOSING && shipping->phase_seen != CLOSING)
        pusher_begin_last_try(&shipping->pusher);
    if (phase == RUNNING || phase == CLOSING)
        keep_trim(&shipping->keep, shipping->options->url && !shipping->pusher.failures);
    shipping->phase_seen = phase;
    return phase != ABANDONED;
}

static void *run(void *context)
{
    struct shipping *shipping = context;
    while (attend(shipping)) {
        const enum phase phase = shipping->phase_seen;
        const uint64_t due = phase != WAITING && shipping->options->url
                                 ? pusher_work(&shipping->pusher)
                                 : UINT64_MAX;
        if (phase == CLOSING && due == UINT64_MAX)
            break;
        const uint64_t wait = rt_subtract_or_zero(due, rt_system_now(CLOCK_MONOTONIC));
        if (wait)
            poll(&(struct pollfd){shipping->wake_fd, POLLIN}, 1,
                 (int)RT_MIN(wait / RT_MILLISECOND + 1, INT_MAX));
    }
    return NULL;
}

static int start_thread(struct shipping *shipping)
{
    shipping->pusher.wake_fd = shipping->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (shipping->wake_fd < 0)
        return rt_errno();
    /* Signals are the main thread's. */
    sigset_t all;
    sigset_t mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    const int code = -pthread_create(&shipping->thread, NULL, run, shipping);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    RT_TRY(code);
    pthread_setname_np(shipping->thread, "ringtail-ship");
    shipping->running = true;
    return 0;
}

static int prepare(struct shipping *shipping, const char *path,
                   const struct ringtail_session_options *target, struct ringtail_error *error)
{
    const struct shipping_options *options = shipping->options;
    struct stat status;
    if (options->url) {
        RT_TRY(pusher_open(&shipping->pusher, error));
        RT_TRY_MEMORY(error, label_gatherer_init(&shipping->gatherer, options, target));
    }
    if (options->rotates)
        RT_TRY(keep_open(&shipping->keep, path, error));
    else if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return rt_fail(error, -EINVAL, "--push reads the recording back, so %s must be a file",
                       path);
    const int code = start_thread(shipping);
    return code < 0 ? rt_fail(error, code, "cannot start a thread: %s", rt_strerror(code)) : 0;
}

int shipping_open(const struct shipping_options *options, const char *path,
                  const struct ringtail_session_options *target, struct shipping **shipping,
                  struct ringtail_error *error)
{
    *shipping = NULL;
    if (!options->keep && !options->url)
        return 0;
    RT_SCOPED(shipping_free) struct shipping *made = malloc(sizeof *made);
    if (!made)
        return rt_fail_memory(error);
    *made = (struct shipping){
        .options = options,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .wake_fd = -1,
        .keep = {.folder.fd = AT_FDCWD, .bound = options->keep},
        .pusher = {.options = options, .keep = &made->keep, .wake = attend, .context = made},
    };
    RT_TRY(prepare(made, path, target, error));
    *shipping = RT_TAKE(made);
    return 0;
}

/* `interval` may be NULL. The thread owns it if this succeeds. */
static int tell(struct shipping *shipping, enum phase phase, struct interval *interval)
{
    pthread_mutex_lock(&shipping->lock);
    shipping->phase = phase;
    const int result = interval ? rt_vector_push(&shipping->arrivals, interval) : 0;
    pthread_mutex_unlock(&shipping->lock);
    eventfd_write(shipping->wake_fd, 1);
    return result;
}

static int describe(struct shipping *shipping, const char *path, struct interval *interval)
{
    struct mark *mark = &interval->mark;
    mark->unsent = shipping->options->url;
    mark->labels = mark->unsent ? label_gatherer_take(&shipping->gatherer) : NULL;
    interval->name = strdup(shipping->options->rotates ? basename(path) : path);
    if (!interval->name || (mark->unsent && !mark->labels))
        return -ENOMEM;
    return identity_read(AT_FDCWD, path, &mark->identity);
}

static void announce(struct shipping *shipping, const char *path, bool finished)
{
    struct interval *interval = calloc(1, sizeof *interval);
    int result = interval ? describe(shipping, path, interval) : -ENOMEM;
    if (result == 0) {
        interval->mark.finished = finished;
        result = tell(shipping, RUNNING, interval);
    }
    if (result == 0)
        return;
    interval_free(interval);
    if (finished)
        say("%s can be neither kept nor pushed: %s", path,
            result == -ESTALE ? "it is not a file of this user's" : rt_strerror(result));
}

void shipping_interval_begun(struct shipping *shipping, const char *path)
{
    if (shipping && shipping->options->rotates)
        announce(shipping, path, false);
}

void shipping_process_seen(struct shipping *shipping, int pid)
{
    if (shipping && shipping->options->url)
        label_gatherer_add(&shipping->gatherer, pid);
}

void shipping_interval_finished(struct shipping *shipping, const char *path)
{
    if (shipping)
        announce(shipping, path, true);
}

static void stop_thread(struct shipping *shipping, enum phase phase)
{
    if (!shipping->running)
        return;
    tell(shipping, phase, NULL);
    pthread_join(shipping->thread, NULL);
    shipping->running = false;
}

static void print_count(uint64_t count, const char *what)
{
    if (count)
        fprintf(stderr, ", %s %s", grouped(count).text, what);
}

static void print_pushed(const struct shipping *shipping)
{
    const struct pusher *pusher = &shipping->pusher;
    uint64_t waiting = 0;
    uint64_t refused = 0;
    rt_vector_each(interval, &shipping->keep.intervals)
        *((*interval)->refused ? &refused : &waiting) += (*interval)->mark.unsent;
    print_label(stderr, "pushed");
    if (!shipping->options->rotates) {
        fputs(pusher->accepted ? "accepted by " : "not accepted by ", stderr);
        print_name(stderr, shipping->options->url);
    } else {
        fprintf(stderr, "%s interval%s", grouped(pusher->accepted).text, plural(pusher->accepted));
        print_count(waiting, "waiting on disk for the next run");
        print_count(refused, "refused");
        print_count(shipping->keep.dropped, "dropped by --keep");
        print_count(pusher->unreadable, "unreadable");
    }
    putc('\n', stderr);
}

bool shipping_close(struct shipping *shipping)
{
    if (!shipping)
        return true;
    stop_thread(shipping, CLOSING);
    struct keep *keep = &shipping->keep;
    keep_trim(keep, false);
    if (keep->bound) {
        print_label(stderr, "kept");
        fprintf(stderr, "%s interval%s", grouped(keep->intervals.count).text,
                plural(keep->intervals.count));
        print_count(keep->removed, "removed");
        putc('\n', stderr);
    }
    if (shipping->options->url)
        print_pushed(shipping);
    return shipping->options->rotates || shipping->pusher.accepted;
}

void shipping_free(struct shipping **shipping)
{
    struct shipping *freed = RT_TAKE(*shipping);
    if (!freed)
        return;
    stop_thread(freed, ABANDONED);
    rt_vector_each(interval, &freed->arrivals)
        interval_free(*interval);
    rt_vector_free(&freed->arrivals);
    label_gatherer_free(&freed->gatherer);
    pusher_free(&freed->pusher);
    keep_free(&freed->keep);
    rt_close(&freed->wake_fd);
    free(freed);
}
