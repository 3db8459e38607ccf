#include "profile/folded_reader.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/macros.h"
#include "profile/text_lines.h"

#define EVENT_NAME "samples"
#define KERNEL_SUFFIX "_[k]"
#define BLANKS " \t"
#define DIGITS "0123456789"
/* Up to here, a double holds every whole number. */
#define TOTAL_LIMIT 0x1p53
#define SCALE_LIMIT 1e9
/* With this many lines that are no stacks, and fewer that are, the rest is not waited for. */
#define PATIENCE 1000

enum module {
    UNKNOWN,
    KERNEL
};

struct reader {
    struct rt_profile *profile;
    struct rt_text_lines lines;
    /* From a name and a module to its location + 1, and from a parent and a location to the node.
     */
    struct rt_map locations;
    struct rt_map nodes;
    /* By node. */
    RT_VECTOR(double) counts;
    double total;
    /* Numbers of lines. */
    uint64_t stacks;
    uint64_t with_callers;
    uint64_t with_two_counts;
    uint64_t truncated;
    uint64_t skipped;
    uint64_t first_skipped;
};

static void reader_free(struct reader *reader)
{
    rt_text_lines_free(&reader->lines);
    rt_map_free(&reader->locations);
    rt_map_free(&reader->nodes);
    rt_vector_free(&reader->counts);
}

static int find_location(struct reader *reader, const char *frame, uint32_t *location)
{
    struct rt_profile *profile = reader->profile;
    const size_t length = strlen(frame);
    const size_t bare = rt_subtract_or_zero(length, strlen(KERNEL_SUFFIX));
    struct rt_function_row row = {bare && rt_equal(frame + bare, KERNEL_SUFFIX) ? KERNEL : UNKNOWN};
    RT_TRY(rt_profile_intern_part(profile, frame, row.module == KERNEL ? bare : length, &row.name));
    row.symbol = row.name;
    const uint64_t known = rt_map_get(&reader->locations, row.name, row.module);
    *location = (uint32_t)(known ? known - 1 : profile->locations.count);
    if (known)
        return 0;
    RT_TRY(rt_vector_push(&profile->functions, row));
    RT_TRY(rt_vector_push(&profile->locations, (struct rt_location_row){.function = *location}));
    return rt_map_put(&reader->locations, row.name, row.module, profile->locations.count);
}

static int descend(struct reader *reader, uint32_t *node, const char *frame)
{
    struct rt_node_row row = {.parent = *node};
    RT_TRY(find_location(reader, frame, &row.location));
    *node = (uint32_t)rt_map_get(&reader->nodes, row.parent, row.location);
    if (*node)
        return 0;
    *node = (uint32_t)reader->profile->nodes.count;
    RT_TRY(*node < UINT32_MAX ? rt_vector_push(&reader->profile->nodes, row) : -ENOMEM);
    RT_TRY(rt_vector_push(&reader->counts, 0));
    return rt_map_put(&reader->nodes, row.parent, row.location, *node);
}

/* -ERANGE if it is too deep. */
static int add_stack(struct reader *reader, char *stack, double count)
{
    uint32_t node = 0;
    size_t depth = 0;
    for (const char *frame; (frame = strsep(&stack, ";"));) {
        if (!*frame)
            continue;
        if (++depth > RT_STACK_DEPTH_LIMIT)
            return -ERANGE;
        reader->truncated += depth <= 2 && rt_equal(frame, "[truncated]");
        RT_TRY(descend(reader, &node, frame));
    }
    if (node == 0)
        RT_TRY(descend(reader, &node, "[unknown]"));
    reader->counts.items[node] += count;
    reader->total += count;
    return 0;
}

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    size_t length = strlen(text);
    while (length && strchr(BLANKS, text[length - 1]))
        text[--length] = '\0';
    return text;
}

static char *last_word(char *text)
{
    char *word = text + strlen(text);
    while (word > text && !strchr(BLANKS, word[-1]))
        word--;
    return word;
}

