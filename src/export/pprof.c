#include "export/pprof.h"

#include <xxhash.h>

#include "base/error.h"
#include "base/macros.h"
#include "export/caveats.h"
#include "export/facts.h"
#include "export/group.h"
#include "export/gzip.h"
#include "export/pprof_fields.h"
#include "export/protobuf.h"

/* Stands for "[truncated]" where a function or a location is numbered. */
#define TRUNCATED UINT64_MAX

/* An id is a number from one of the numberings, + 1. Each is defined before its first use. */
struct writer {
    const struct rt_export *export;
    const struct rt_profile *profile;
    struct rt_protobuf out;
    struct rt_strings strings;
    struct rt_numbering mappings;
    struct rt_numbering functions;
    struct rt_numbering locations;
    struct rt_group group;
    /* Samples that differ only in their time and CPU are summed: one of each sort, and its sums. */
    struct rt_numbering sorts;
    RT_VECTOR(const struct rt_sample_row *) examples;
    RT_VECTOR(uint64_t) sums;
    RT_VECTOR(uint32_t) stack;
};

static void writer_free(struct writer *writer)
{
    rt_protobuf_free(&writer->out);
    rt_strings_free(&writer->strings);
    rt_numbering_free(&writer->mappings);
    rt_numbering_free(&writer->functions);
    rt_numbering_free(&writer->locations);
    rt_group_free(&writer->group);
    rt_numbering_free(&writer->sorts);
    rt_vector_free(&writer->examples);
    rt_vector_free(&writer->sums);
    rt_vector_free(&writer->stack);
}

static void put_string(struct writer *writer, unsigned field, const char *text)
{
    if (*text)
        rt_protobuf_number(&writer->out, field, rt_strings_add(&writer->strings, text));
}

static void put_type(struct writer *writer, unsigned field, const char *name, enum rt_unit unit)
{
    const size_t mark = rt_protobuf_open(&writer->out, field);
    put_string(writer, VALUE_TYPE_TYPE, name);
    put_string(writer, VALUE_TYPE_UNIT, unit == RT_UNIT_NANOSECONDS ? "nanoseconds" : "count");
    rt_protobuf_close(&writer->out, mark);
}

static const char *weight_name(const struct rt_profile *profile,
                               const struct rt_selection *selection)
{
    const char *name = rt_selection_name(profile, selection);
    /* Tools know time on the CPU by the name that Go gives it. */
    if (rt_selection_unit(profile, selection) == RT_UNIT_NANOSECONDS &&
        !rt_selection_has_waits(profile, selection))
        return "cpu";
    /* The event of folded text has the name of the first type. */
    return rt_equal(name, "samples") ? "weight" : name;
}

static int put_header(struct writer *writer)
{
    const struct rt_profile *profile = writer->profile;
    const struct rt_selection *selection = &writer->export->selection;
    const enum rt_unit unit = rt_selection_unit(profile, selection);
    const char *name = weight_name(profile, selection);
    put_type(writer, PROFILE_SAMPLE_TYPE, "samples", RT_UNIT_COUNT);
    put_type(writer, PROFILE_SAMPLE_TYPE, name, unit);
    rt_vector_each(event, &writer->group.events) {
        const struct rt_event_row *row = &profile->events.items[*event];
        put_type(writer, PROFILE_SAMPLE_TYPE, rt_profile_text(profile, row->name), row->unit);
    }
    put_string(writer, PROFILE_DEFAULT_SAMPLE_TYPE, name);
    put_type(writer, PROFILE_PERIOD_TYPE, name, unit);
    rt_protobuf_number(&writer->out, PROFILE_PERIOD, rt_selection_period(profile, selection));
    rt_protobuf_number(&writer->out, PROFILE_TIME_NANOS, rt_run_of(profile).start_wall_time);
    rt_protobuf_number(&writer->out, PROFILE_DURATION_NANOS, profile->latest.duration_ns);

    RT_SCOPED(rt_strings_free) struct rt_strings caveats = {0};
    RT_TRY(rt_caveats_list(&caveats, profile));
    for (const char *text = NULL; (text = rt_strings_next(&caveats, text));)
        put_string(writer, PROFILE_COMMENT, text);
    return 0;
}

static uint32_t mapping_id(struct writer *writer, uint32_t module)
{
    uint32_t number;
    if (!rt_numbering_add(&writer->mappings, module, 0, &number))
        return number + 1;
    const struct rt_module_row *row = &writer->profile->modules.items[module];
    const size_t mark = rt_protobuf_open(&writer->out, PROFILE_MAPPING);
    rt_protobuf_number(&writer->out, MAPPING_ID, number + 1);
    /* A mapping of all memory tells pprof that addresses are already the file's own. */
    rt_protobuf_number(&writer->out, MAPPING_MEMORY_LIMIT, UINT64_MAX);
    put_string(writer, MAPPING_FILENAME, rt_profile_text(writer->profile, row->path));
    put_string(writer, MAPPING_BUILD_ID, rt_profile_text(writer->profile, row->build_id));
    /* All that is known is here, so pprof need not look for the file. */
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
        rt_protobuf_number(&writer->out, field, true);
    rt_protobuf_close(&writer->out, mark);
    return number + 1;
}

