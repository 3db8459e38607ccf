#include "trace_printer.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio_ext.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/system.h"
#include "cli.h"
#include "recorder/message.h"
#include "text.h"
#include "trace_line.h"

/* About a million records without stacks. Past it, they are dropped and counted. */
#define QUEUE_LIMIT ((size_t)256 << 20)
#define JOIN_WAIT (50 * RT_MILLISECOND)
/* It interrupts a write. Nothing else here uses it, and by default it is ignored. */
#define NUDGE SIGURG

static int failure_of(const struct trace_printer *printer)
{
    return __atomic_load_n(&printer->failure, __ATOMIC_RELAXED);
}

/* The first failure stands. */
static void note_result(struct trace_printer *printer, int result)
{
    int none = 0;
    if (result < 0)
        __atomic_compare_exchange_n(&printer->failure, &none, result, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED);
}

int trace_printer_flush(struct trace_printer *printer)
{
    for (size_t done = 0; done < printer->batch.count;) {
        RT_TRY(failure_of(printer));
        ssize_t size = write(printer->fd, printer->batch.items + done, printer->batch.count - done);
        if (size >= 0) {
            done += (size_t)size;
            __atomic_add_fetch(&printer->bytes_written, (uint64_t)size, __ATOMIC_RELAXED);
        } else if (errno == EAGAIN) { /* Whoever shares the output has made it non-blocking. */
            poll(&(struct pollfd){.fd = printer->fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return rt_errno();
        }
    }
    __atomic_add_fetch(&printer->samples_written, printer->batch_samples, __ATOMIC_RELAXED);
    printer->batch.count = printer->batch_samples = 0;
    return 0;
}

static int show(struct trace_printer *printer, struct trace_line line)
{
    const struct ringtail_record *record = line.record;
    line.profile = &printer->builder.profile;
    line.thread_name = "";
    if (record->tid != -1) {
        const struct rt_thread *thread =
            rt_tasks_thread(&printer->builder.tasks, record->pid, record->tid);
        if (!thread)
            return -ENOMEM;
        line.thread_name = thread->name;
    }
    rewind(printer->line);
    trace_line_write(printer->line, printer->json, &line);
    if (fflush(printer->line) != 0 || ferror(printer->line))
        return -ENOMEM;
    if (printer->batch.count + printer->line_size > printer->batch_limit)
        RT_TRY(trace_printer_flush(printer));
    printer->batch_samples += record->kind == RINGTAIL_RECORD_SAMPLE;
    return rt_bytes_append(&printer->batch, printer->line_bytes, printer->line_size);
}

static int show_sample(struct trace_printer *printer, const struct ringtail_record *record)
{
    if ((size_t)record->event >= printer->events.count ||
        printer->events.items[record->event].hidden)
        return 0;
    struct trace_line line = {.record = record, .event = &printer->events.items[record->event]};
    struct rt_profile *profile = &printer->builder.profile;
    int added =
        printer->stacks || line.event->shows_place ? rt_builder_add(&printer->builder, record) : 0;
    RT_TRY(added);
    if (added) {
        RT_TRY(rt_expand(&printer->expansion, profile,
                         &profile->samples.items[profile->samples.count - 1]));
        line.stack = &printer->expansion.stack;
        /* A trace can go on for days, and never looks back. */
        profile->samples.count = profile->counters.count = 0;
    }
    return show(printer, line);
}

int trace_printer_take(struct trace_printer *printer, const struct ringtail_record *record)
{
    switch (record->kind) {
    case RINGTAIL_RECORD_SAMPLE:
        return show_sample(printer, record);
    case RINGTAIL_RECORD_MAPPING:
    case RINGTAIL_RECORD_NAME:
    case RINGTAIL_RECORD_FORK:
    case RINGTAIL_RECORD_EXIT:
    case RINGTAIL_RECORD_KERNEL_SYMBOL:
        if (printer->names_code || record->kind != RINGTAIL_RECORD_MAPPING)
            RT_TRY(rt_builder_add(&printer->builder, record));
        return printer->side_band ? show(printer, (struct trace_line){.record = record}) : 0;
    case RINGTAIL_RECORD_SWITCH:
    case RINGTAIL_RECORD_LOST:
    case RINGTAIL_RECORD_LOST_SAMPLES:
    case RINGTAIL_RECORD_THROTTLE:
    case RINGTAIL_RECORD_UNTHROTTLE:
        return show(printer, (struct trace_line){.record = record});
    default:
        return printer->side_band ? show(printer, (struct trace_line){.record = record}) : 0;
    }
}

static void *run(void *context)
{
    struct trace_printer *printer = context;
    for (struct rt_block *block = NULL; (block = rt_queue_receive(&printer->queue, block));) {
        for (size_t at = 0; at < block->used && !failure_of(printer);) {
            const struct rt_record_message *message = (const void *)(block->bytes + at);
            note_result(printer, trace_printer_take(printer, &message->record));
            at += message->header.size;
        }
        note_result(printer, trace_printer_flush(printer));
    }
    return NULL;
}

int trace_printer_init(struct trace_printer *printer, uint64_t wall_offset)
{
    rt_queue_init(&printer->queue, QUEUE_LIMIT);
    RT_TRY(rt_builder_init(&printer->builder, wall_offset));
    printer->line = open_memstream(&printer->line_bytes, &printer->line_size);
    if (!printer->line)
        return -ENOMEM;
    __fsetlocking(printer->line, FSETLOCKING_BYCALLER);
    return 0;
}

void trace_printer_attach(struct trace_printer *printer, int fd)
{
    struct stat status;
    printer->fd = fd;
    /* A pipe takes this much in one piece, so that another writer cannot split a line. */
    printer->batch_limit = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? 65536 : PIPE_BUF;
    printer->names_code = printer->stacks;
    rt_vector_each(event, &printer->events)
        printer->names_code |= event->shows_place;
}

int trace_printer_start(struct trace_printer *printer, int fd)
{
    trace_printer_attach(printer, fd);
    /* Signals must reach the other thread, to end its wait. */
    sigset_t blocked;
    sigset_t mask;
    sigfillset(&blocked);
    sigdelset(&blocked, NUDGE);
    pthread_sigmask(SIG_SETMASK, &blocked, &mask);
    int result = -pthread_create(&printer->thread, NULL, run, printer);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    printer->running = result == 0;
    if (printer->running)
        pthread_setname_np(printer->thread, "ringtail-print");
    return result;
}

int trace_printer_check(struct trace_printer *printer)
{
    struct pollfd output = {.fd = printer->fd};
    if (poll(&output, 1, 0) > 0 && (output.revents & (POLLERR | POLLHUP)))
        note_result(printer, -EPIPE);
    return failure_of(printer);
}

bool trace_printer_join(struct trace_printer *printer)
{
    if (!printer->running)
        return true;
    rt_queue_close(&printer->queue);
    const uint64_t until = rt_system_now(CLOCK_REALTIME) + JOIN_WAIT;
    const struct timespec deadline = {(time_t)(until / RT_SECOND), (long)(until % RT_SECOND)};
    printer->running = pthread_timedjoin_np(printer->thread, NULL, &deadline) != 0;
    return !printer->running;
}

static void feel_nudge(int number)
{
    (void)number;
}

void trace_printer_abandon(struct trace_printer *printer)
{
    if (!printer->running)
        return;
    note_result(printer, -ECANCELED);
    sigaction(NUDGE, &(struct sigaction){.sa_handler = feel_nudge}, NULL);
    /* Again and again, since one may land just before the write begins. */
    do
        pthread_kill(printer->thread, NUDGE);
    while (!trace_printer_join(printer));
}

void trace_printer_free(struct trace_printer *printer)
{
    trace_printer_abandon(printer);
    if (printer->line)
        fclose(printer->line);
    free(printer->line_bytes);
    rt_vector_free(&printer->batch);
    rt_expansion_free(&printer->expansion);
    rt_builder_free(&printer->builder);
    rt_queue_free(&printer->queue);
    trace_events_free(&printer->events);
}

void trace_say_count(uint64_t count, const char *noun, const char *rest)
{
    if (count)
        say("%s %s%s %s", grouped(count).text, noun, plural(count), rest);
}
