#include "perfdata/import.h"

#include <sys/utsname.h>

#include "base/error.h"
#include "base/macros.h"
#include "perfdata/events.h"
#include "perfdata/notes.h"

int rt_perf_import_open(struct rt_perf_import *import, struct rt_builder *builder,
                        struct rt_input *input, const char *symfs, struct ringtail_error *error)
{
    *import = (struct rt_perf_import){
        .builder = builder,
        .recorded = {&import->source.metadata.build_ids, symfs, .written = input->written},
        .kernel.recorded = &import->recorded,
    };
    builder->tasks.modules.recorded = &import->recorded;
    builder->recorded_kernel = &import->kernel;
    return rt_perf_source_open(&import->source, input, error);
}

void rt_perf_import_free(struct rt_perf_import *import)
{
    rt_perf_source_free(&import->source);
    rt_recorded_kernel_free(&import->kernel);
    rt_vector_free(&import->event_totals);
}

/* Of a file that does not tell, the binaries will: the unwinder checks each one's machine. */
static const struct rt_architecture *architecture_of(const char *machine)
{
    if (!machine)
        return rt_architecture_native();
    if (rt_equal(machine, "x86_64"))
        return &rt_x86_64;
    if (rt_equal(machine, "aarch64") || rt_equal(machine, "arm64"))
        return &rt_aarch64;
    return machine[0] == 'i' && machine[1] && rt_equal(machine + 2, "86") ? &rt_i386 : NULL;
}

/* In either layout, all that perf says of the machine comes before the first record. */
static void begin(struct rt_perf_import *import)
{
    const struct rt_perf_metadata *metadata = &import->source.metadata;
    struct rt_recorded *recorded = &import->recorded;
    struct utsname system = {0};
    uname(&system);
    if (metadata->host)
        recorded->host = rt_equal(metadata->host, system.nodename) ? RT_SAME : RT_OTHER;
    recorded->first_time = metadata->first_sample_time;
    recorded->wall_offset = metadata->wall_offset;
    /* The file was written after its last sample, which bounds every earlier time. */
    if (!recorded->wall_offset && metadata->last_sample_time && recorded->written)
        recorded->wall_offset = recorded->written - metadata->last_sample_time;
    recorded->release = metadata->release;
    recorded->of_this_kernel = rt_recorded_on_this_boot(recorded);
    import->builder->rules.architecture = architecture_of(metadata->machine);
    recorded->narrow = metadata->machine && !strstr(metadata->machine, "64");
    import->begun = true;
}

static int describe_events(struct rt_perf_import *import)
{
    const struct rt_perf_metadata *metadata = &import->source.metadata;
    if (import->revision == metadata->revision)
        return 0;
    import->revision = metadata->revision;
    while (import->event_totals.count < metadata->events.count)
        RT_TRY(rt_vector_push(&import->event_totals,
                              (struct rt_event_totals_row){(uint32_t)import->event_totals.count}));
    return rt_perf_describe_events(metadata, &import->builder->profile);
}

static void take_sample(struct rt_perf_import *import, const struct ringtail_record *record)
{
    const struct perf_event_attr *attr =
        &import->source.metadata.events.items[record->event].attr.fields;
    import->builder->callchain_limit = attr->sample_max_stack ?: PERF_MAX_STACK_DEPTH;
    if (record->time && (!import->first_time || record->time < import->first_time))
        import->first_time = record->time;
    const struct ringtail_values *values = record->sample->values;
    for (size_t i = 0; values && values->deltas && i < values->count; i++)
        import->event_totals.items[(size_t)record->event + i].count += values->deltas[i];
}

/* Gives whether it tells of a loss that no other record does. */
static bool take_lost_samples(struct rt_perf_import *import, const struct ringtail_record *record)
{
    if (record->misc & RT_PERF_MISC_LOST_BY_FILTER)
        return false;
    import->event_totals.items[RT_MAX(record->event, 0)].lost += record->lost->count;
    *(record->synthetic ? &import->lost_in_totals : &import->lost_by_hardware) +=
        record->lost->count;
    return !record->synthetic;
}