/* `location` is NULL for "[truncated]". */
static uint32_t function_id(struct writer *writer, const struct rt_location_row *location)
{
    const struct rt_profile *profile = writer->profile;
    const rt_string file = location ? location->file : 0;
    uint32_t number;
    if (!rt_numbering_add(&writer->functions, location ? location->function : TRUNCATED, file,
                          &number))
        return number + 1;
    const char *name = location ? rt_profile_label(profile, location->function) : RT_TRUNCATED_NAME;
    const char *symbol = rt_profile_text(
        profile, location ? profile->functions.items[location->function].symbol : 0);
    const size_t mark = rt_protobuf_open(&writer->out, PROFILE_FUNCTION);
    rt_protobuf_number(&writer->out, FUNCTION_ID, number + 1);
    put_string(writer, FUNCTION_NAME, name);
    /* pprof takes a name that equals the symbol as still to be demangled, and would shorten it. */
    put_string(writer, FUNCTION_SYSTEM_NAME, rt_equal(name, symbol) ? "" : symbol);
    put_string(writer, FUNCTION_FILENAME, rt_profile_text(profile, file));
    rt_protobuf_close(&writer->out, mark);
    return number + 1;
}

static void put_line(struct writer *writer, const struct rt_location_row *location)
{
    const size_t mark = rt_protobuf_open(&writer->out, LOCATION_LINE);
    rt_protobuf_number(&writer->out, LINE_FUNCTION_ID, function_id(writer, location));
    if (location && location->line)
        rt_protobuf_number(&writer->out, LINE_LINE, location->line);
    rt_protobuf_close(&writer->out, mark);
}

static uint32_t truncated_id(struct writer *writer)
{
    uint32_t number;
    if (!rt_numbering_add(&writer->locations, TRUNCATED, 0, &number))
        return number + 1;
    function_id(writer, NULL);
    const size_t mark = rt_protobuf_open(&writer->out, PROFILE_LOCATION);
    rt_protobuf_number(&writer->out, LOCATION_ID, number + 1);
    put_line(writer, NULL);
    rt_protobuf_close(&writer->out, mark);
    return number + 1;
}

static uint32_t location_id(struct writer *writer, uint32_t innermost)
{
    uint32_t number;
    if (!rt_numbering_add(&writer->locations, innermost, 0, &number))
        return number + 1;
    const struct rt_profile *profile = writer->profile;
    const struct rt_location_row *rows = profile->locations.items;
    const uint32_t outermost = rt_profile_outermost(profile, innermost);
    const uint32_t mapping =
        mapping_id(writer, profile->functions.items[rows[outermost].function].module);
    for (uint32_t at = outermost; at <= innermost; at++)
        function_id(writer, &rows[at]);
    const size_t mark = rt_protobuf_open(&writer->out, PROFILE_LOCATION);
    rt_protobuf_number(&writer->out, LOCATION_ID, number + 1);
    rt_protobuf_number(&writer->out, LOCATION_MAPPING_ID, mapping);
    rt_protobuf_number(&writer->out, LOCATION_ADDRESS, rt_location_address(profile, innermost));
    for (uint32_t after = innermost + 1; after > outermost; after--)
        put_line(writer, &rows[after - 1]);
    rt_protobuf_close(&writer->out, mark);
    return number + 1;
}

/* The value is `text`, or `number` if that is NULL. */
static void put_label(struct writer *writer, const char *key, const char *text, int64_t number)
{
    const size_t mark = rt_protobuf_open(&writer->out, SAMPLE_LABEL);
    put_string(writer, LABEL_KEY, key);
    if (text)
        put_string(writer, LABEL_STR, text);
    else
        rt_protobuf_number(&writer->out, LABEL_NUM, (uint64_t)number);
    rt_protobuf_close(&writer->out, mark);
}

static void put_label_list(struct writer *writer, const struct rt_label *labels)
{
    for (; labels && labels->key; labels++)
        if (labels->value && *labels->value)
            put_label(writer, labels->key, labels->value, 0);
}