static bool parse_count(const char *word, double *count)
{
    char *end;
    *count = strtod(word, &end);
    return end != word && !*end && !word[strspn(word, DIGITS ".eE+-")] && *word != '-';
}

static int take_line(struct reader *reader, char *line, const char *name,
                     struct ringtail_error *error)
{
    line = trim(line);
    if (!*line || (line[0] == '#' && (!strchr(line, ';') || strchr(BLANKS, line[1]))))
        return 0;
    char *word = last_word(line);
    const bool has_callers = memchr(line, ';', (size_t)(word - line));
    double count;
    if (word == line || !parse_count(word, &count)) {
        if (has_callers && strpbrk(word, DIGITS) && !word[strspn(word, DIGITS ".,'_-")])
            return rt_fail(error, -EBADMSG,
                           "%s has the count '%.40s' on line %" PRIu64
                           "; a count has no sign or grouping, and a point for decimals",
                           name, word, reader->lines.number);
        reader->first_skipped = reader->first_skipped ?: reader->lines.number;
        reader->skipped++;
        return 0;
    }
    *word = '\0';
    line = trim(line);
    word = last_word(line);
    reader->with_two_counts += word > line && parse_count(word, &(double){0});
    reader->with_callers += has_callers;
    reader->stacks++;
    if (reader->total + count > TOTAL_LIMIT)
        return rt_fail(error, -EBADMSG, "%s has counts that add up to over 2^53 by line %" PRIu64,
                       name, reader->lines.number);
    const int result = add_stack(reader, line, count);
    if (result == -ERANGE)
        return rt_fail(error, -EBADMSG, "%s has more than %d frames on line %" PRIu64, name,
                       RT_STACK_DEPTH_LIMIT, reader->lines.number);
    return result < 0 ? rt_fail_memory(error) : 0;
}

static uint64_t rounded(double value)
{
    const uint64_t whole = (uint64_t)value;
    return whole + (value - (double)whole >= 0.5);
}

/* Weights are whole numbers, so all are multiplied by the power of ten that makes them so. */
static double choose_scale(const struct reader *reader)
{
    double scale = 1;
    rt_vector_each(count, &reader->counts) {
        while (scale < SCALE_LIMIT && reader->total * scale * 10 <= TOTAL_LIMIT) {
            const double scaled = *count * scale;
            if (__builtin_fabs(scaled - (double)rounded(scaled)) <= scaled * 1e-12)
                break;
            scale *= 10;
        }
    }
    return scale;
}

static int add_samples(struct reader *reader, uint32_t node, double scale)
{
    const struct rt_sample_row row = {
        .weight = RT_MAX(rounded(reader->counts.items[node] * scale), 1),
        .node = node,
        .cpu = RINGTAIL_NO_CPU,
        .repeats = RT_MAX(rounded(reader->counts.items[node]), 1) - 1,
    };
    RT_TRY(rt_vector_push(&reader->profile->samples, row));
    rt_profile_count_sample(reader->profile, &row);
    return 0;
}

struct rt_event_row *rt_folded_event(const struct rt_profile *profile)
{
    rt_vector_each(event, &profile->events)
        if (event->period && rt_equal(rt_profile_text(profile, event->name), EVENT_NAME))
            return event;
    return NULL;
}

uint64_t rt_folded_scale(const struct rt_profile *profile)
{
    const struct rt_event_row *event = rt_folded_event(profile);
    return event ? event->period : 1;
}

int rt_folded_note_scale(struct rt_profile *profile)
{
    if (rt_folded_scale(profile) == 1)
        return 0;
    return rt_profile_note(profile, RT_NOTE_WARNING, RT_FOLDED_SCALE_NOTE,
                           "Some counts have decimals. Weights are the counts times %" PRIu64
                           ", so shares are right; numbers of samples are rounded.",
                           rt_folded_scale(profile));
}

