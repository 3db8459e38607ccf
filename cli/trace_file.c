#include "trace_file.h"

#include <sys/stat.h>

#include "input.h"
#include "perfdata/import.h"
#include "profile/schema.h"
#include "text.h"

struct job {
    const struct trace_file *file;
    struct trace_printer *printer;
    struct destination *destination;
    struct rt_input input;
    struct rt_perf_import import;
    /* That of the file's metadata when the printer's events were made. */
    uint64_t revision;
};

static void job_free(struct job *job)
{
    rt_perf_import_free(&job->import);
    rt_input_free(&job->input);
}

static bool is_chosen(const struct trace_file *file, const char *name)
{
    rt_vector_each(chosen, &file->events)
        if (input_event_is_called(name, *chosen))
            return true;
    return file->events.count == 0;
}

static int describe_event(const struct job *job, size_t index, struct trace_event *event)
{
    const struct rt_profile *profile = &job->printer->builder.profile;
    const struct rt_perf_event *from = &job->import.source.metadata.events.items[index];
    const struct perf_event_attr *attr = &from->attr.fields;
    const char *name = rt_profile_text(profile, profile->events.items[index].name);
    const bool has_stack = attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
    event->hidden = !is_chosen(job->file, name);
    event->shows_period = attr->freq || attr->sample_period > 1;
    event->shows_place = attr->type != PERF_TYPE_TRACEPOINT || (has_stack && !job->file->no_stacks);
    if (attr->type != PERF_TYPE_TRACEPOINT || !(attr->sample_type & PERF_SAMPLE_RAW) ||
        event->hidden)
        return 0;
    RT_SCOPED_FREE char *system =
        from->format ? strndup(from->tracepoint, strcspn(from->tracepoint, ":")) : NULL;
    const int result = system ? rt_fields_parse(system, from->format, &event->fields) : -EBADMSG;
    if (result == -EBADMSG)
        say("warning: the fields of %s are not shown, as the file lacks a sound format for it",
            name);
    return result == -EBADMSG ? 0 : result;
}

/* In a pipe, the names and formats may come late, but not after the first sample. */
static bool describe_events(struct job *job)
{
    trace_events *events = &job->printer->events;
    const struct rt_profile *profile = &job->printer->builder.profile;
    if (job->revision == job->import.revision)
        return true;
    job->revision = job->import.revision;
    trace_events_free(events);
    for (size_t i = 0; i < profile->events.count; i++) {
        require_memory(rt_vector_push(events, (struct trace_event){0}));
        require_memory(describe_event(job, i, &events->items[i]));
    }
    rt_vector_each(name, &job->file->events)
        if (!input_choose_event(profile, *name, &(uint32_t){0}))
            return false;
    return true;
}

static int take(struct job *job, const struct ringtail_record *record)
{
    struct trace_printer *printer = job->printer;
    struct ringtail_record copy = *record;
    struct ringtail_sample sample;
    if (record->kind == RINGTAIL_RECORD_SAMPLE && job->file->no_stacks) {
        sample = *record->sample;
        sample.fields &= ~(uint64_t)(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
        sample.callchain_count = 0;
        copy.sample = &sample;
    }
    if (record->kind == RINGTAIL_RECORD_SWITCH && !job->file->switches)
        return 0;
    return trace_printer_take(printer, &copy);
}

/* The output is opened only now, so that a bad input or event leaves an earlier file alone. */
static bool begin_output(struct job *job)
{
    if (job->destination->file)
        return true;
    if (!destination_open(job->destination))
        return false;
    trace_printer_attach(job->printer, fileno(job->destination->file));
    job->printer->names_code = true;
    return true;
}

static bool check_output(const struct job *job, int result)
{
    if (result < 0)
        say("cannot write %s: %s", destination_name(job->destination), strerror(-result));
    return result >= 0;
}

static bool print_records(struct job *job)
{
    struct ringtail_error error = {.size = sizeof error};
    const struct ringtail_record *record;
    int result;
    while ((result = rt_perf_import_next(&job->import, &record, &error)) > 0) {
        const bool described =
            record->kind == RINGTAIL_RECORD_SAMPLE || !job->import.source.layout.piped;
        if ((described && !describe_events(job)) || !begin_output(job) ||
            !check_output(job, take(job, record)))
            return false;
    }
    if (job->destination->file && !check_output(job, trace_printer_flush(job->printer)))
        return false;
    if (result < 0)
        return !say_error(&error);
    require_memory(rt_perf_import_finish(&job->import));
    return describe_events(job) && begin_output(job) && destination_close(job->destination);
}

static void say_summary(const struct trace_printer *printer)
{
    const struct rt_profile *profile = &printer->builder.profile;
    say("%s event%s, %s lost", grouped(printer->samples_written).text,
        plural(printer->samples_written), grouped(profile->latest.lost).text);
    trace_say_count(profile->latest.late, "record", "came out of order, marked 'late'.");
    trace_say_count(profile->latest.undecodable, "record", "could not be decoded.");
    rt_vector_each(note, &profile->notes)
        say("warning: %s", rt_profile_text(profile, note->text));
}

static bool check_files(const struct job *job)
{
    struct stat in;
    struct stat out;
    if (fstat(job->input.fd, &in) == 0 && S_ISREG(in.st_mode) &&
        stat(job->destination->path, &out) == 0 && in.st_dev == out.st_dev &&
        in.st_ino == out.st_ino)
        say("%s is the input, and is not overwritten", job->destination->path);
    else if (memcmp(job->input.head, RT_MAGIC, strlen(RT_MAGIC)) == 0)
        say("%s is a Ringtail recording, which holds no records; trace reads perf.data files",
            job->input.name);
    else
        return true;
    return false;
}

int trace_file_run(const struct trace_file *file, struct trace_printer *printer,
                   struct destination *destination)
{
    RT_SCOPED_CLOSE int fd = input_open_file(file->path, &(struct input_options){file->symfs});
    if (fd < 0)
        return STATUS_FAILURE;
    struct ringtail_error error = {.size = sizeof error};
    RT_SCOPED(job_free) struct job job = {file, printer, destination};
    if (rt_input_init(&job.input, fd, input_name(file->path), &error) < 0)
        return say_error(&error);
    if (!check_files(&job))
        return STATUS_FAILURE;
    require_memory(trace_printer_init(printer, 0));
    if (rt_perf_import_open(&job.import, &printer->builder, &job.input, file->symfs, &error) < 0)
        return say_error(&error);
    if (!print_records(&job))
        return STATUS_FAILURE;
    say_summary(printer);
    return 0;
}