static void put_labels(struct writer *writer, const struct rt_sample_row *sample)
{
    const struct rt_export *export = writer->export;
    const struct rt_thread_row *thread = &writer->profile->threads.items[sample->thread];
    if (export->thread_labels) {
        put_label_list(writer, export->thread_labels(export->context, sample->thread));
    } else if (rt_thread_is_known(writer->profile, sample->thread)) {
        put_label(writer, "thread", rt_profile_thread_name(writer->profile, sample->thread), 0);
        put_label(writer, "pid", NULL, thread->pid);
        put_label(writer, "tid", NULL, thread->tid);
    }
    if (export->selection.view != RT_VIEW_CPU)
        put_label(writer, "state", rt_state_name(writer->profile, sample), 0);
    put_label_list(writer, export->labels);
}

static size_t sums_per_sort(const struct writer *writer)
{
    return 2 + writer->group.events.count;
}

static int put_sample(struct writer *writer, size_t sort)
{
    const struct rt_profile *profile = writer->profile;
    const struct rt_sample_row *sample = writer->examples.items[sort];
    writer->stack.count = 0;
    for (uint32_t node = sample->node; node; node = profile->nodes.items[node].parent)
        RT_TRY(rt_vector_push(&writer->stack,
                              location_id(writer, rt_profile_innermost(profile, node))));
    if (rt_stack_is_truncated(sample->end))
        RT_TRY(rt_vector_push(&writer->stack, truncated_id(writer)));

    const size_t mark = rt_protobuf_open(&writer->out, PROFILE_SAMPLE);
    size_t list = rt_protobuf_open(&writer->out, SAMPLE_LOCATION_ID);
    rt_vector_each(id, &writer->stack)
        rt_protobuf_element(&writer->out, *id);
    rt_protobuf_close(&writer->out, list);
    list = rt_protobuf_open(&writer->out, SAMPLE_VALUE);
    for (size_t i = 0; i < sums_per_sort(writer); i++)
        rt_protobuf_element(&writer->out, writer->sums.items[sort * sums_per_sort(writer) + i]);
    rt_protobuf_close(&writer->out, list);
    put_labels(writer, sample);
    rt_protobuf_close(&writer->out, mark);
    return 0;
}

/* Equal for threads whose samples have equal labels. */
static uint64_t labels_key(const struct rt_export *export, uint32_t thread)
{
    if (!export->thread_labels)
        return thread;
    uint64_t hash = 0;
    for (const struct rt_label *label = export->thread_labels(export->context, thread);
         label && label->key; label++) {
        hash = XXH3_64bits_withSeed(label->key, strlen(label->key), hash);
        hash = XXH3_64bits_withSeed(label->value, label->value ? strlen(label->value) : 0, hash);
    }
    return hash;
}

static int add_to_sums(struct writer *writer, const struct rt_pick *pick)
{
    const struct rt_sample_row *sample = pick->sample;
    const uint64_t kind = (uint64_t)sample->event << 1 | rt_stack_is_truncated(sample->end);
    uint32_t sort;
    if (rt_numbering_add(&writer->sorts, kind << 32 | sample->node,
                         labels_key(writer->export, sample->thread), &sort)) {
        RT_TRY(writer->sorts.failed ? -ENOMEM : rt_vector_push(&writer->examples, sample));
        for (size_t i = 0; i < sums_per_sort(writer); i++)
            RT_TRY(rt_vector_push(&writer->sums, 0));
    }
    uint64_t *sum = &writer->sums.items[sort * sums_per_sort(writer)];
    *sum++ += rt_sample_count(sample);
    *sum++ += pick->weight;
    rt_group_read(&writer->group, writer->profile, sample);
    rt_vector_each(value, &writer->group.values)
        *sum++ += *value;
    return 0;
}

static int write_plain(const struct rt_export *export, FILE *file)
{
    RT_SCOPED(writer_free) struct writer writer = {.export = export, .profile = export->profile};
    RT_TRY(rt_group_init(&writer.group, export->profile, &export->selection));
    for (struct rt_pick pick = {0}; rt_selection_next(export->profile, &export->selection, &pick);)
        RT_TRY(add_to_sums(&writer, &pick));

    /* The format wants the empty string first, and the main program's mapping first. */
    rt_strings_add(&writer.strings, "");
    RT_TRY(put_header(&writer));
    uint32_t program;
    if (rt_main_module(export->profile, &program))
        mapping_id(&writer, program);
    for (size_t sort = 0; sort < writer.examples.count && !ferror(file); sort++) {
        RT_TRY(put_sample(&writer, sort));
        RT_TRY(rt_protobuf_flush(&writer.out, file));
    }
    if (writer.strings.numbering.failed || writer.mappings.failed || writer.functions.failed ||
        writer.locations.failed)
        return -ENOMEM;
    for (const char *text = NULL; (text = rt_strings_next(&writer.strings, text));) {
        rt_protobuf_string(&writer.out, PROFILE_STRING_TABLE, text);
        RT_TRY(rt_protobuf_flush(&writer.out, file));
    }
    return 0;
}

int rt_export_pprof(const struct rt_export *export, FILE *file)
{
    return rt_export_gzipped(write_plain, export, file);
}
