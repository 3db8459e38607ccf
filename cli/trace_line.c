#include "trace_line.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#include "base/macros.h"
#include "export/escape.h"
#include "export/json.h"

/* Writes named values either way, so that text and JSON cannot come to differ. */
struct writer {
    FILE *file;
    /* NULL for text. */
    struct rt_json *json;
};

enum notation {
    UNSIGNED,
    SIGNED,
    HEXADECIMAL
};

static void put_text(FILE *file, const char *text)
{
    rt_escape_write(file, text, RT_ESCAPE_TERMINAL, SIZE_MAX);
}

static void put_key(const struct writer *writer, const char *key)
{
    if (!key)
        return;
    putc(' ', writer->file);
    put_text(writer->file, key);
    putc('=', writer->file);
}

static void put_number(const struct writer *writer, const char *key, uint64_t number,
                       enum notation notation)
{
    if (writer->json && notation == SIGNED) {
        rt_json_signed(writer->json, key, (int64_t)number);
    } else if (writer->json) {
        rt_json_unsigned(writer->json, key, number);
    } else {
        put_key(writer, key);
        if (notation == SIGNED)
            fprintf(writer->file, "%" PRId64, (int64_t)number);
        else
            fprintf(writer->file, notation == UNSIGNED ? "%" PRIu64 : "%#" PRIx64, number);
    }
}

static void put_id(const struct writer *writer, const char *key, int32_t id)
{
    put_number(writer, key, (uint64_t)(int64_t)id, SIGNED);
}

/* NULL is a field that the payload did not hold. */
static void put_string(const struct writer *writer, const char *key, const char *text)
{
    if (writer->json) {
        rt_json_string(writer->json, key, text);
        return;
    }
    put_key(writer, key);
    fputs(text ? "\"" : "?", writer->file);
    if (text) {
        put_text(writer->file, text);
        putc('"', writer->file);
    }
}

static void put_flag(const struct writer *writer, const char *key, bool set)
{
    if (writer->json)
        rt_json_bool(writer->json, key, set);
    else if (set)
        fprintf(writer->file, " %s", key);
}

static void open_object(const struct writer *writer, const char *key)
{
    if (writer->json)
        rt_json_open(writer->json, key, '{');
}

static void close_object(const struct writer *writer)
{
    if (writer->json)
        rt_json_close(writer->json, '}');
}

static void put_characters(const struct writer *writer, const char *key,
                           struct rt_field_value value)
{
    /* No record is longer than this, and a full array of characters has no NUL. */
    char text[UINT16_MAX + 1];
    const size_t length = RT_MIN(value.count, sizeof text - 1);
    memcpy(text, value.bytes, length);
    text[length] = '\0';
    put_string(writer, key, text);
}

static void print_buffer(FILE *file, struct rt_field_value value)
{
    putc('"', file);
    for (size_t i = 0; i < value.count; i++) {
        const uint8_t byte = value.bytes[i];
        fprintf(file, byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' ? "%c" : "\\x%02x",
                byte);
    }
    putc('"', file);
}

/* Addresses often come as an unsigned long. No count is as large as one in the kernel's half. */
static enum notation notation_of(const struct rt_field *field, uint64_t number)
{
    if (field->is_signed)
        return SIGNED;
    return field->kind == RT_FIELD_POINTER || number >> 46 ? HEXADECIMAL : UNSIGNED;
}

static void put_elements(const struct writer *writer, const char *key, const struct rt_field *field,
                         struct rt_field_value value)
{
    for (size_t i = 0; i < value.count; i++) {
        if (i && !writer->json)
            putc(',', writer->file);
        const uint64_t number = rt_field_number(field, value, i);
        put_number(writer, key, number, notation_of(field, number));
    }
}

