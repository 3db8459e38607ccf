/* A trace's second thread: all that may have to wait for an ELF file, a name or the reader. */
#pragma once

#include <stdio.h>

#include "profile/expand.h"
#include "recorder/builder.h"
#include "recorder/queue.h"
#include "trace_events.h"

/* Between its start and its join, others touch only the queue and the atomics. */
struct trace_printer {
    /* What to show. The caller sets these, and adds the events to the builder's profile. */
    bool json;
    bool stacks;
    bool side_band;
    trace_events events;
    struct rt_builder builder;

    struct rt_queue queue;
    pthread_t thread;
    bool running;
    int fd;
    bool names_code;
    struct rt_expansion expansion;
    /* One record's text, in memory. */
    FILE *line;
    char *line_bytes;
    size_t line_size;
    /* Whole records that wait for one write, and how many of them are samples. */
    rt_bytes batch;
    size_t batch_limit;
    uint64_t batch_samples;

    /* Atomic. After a failure, a negative errno, messages are thrown away. */
    int failure;
    uint64_t samples_written;
    uint64_t bytes_written;
};

/* `printer` must be freed even on failure, and must not move. */
int trace_printer_init(struct trace_printer *printer, uint64_t wall_offset);
int trace_printer_start(struct trace_printer *printer, int fd);

/* In place of a start: the caller's own thread then hands over each record, and flushes at the end.
 */
void trace_printer_attach(struct trace_printer *printer, int fd);
int trace_printer_take(struct trace_printer *printer, const struct ringtail_record *record);
int trace_printer_flush(struct trace_printer *printer);

/* The failure, if there is one. It also notices a pipe whose reader has left. */
int trace_printer_check(struct trace_printer *printer);

/* Closes the queue, and waits a moment. True once everything in it has been dealt with. */
bool trace_printer_join(struct trace_printer *printer);
/* Ends the thread even if it is stuck in a write. Its failure is then -ECANCELED. */
void trace_printer_abandon(struct trace_printer *printer);

void trace_printer_free(struct trace_printer *printer);

/* Says "COUNT NOUNs REST", unless the count is 0. */
void trace_say_count(uint64_t count, const char *noun, const char *rest);