/* Gives 1 if the record is one to pass on. */
static int take(struct rt_perf_import *import, const struct ringtail_record *record)
{
    /* A pipe can say it again, and what it said before is then freed. */
    import->recorded.release = import->source.metadata.release;
    if (!import->begun)
        begin(import);
    RT_TRY(describe_events(import));
    /* perf inject lists a build id just before the first sample in the file. */
    if (import->build_id_count < import->recorded.build_ids->all.count) {
        import->build_id_count = import->recorded.build_ids->all.count;
        RT_TRY(rt_tasks_retry_files(&import->builder->tasks));
    }
    switch (record->kind) {
    case RINGTAIL_RECORD_SAMPLE:
        take_sample(import, record);
        return 1;
    case RINGTAIL_RECORD_LOST:
        import->lost_in_rings += record->lost->count;
        return 1;
    case RINGTAIL_RECORD_LOST_SAMPLES:
        return take_lost_samples(import, record);
    case RINGTAIL_RECORD_THROTTLE:
        import->throttles++;
        return 1;
    case RINGTAIL_RECORD_MAPPING:
        /* In a file without its sections, only the kernel's place tells whose vdso it is. */
        if (!import->recorded.release && rt_equal(record->mapping->path, "[vdso]"))
            RT_TRY(rt_recorded_kernel_search(&import->kernel, &import->builder->stacks.kernel));
        return 1;
    default:
        return 1;
    }
}

int rt_perf_import_next(struct rt_perf_import *import, const struct ringtail_record **record,
                        struct ringtail_error *error)
{
    for (;;) {
        int result = rt_perf_source_next(&import->source, record, error);
        if (result <= 0)
            return result;
        result = take(import, *record);
        if (result != 0)
            return result < 0 ? rt_fail_memory(error) : 1;
    }
}

static int add_run(const struct rt_perf_import *import, struct rt_profile *profile)
{
    const struct rt_perf_metadata *metadata = &import->source.metadata;
    struct rt_run_row run = {.start_time = import->first_time};
    if (metadata->wall_offset && run.start_time)
        run.start_wall_time = run.start_time + metadata->wall_offset;
    char version[128];
    snprintf(version, sizeof version, "perf%s%s", metadata->version ? " " : "",
             metadata->version ?: "");
    RT_TRY(rt_profile_intern(profile, metadata->command ?: "perf record", &run.target));
    RT_TRY(rt_profile_intern(profile, version, &run.recorder_version));
    RT_TRY(rt_profile_intern(profile, metadata->release ?: "", &run.kernel_release));
    RT_TRY(rt_profile_intern(profile, metadata->machine ?: "", &run.machine));
    return rt_vector_push(&profile->runs, run);
}

static int add_totals(const struct rt_perf_import *import, struct rt_profile *profile)
{
    const struct rt_perf_source *source = &import->source;
    const struct rt_totals_row totals = {
        .duration_ns = import->first_time ? source->time - import->first_time : 0,
        .lost = RT_MAX(import->lost_in_rings, import->lost_in_totals) + import->lost_by_hardware,
        .late = source->late,
        .undecodable = source->undecodable,
        .throttles = import->throttles,
        .finished = !source->fault && !source->layout.unfinished && !source->layout.sections_cut,
    };
    rt_vector_each(row, &import->event_totals) {
        struct rt_event_totals_row event = *row;
        if (import->event_totals.count == 1)
            event.lost = totals.lost;
        RT_TRY(rt_vector_push(&profile->event_totals, event));
    }
    RT_TRY(rt_vector_push(&profile->totals, totals));
    RT_TRY(rt_profile_derive(profile));
    rt_profile_count_totals(profile);
    return 0;
}

int rt_perf_import_finish(struct rt_perf_import *import)
{
    struct rt_profile *profile = &import->builder->profile;
    RT_TRY(describe_events(import));
    RT_TRY(add_run(import, profile));
    RT_TRY(add_totals(import, profile));
    RT_TRY(rt_perf_add_notes(import));
    return rt_recorded_jit_name(&import->builder->recorded_jit, &import->recorded,
                                &import->builder->stacks, import->source.time);
}