static void put_field(const struct writer *writer, const struct rt_field *field,
                      const struct ringtail_sample *sample)
{
    struct rt_field_value value;
    if (!rt_field_read(field, sample->raw, sample->raw_size, &value)) {
        put_string(writer, field->name, NULL);
    } else if (field->kind == RT_FIELD_STRING) {
        put_characters(writer, field->name, value);
    } else if (field->kind == RT_FIELD_NUMBER || field->kind == RT_FIELD_POINTER) {
        put_elements(writer, field->name, field, value);
    } else if (writer->json) {
        rt_json_open(writer->json, field->name, '[');
        put_elements(writer, NULL, field, value);
        rt_json_close(writer->json, ']');
    } else if (field->kind == RT_FIELD_BUFFER) {
        put_key(writer, field->name);
        print_buffer(writer->file, value);
    } else {
        put_key(writer, field->name);
        putc('[', writer->file);
        put_elements(writer, NULL, field, value);
        putc(']', writer->file);
    }
}

static const char *event_name(const struct trace_line *line, size_t follower)
{
    const size_t index = (size_t)line->record->event + follower;
    return line->record->event >= 0 && index < line->profile->events.count
               ? rt_profile_text(line->profile, line->profile->events.items[index].name)
               : NULL;
}

static void put_followers(const struct writer *writer, const struct trace_line *line)
{
    const struct ringtail_values *values = line->record->sample->values;
    if (!values || !values->deltas || values->count < 2)
        return;
    open_object(writer, "followers");
    for (size_t i = 1; i < values->count && event_name(line, i); i++)
        put_number(writer, event_name(line, i), values->deltas[i], UNSIGNED);
    close_object(writer);
}

static void put_stack(struct rt_json *json, const struct ringtail_stack *stack)
{
    rt_json_open(json, "stack", '[');
    for (size_t i = 0; i < stack->frame_count; i++) {
        const struct ringtail_frame *frame = stack->frames[i];
        rt_json_open(json, NULL, '{');
        rt_json_string(json, "function", frame->function);
        rt_json_string(json, "module", frame->module);
        rt_json_unsigned(json, "address", frame->address);
        if (frame->file) {
            rt_json_string(json, "file", frame->file);
            rt_json_unsigned(json, "line", frame->line);
        }
        if (frame->inlined)
            rt_json_bool(json, "inlined", true);
        if (frame->guessed)
            rt_json_bool(json, "guessed", true);
        rt_json_close(json, '}');
    }
    rt_json_close(json, ']');
    rt_json_string(json, "stack_end", ringtail_stack_end_name(stack->end));
}

static void print_stack(FILE *file, const struct ringtail_stack *stack)
{
    for (size_t i = 0; i < stack->frame_count; i++) {
        fputs(stack->end == RINGTAIL_STACK_NOT_REQUESTED ? " in " : "\n\t", file);
        put_text(file, stack->frames[i]->function);
        fputs(" (", file);
        put_text(file, stack->frames[i]->module);
        fprintf(file, "%s%s)", stack->frames[i]->inlined ? ", inlined" : "",
                stack->frames[i]->guessed ? ", guessed" : "");
    }
    if (rt_stack_is_truncated(stack->end))
        fprintf(file, "\n\t[truncated: %s]", rt_stack_end_explain(stack->end));
}

static void put_sample(const struct writer *writer, const struct trace_line *line)
{
    const struct ringtail_sample *sample = line->record->sample;
    if (writer->json || line->event->shows_period)
        put_number(writer, "period", sample->period, UNSIGNED);
    if (sample->fields & PERF_SAMPLE_ADDR)
        put_number(writer, "address", sample->address, HEXADECIMAL);
    open_object(writer, "fields");
    rt_vector_each(field, &line->event->fields)
        put_field(writer, field, sample);
    close_object(writer);
    put_followers(writer, line);
    if (line->stack && writer->json)
        put_stack(writer->json, line->stack);
    else if (line->stack)
        print_stack(writer->file, line->stack);
}

static void put_description(const struct writer *writer, const struct ringtail_record *record)
{
    char text[1024];
    ringtail_record_format(record, text, sizeof text);
    put_string(writer, "description", text);
}

