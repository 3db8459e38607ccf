#include "profile/profile.h"

#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/error.h"
#include "base/macros.h"
#include "profile/schema.h"

int rt_profile_init(struct rt_profile *profile)
{
    *profile = (struct rt_profile){0};
    RT_TRY(rt_profile_add_string(profile, "", 0));
    return rt_vector_push(&profile->nodes, (struct rt_node_row){0});
}

void rt_profile_free(struct rt_profile *profile)
{
    for (size_t i = 0; i < RT_TABLE_COUNT; i++)
        rt_vector_free((char *)profile + rt_tables[i].vector_offset);
    rt_vector_free(&profile->text);
    rt_map_free(&profile->interned);
    rt_vector_free(&profile->labels);
    rt_vector_free(&profile->label_text);
    rt_vector_free(&profile->meanings);
    rt_vector_free(&profile->tallies);
    rt_vector_free(&profile->note_texts);
}

int rt_profile_add_string(struct rt_profile *profile, const char *text, size_t length)
{
    RT_TRY(rt_vector_reserve(&profile->text, length + 1));
    RT_TRY(rt_vector_push(&profile->strings, profile->text.count));
    rt_bytes_append(&profile->text, text, length);
    return rt_bytes_append(&profile->text, "", 1);
}

int rt_profile_intern(struct rt_profile *profile, const char *text, rt_string *string)
{
    return rt_profile_intern_part(profile, text, RT_STRING_LIMIT, string);
}

int rt_profile_intern_part(struct rt_profile *profile, const char *text, size_t length,
                           rt_string *string)
{
    length = strnlen(text, RT_MIN(length, RT_STRING_LIMIT));
    XXH128_hash_t hash = XXH3_128bits(text, length);
    *string = (rt_string)rt_map_get(&profile->interned, hash.low64, hash.high64);
    if (*string || length == 0)
        return 0;
    RT_TRY(rt_profile_add_string(profile, text, length));
    *string = (rt_string)profile->strings.count - 1;
    return rt_map_put(&profile->interned, hash.low64, hash.high64, *string);
}

int rt_profile_note(struct rt_profile *profile, enum rt_note_kind kind, const char *name,
                    const char *format, ...)
{
    char text[PATH_MAX + 512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    struct rt_note_row note = {.kind = kind};
    RT_TRY(rt_profile_intern(profile, name, &note.name));
    RT_TRY(rt_profile_intern(profile, text, &note.text));
    /* By its words, since the strings that were read from a file are not interned. */
    rt_vector_each(earlier, &profile->notes)
        if (strcmp(rt_profile_text(profile, earlier->text), text) == 0)
            return 0;
    return rt_vector_push(&profile->notes, note);
}

const char *rt_profile_module_name(const struct rt_profile *profile, uint32_t module)
{
    const char *path = rt_profile_text(profile, profile->modules.items[module].path);
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *rt_profile_thread_name(const struct rt_profile *profile, uint32_t thread)
{
    rt_string name = profile->threads.items[thread].name;
    return name ? rt_profile_text(profile, name) : "[unknown]";
}

static int add_label(struct rt_profile *profile, const struct rt_function_row *function)
{
    RT_TRY(rt_vector_push(&profile->labels, profile->label_text.count));
    if (function->name)
        return 0;
    const char *module = rt_profile_module_name(profile, function->module);
    size_t length = strnlen(module, NAME_MAX);
    size_t bracket = length > 2 && module[0] == '[' && module[length - 1] == ']';
    char label[NAME_MAX + 32];
    int size = snprintf(label, sizeof label, "[%.*s+0x%" PRIx64 "]", (int)(length - 2 * bracket),
                        module + bracket, function->address);
    return rt_bytes_append(&profile->label_text, label, (size_t)size + 1);
}

int rt_profile_derive(struct rt_profile *profile)
{
    while (profile->labels.count < profile->functions.count)
        RT_TRY(add_label(profile, &profile->functions.items[profile->labels.count]));
    while (profile->meanings.count < profile->locations.count)
        RT_TRY(rt_vector_push(&profile->meanings, (uint32_t)profile->meanings.count));
    while (profile->renames_applied < profile->renames.count) {
        const struct rt_rename_row *rename = &profile->renames.items[profile->renames_applied++];
        profile->meanings.items[rename->from] = rename->to;
    }
    while (profile->tallies.count < profile->events.count)
        RT_TRY(rt_vector_push(&profile->tallies, (struct rt_event_tally){0}));
    return 0;
}

const char *rt_profile_label(const struct rt_profile *profile, uint32_t function)
{
    rt_string name = profile->functions.items[function].name;
    return name ? rt_profile_text(profile, name)
                : (const char *)profile->label_text.items + profile->labels.items[function];
}

void rt_profile_count_totals(struct rt_profile *profile)
{
    rt_vector_each(row, &profile->event_totals) {
        profile->tallies.items[row->event].lost = row->lost;
        profile->tallies.items[row->event].count = row->count;
    }
    if (profile->totals.count)
        profile->latest = profile->totals.items[profile->totals.count - 1];
}

void rt_totals_sum(struct rt_totals_row *sum, const struct rt_totals_row *more)
{
    sum->duration_ns += more->duration_ns;
    sum->lost += more->lost;
    sum->lost_side_band += more->lost_side_band;
    sum->dropped += more->dropped;
    sum->late += more->late;
    sum->undecodable += more->undecodable;
    sum->throttles += more->throttles;
    sum->cpu_ns += more->cpu_ns;
    sum->unsampled_cpu_ns += more->unsampled_cpu_ns;
    sum->unknown_wait_ns += more->unknown_wait_ns;
}

int rt_profile_summarize(struct rt_profile *profile)
{
    profile->note_texts.count = 0;
    rt_vector_each(note, &profile->notes)
        RT_TRY(rt_vector_push(&profile->note_texts, rt_profile_text(profile, note->text)));
    profile->summary = (struct ringtail_summary){
        .samples = profile->sample_count,
        .complete = profile->ends[RINGTAIL_STACK_WHOLE],
        .lost = profile->latest.lost,
        .duration_ns = profile->latest.duration_ns,
        .unsampled_cpu_ns = profile->latest.unsampled_cpu_ns,
        .notes = profile->note_texts.items,
        .note_count = profile->note_texts.count,
        .finished = profile->latest.finished,
    };
    return 0;
}

bool rt_profile_has_waits(const struct rt_profile *profile)
{
    rt_vector_each(event, &profile->events)
        if (event->role != RT_EVENT_SAMPLED)
            return true;
    return false;
}
