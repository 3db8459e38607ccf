/*
 * Counter values. One event:  value [enabled] [running] [id] [lost]
 *                 A group:    count [enabled] [running], then for each: value [id] [lost]
 */
#include "record/decode.h"

#include "base/error.h"
#include "base/sized.h"

#define TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

static size_t words_of(uint64_t format, uint64_t parts)
{
    return (size_t)__builtin_popcountll(format & parts);
}

void rt_decode_values(struct rt_cursor *cursor, uint64_t format, struct ringtail_values *values)
{
    *values = (struct ringtail_values){.format = format, .words = (const void *)cursor->at};
    uint64_t first = rt_cursor_u64(cursor);
    if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        values->enabled_ns = rt_cursor_u64(cursor);
    if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        values->running_ns = rt_cursor_u64(cursor);
    bool group = format & PERF_FORMAT_GROUP;
    size_t each = words_of(format, PERF_FORMAT_GROUP | PERF_FORMAT_ID | RT_FORMAT_LOST);
    values->count = group ? first : 1;
    rt_cursor_array(cursor, values->count, each * sizeof(uint64_t));
}

uint64_t rt_count_scale(uint64_t value, uint64_t enabled_ns, uint64_t running_ns)
{
    if (running_ns == 0 || running_ns >= enabled_ns)
        return value;
    unsigned __int128 scaled = (unsigned __int128)value * enabled_ns / running_ns;
    return scaled > UINT64_MAX ? UINT64_MAX : (uint64_t)scaled;
}

int ringtail_values_get(const struct ringtail_values *values, size_t index,
                        struct ringtail_count *count)
{
    if (index >= values->count)
        return -ERANGE;
    const uint64_t format = values->format;
    struct ringtail_count result = {
        .delta = values->deltas ? values->deltas[index] : 0,
        .enabled_ns = values->enabled_ns,
        .running_ns = values->running_ns,
    };
    const ringtail_word *word = values->words + 1 + words_of(format, TIMES);
    if (format & PERF_FORMAT_GROUP) {
        word += index * (1 + words_of(format, PERF_FORMAT_ID | RT_FORMAT_LOST));
        result.value = *word++;
    } else {
        result.value = values->words[0];
    }
    if (format & PERF_FORMAT_ID)
        result.id = *word++;
    if (format & RT_FORMAT_LOST)
        result.lost = *word;
    result.scaled = rt_count_scale(result.value, result.enabled_ns, result.running_ns);
    return rt_result_export(count, &result, lost);
}