static void put_body(const struct writer *writer, const struct trace_line *line)
{
    const struct ringtail_record *record = line->record;
    switch (record->kind) {
    case RINGTAIL_RECORD_SAMPLE:
        put_sample(writer, line);
        break;
    case RINGTAIL_RECORD_MAPPING:
        put_number(writer, "address", record->mapping->address, HEXADECIMAL);
        put_number(writer, "length", record->mapping->length, HEXADECIMAL);
        put_number(writer, "offset", record->mapping->offset, HEXADECIMAL);
        put_string(writer, "path", record->mapping->path);
        break;
    case RINGTAIL_RECORD_NAME:
        put_flag(writer, "exec", record->name->exec);
        break;
    case RINGTAIL_RECORD_FORK:
    case RINGTAIL_RECORD_EXIT:
        put_id(writer, "parent_pid", record->task->parent_pid);
        put_id(writer, "parent_tid", record->task->parent_tid);
        break;
    case RINGTAIL_RECORD_SWITCH:
        put_string(writer, "direction", record->context_switch->out ? "out" : "in");
        put_flag(writer, "preempted", record->context_switch->preempted);
        break;
    case RINGTAIL_RECORD_LOST:
    case RINGTAIL_RECORD_LOST_SAMPLES:
        put_number(writer, "count", record->lost->count, UNSIGNED);
        put_string(writer, "cause",
                   record->kind == RINGTAIL_RECORD_LOST_SAMPLES ? "hardware"
                   : record->synthetic                          ? "output"
                                                                : "ring");
        return;
    case RINGTAIL_RECORD_THROTTLE:
    case RINGTAIL_RECORD_UNTHROTTLE:
        break;
    default:
        put_description(writer, record);
    }
    if (record->synthetic)
        put_flag(writer, "synthetic", true);
    if (record->late)
        put_flag(writer, "late", true);
}

static const char *type_of(const struct ringtail_record *record)
{
    static const char *const types[] = {
        [RINGTAIL_RECORD_SAMPLE] = "sample",     [RINGTAIL_RECORD_MAPPING] = "mmap",
        [RINGTAIL_RECORD_NAME] = "comm",         [RINGTAIL_RECORD_FORK] = "fork",
        [RINGTAIL_RECORD_EXIT] = "exit",         [RINGTAIL_RECORD_SWITCH] = "switch",
        [RINGTAIL_RECORD_LOST] = "lost",         [RINGTAIL_RECORD_LOST_SAMPLES] = "lost",
        [RINGTAIL_RECORD_THROTTLE] = "throttle", [RINGTAIL_RECORD_UNTHROTTLE] = "unthrottle",
    };
    return record->kind < RT_COUNT(types) && types[record->kind] ? types[record->kind] : "other";
}

static void write_json(FILE *file, const struct trace_line *line)
{
    const struct ringtail_record *record = line->record;
    struct rt_json json = {.file = file};
    rt_json_open(&json, NULL, '{');
    rt_json_string(&json, "type", type_of(record));
    rt_json_unsigned(&json, "time", record->time);
    rt_json_signed(&json, "cpu", record->cpu);
    rt_json_signed(&json, "pid", record->pid);
    rt_json_signed(&json, "tid", record->tid);
    rt_json_string(&json, "comm", line->thread_name);
    rt_json_string(&json, "event", event_name(line, 0));
    put_body(&(struct writer){file, &json}, line);
    rt_json_close(&json, '}');
}

static void write_text(FILE *file, const struct trace_line *line)
{
    const struct ringtail_record *record = line->record;
    char cpu[16] = "---";
    if (record->cpu != RINGTAIL_NO_CPU)
        snprintf(cpu, sizeof cpu, "%03d", record->cpu);
    const size_t width = rt_escape_width(line->thread_name, RT_ESCAPE_TERMINAL);
    fprintf(file, "%*s", (int)rt_subtract_or_zero(15, width), "");
    put_text(file, line->thread_name);
    fprintf(file, " %7d/%-7d [%s] %" PRIu64 ".%06" PRIu64 ": ", record->pid, record->tid, cpu,
            record->time / RT_SECOND, record->time % RT_SECOND / 1000);
    if (record->kind == RINGTAIL_RECORD_SAMPLE)
        put_text(file, event_name(line, 0));
    else
        fprintf(file, "[%s]", type_of(record));
    put_body(&(struct writer){file, NULL}, line);
    putc('\n', file);
}

void trace_line_write(FILE *file, bool json, const struct trace_line *line)
{
    if (json)
        write_json(file, line);
    else
        write_text(file, line);
}
