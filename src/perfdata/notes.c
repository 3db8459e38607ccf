#include "perfdata/notes.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/macros.h"
#include "recorder/debug_notes.h"
#include "recorder/kernel_frames.h"

#define PATHS_IN_A_NOTE 3

static int note_end(const struct rt_perf_source *source, struct rt_profile *profile)
{
    const bool damaged = source->fault == -EBADMSG;
    if (source->layout.unfinished)
        RT_TRY(rt_profile_note(profile, RT_NOTE_WARNING, "unfinished",
                               "The file is unfinished: perf record was killed or still runs%s. "
                               "Its whole records are shown.",
                               source->layout.piped ? ", or the file was cut short" : ""));
    if (source->fault)
        RT_TRY(rt_profile_note(profile, RT_NOTE_WARNING, damaged ? "damaged" : "cut-short",
                               "The file is %s at byte %" PRIu64
                               "; only what comes before is shown.",
                               damaged ? "damaged" : "cut short", source->stream.offset));
    if (source->layout.sections_cut)
        return rt_profile_note(profile, RT_NOTE_WARNING, "cut-short",
                               "The file is cut short after its last record, so build ids and the "
                               "names of events may be missing.");
    if (source->layout.sections_damaged)
        return rt_profile_note(profile, RT_NOTE_WARNING, "damaged",
                               "Some of what the file says of itself is damaged, so build ids and "
                               "the names of events may be missing.");
    return 0;
}

enum cause {
    MISSING,
    DIFFERENT,
    UNPROVEN,
    UNREADABLE,
    SHORTAGE,
    CAUSE_COUNT
};

static enum cause cause_of(const struct rt_module *module)
{
    const int failure = module->object && module->object->stale ? -ESTALE : module->failure;
    if (failure == -ENOENT || failure == -ENOTDIR)
        return MISSING;
    if (rt_is_shortage(failure))
        return SHORTAGE;
    if (failure == RT_RECORDED_DIFFERS || failure == RT_RECORDED_TOO_NEW)
        return DIFFERENT;
    return failure == RT_RECORDED_UNPROVEN ? UNPROVEN : failure ? UNREADABLE : CAUSE_COUNT;
}

/* A file from another machine lacks every binary, so one note stands for all of a cause. */
static int note_modules(struct rt_builder *builder, enum cause cause)
{
    static const char *const causes[CAUSE_COUNT] = {
        [MISSING] = "not here",
        [DIFFERENT] = "not the same here as when recorded",
        [UNPROVEN] = "not known to be the same here, for lack of a build id",
        [UNREADABLE] = "here, but not readable as ELF",
        [SHORTAGE] = "not read, for lack of memory or descriptors",
    };
    char paths[PATHS_IN_A_NOTE * 256] = "";
    size_t count = 0;
    bool has_id = false;
    rt_vector_each(pointer, &builder->tasks.modules.all) {
        const struct rt_module *module = *pointer;
        if (cause_of(module) != cause || !rt_stacks_use_module(&builder->stacks, module))
            continue;
        has_id |= module->build_id.size > 0;
        const size_t length = strlen(paths);
        if (++count <= PATHS_IN_A_NOTE)
            snprintf(paths + length, sizeof paths - length, "%s%.250s", length ? ", " : "",
                     module->path);
    }
    char more[64] = "";
    if (count > PATHS_IN_A_NOTE)
        snprintf(more, sizeof more, " and %zu more", count - PATHS_IN_A_NOTE);
    if (count == 0)
        return 0;
    return rt_profile_note(&builder->profile, RT_NOTE_WARNING, "unreadable-file",
                           "Code in %s%s shows as offsets, as %s %s.%s", paths, more,
                           count > 1 ? "the files are" : "the file is", causes[cause],
                           has_id ? " Give --symfs a folder with the recorded binaries." : "");
}

/* After a shortage, `failure` may be a wrong conclusion. */
static int note_kernel(const struct rt_recorded_kernel *kernel, struct rt_profile *profile)
{
    if (kernel->shortage)
        return rt_kernel_frames_note_shortage(profile, kernel->shortage);
    if (!kernel->failure || !kernel->has_unnamed)
        return 0;
    return rt_profile_note(profile, RT_NOTE_WARNING, "kernel-names-unknown",
                           "Kernel frames have no names, as %s.", kernel->failure);
}

static bool has_attr(const struct rt_perf_metadata *metadata,
                     bool (*test)(const struct perf_event_attr *))
{
    rt_vector_each(event, &metadata->events)
        if (test(&event->attr.fields))
            return true;
    return false;
}

static bool has_branch_stacks(const struct perf_event_attr *attr)
{
    return (attr->sample_type & PERF_SAMPLE_BRANCH_STACK) &&
           (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

/* On a hybrid CPU, perf opens an event for each kind of core, with its PMU in the upper half. */
static bool is_split_by_core(const struct rt_perf_metadata *metadata,
                             const struct rt_profile *profile)
{
    uint64_t first_pmu = 0;
    for (size_t i = 0; i < metadata->events.count; i++) {
        const struct perf_event_attr *attr = &metadata->events.items[i].attr.fields;
        if ((attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_HW_CACHE) ||
            !profile->tallies.items[i].samples)
            continue;
        if (first_pmu && attr->config >> 32 != first_pmu)
            return true;
        first_pmu = attr->config >> 32;
    }
    return false;
}

static int note_contents(const struct rt_perf_import *import, struct rt_builder *builder)
{
    const struct rt_perf_source *source = &import->source;
    const struct rt_perf_metadata *metadata = &source->metadata;
    const struct {
        bool holds;
        const char *name;
        const char *text;
    } conditions[] = {
        {import->throttles, "throttled",
         "The kernel paused sampling at times, as it took too much CPU time. Sample less often."},
        {source->aux_bytes, "aux-skipped",
         "The file has a hardware trace, such as Intel PT's, which is not decoded."},
        {metadata->from_stat, "counts-only", "The file is from perf stat, which takes no samples."},
        {has_attr(metadata, has_branch_stacks), "branch-stacks-unused",
         "The stacks in the file's branch records (--call-graph lbr) are not used."},
        {builder->deferred_chains, "deferred-callchains",
         "The user part of some stacks was recorded apart from the sample, and is not used. "
         "Record without 'defer'."},
        {is_split_by_core(metadata, &builder->profile), "event-per-core-type",
         "Each type of core has an event of its own, so one event shows only a part of the work."},
    };
    for (size_t i = 0; i < RT_COUNT(conditions); i++)
        if (conditions[i].holds)
            RT_TRY(rt_profile_note(&builder->profile, RT_NOTE_WARNING, conditions[i].name, "%s",
                                   conditions[i].text));
    return 0;
}

int rt_perf_add_notes(const struct rt_perf_import *import)
{
    struct rt_builder *builder = import->builder;
    const struct rt_modules *modules = &builder->tasks.modules;
    RT_TRY(note_end(&import->source, &builder->profile));
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        RT_TRY(note_modules(builder, cause));
    RT_TRY(note_kernel(&import->kernel, &builder->profile));
    RT_TRY(rt_debug_notes_add(&builder->profile, &builder->stacks.namer, modules));
    return note_contents(import, builder);
}
