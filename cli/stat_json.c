/* Counts for scripts. docs/tracing.md has each field. */
#include "export/json.h"
#include "stat_output.h"

static void put_optional(struct rt_json *json, const char *key, bool present, uint64_t value)
{
    if (present)
        rt_json_unsigned(json, key, value);
    else
        rt_json_string(json, key, NULL);
}

static void put_events(struct rt_json *json, const struct counters *counters, bool of_interval)
{
    static const char *const statuses[] = {
        [COUNTER_COUNTED] = "counted",
        [COUNTER_NOT_COUNTED] = "not-counted",
        [COUNTER_NOT_SUPPORTED] = "not-supported",
        [COUNTER_NOT_PERMITTED] = "not-permitted",
    };
    rt_json_open(json, "events", '[');
    rt_vector_each(counter, &counters->all) {
        const struct reading reading = of_interval ? counter->growth : counter_mean(counter);
        const enum counter_status status = counter_status(counter, &reading);
        rt_json_open(json, NULL, '{');
        rt_json_string(json, "name", counter->name);
        rt_json_string(json, "status", statuses[status]);
        rt_json_string(json, "unit", counter_is_clock(counter) ? "nanoseconds" : "count");
        put_optional(json, "count", status == COUNTER_COUNTED, reading.count);
        put_optional(json, "scaled", status == COUNTER_COUNTED, reading.scaled);
        rt_json_unsigned(json, "enabled_ns", reading.enabled_ns);
        rt_json_unsigned(json, "running_ns", reading.running_ns);
        if (status == COUNTER_COUNTED && counter->scaled.count > 1)
            rt_json_decimal(json, "stddev", series_deviation(&counter->scaled));
        rt_json_close(json, '}');
    }
    rt_json_close(json, ']');
}

static void put_notes(struct rt_json *json, const struct counters *counters)
{
    rt_json_open(json, "fallbacks", '[');
    for (uint32_t bit = 1; ringtail_fallback_name(bit); bit <<= 1)
        if (counters->fallbacks & bit)
            rt_json_string(json, NULL, ringtail_fallback_name(bit));
    rt_json_close(json, ']');
    rt_json_open(json, "notes", '[');
    rt_vector_each(note, &counters->notes) {
        rt_json_open(json, NULL, '{');
        rt_json_string(json, "name", note->name);
        rt_json_string(json, "text", note->text);
        rt_json_close(json, '}');
    }
    rt_json_close(json, ']');
}

void stat_json_interval(FILE *file, const struct counters *counters, struct interval interval)
{
    struct rt_json json = {.file = file};
    rt_json_open(&json, NULL, '{');
    rt_json_string(&json, "type", "interval");
    rt_json_unsigned(&json, "time_ns", interval.time_ns);
    rt_json_unsigned(&json, "elapsed_ns", interval.elapsed_ns);
    put_events(&json, counters, true);
    rt_json_close(&json, '}');
}

void stat_json_total(FILE *file, const struct counters *counters, bool one_line)
{
    struct rt_json json = {.file = file, .pretty = !one_line};
    rt_json_open(&json, NULL, '{');
    rt_json_string(&json, "type", "total");
    rt_json_unsigned(&json, "runs", counters->elapsed_ns.count);
    rt_json_unsigned(&json, "elapsed_ns", series_mean(&counters->elapsed_ns));
    if (counters->elapsed_ns.count > 1)
        rt_json_decimal(&json, "elapsed_stddev_ns", series_deviation(&counters->elapsed_ns));
    put_optional(&json, "user_ns", counters->user_ns.count, series_mean(&counters->user_ns));
    put_optional(&json, "system_ns", counters->system_ns.count, series_mean(&counters->system_ns));
    put_events(&json, counters, false);
    put_notes(&json, counters);
    rt_json_close(&json, '}');
}