static int add_notes(const struct reader *reader)
{
    struct rt_profile *profile = reader->profile;
    if (reader->skipped)
        RT_TRY(rt_profile_note(profile, RT_NOTE_WARNING, "lines-skipped",
                               "Lines that are not a stack and a count were left out: %" PRIu64
                               ", from line %" PRIu64 " on.",
                               reader->skipped, reader->first_skipped));
    RT_TRY(rt_folded_note_scale(profile));
    if (reader->stacks > 1 && reader->with_two_counts == reader->stacks)
        RT_TRY(rt_profile_note(profile, RT_NOTE_WARNING, "two-counts",
                               "Every line ends in two numbers, as in a differential file. The "
                               "last is taken as the count, and the other as a part of the name."));
    if (reader->truncated)
        RT_TRY(rt_profile_note(profile, RT_NOTE_WARNING, "marked-truncated",
                               "Some stacks are marked [truncated]. Folded text does not say why, "
                               "and they are counted among the whole ones."));
    return 0;
}

static int begin(struct reader *reader, const char *name)
{
    struct rt_profile *profile = reader->profile;
    struct rt_run_row run = {0};
    struct rt_event_row event = {.period = 1};
    struct rt_module_row unknown = {0};
    struct rt_module_row kernel = {.flags = RT_MODULE_IS_KERNEL};
    RT_TRY(rt_profile_intern(profile, name, &run.target));
    RT_TRY(rt_profile_intern(profile, "folded text", &run.recorder_version));
    RT_TRY(rt_profile_intern(profile, EVENT_NAME, &event.name));
    RT_TRY(rt_profile_intern(profile, "[unknown]", &unknown.path));
    RT_TRY(rt_profile_intern(profile, "[kernel]", &kernel.path));
    RT_TRY(rt_vector_push(&profile->runs, run));
    RT_TRY(rt_vector_push(&profile->events, event));
    RT_TRY(rt_vector_push(&profile->modules, unknown));
    RT_TRY(rt_vector_push(&profile->modules, kernel));
    RT_TRY(rt_vector_push(&profile->threads, (struct rt_thread_row){.pid = -1, .tid = -1}));
    return rt_vector_push(&reader->counts, 0);
}

static int conclude(struct reader *reader)
{
    struct rt_profile *profile = reader->profile;
    const double scale = choose_scale(reader);
    profile->events.items[0].period = (uint64_t)scale;
    RT_TRY(rt_profile_derive(profile));
    for (uint32_t node = 1; node < reader->counts.count; node++)
        if (reader->counts.items[node] > 0)
            RT_TRY(add_samples(reader, node, scale));
    RT_TRY(rt_vector_push(&profile->totals, (struct rt_totals_row){.finished = true}));
    rt_profile_count_totals(profile);
    RT_TRY(add_notes(reader));
    return rt_profile_summarize(profile);
}

/* Any text can have a line that ends in a number. */
static bool is_foreign(const struct reader *reader)
{
    return reader->stacks == 0 || reader->skipped > reader->stacks ||
           (reader->skipped && !reader->with_callers);
}

int rt_folded_read(struct rt_profile *profile, FILE *file, const char *name,
                   struct ringtail_error *error)
{
    RT_SCOPED(reader_free) struct reader reader = {profile, {file}};
    RT_TRY_MEMORY(error, begin(&reader, name));
    char *line;
    int result;
    while ((result = rt_text_lines_next(&reader.lines, &line)) > 0 &&
           !(reader.skipped > PATIENCE && is_foreign(&reader)))
        RT_TRY(take_line(&reader, line, name, error));
    const bool is_binary = result == -EILSEQ || result == -E2BIG;
    if (result < 0 && !is_binary)
        return rt_fail(error, result, "cannot read %s: %s", name, rt_strerror(result));
    if (result == 0 && reader.stacks == 0 && reader.skipped == 0)
        return rt_fail(error, -EBADMSG, "%s is empty but for blank lines and comments", name);
    if (is_binary && !is_foreign(&reader))
        return rt_fail(error, -EBADMSG, "%s is not text from line %" PRIu64 " on", name,
                       reader.lines.number);
    if (is_foreign(&reader))
        return rt_fail(error, -EBADMSG,
                       "%s is not a Ringtail recording, a perf.data file or folded text", name);
    RT_TRY_MEMORY(error, conclude(&reader));
    return 0;
}
