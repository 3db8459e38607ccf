/* Records as text. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/macros.h"
#include "record/abi.h"

#include <ringtail/record.h>

struct line {
    char *text;
    size_t size;
    /* Of the whole line, even where it does not fit. */
    size_t length;
};

static const char *const kind_names[] = {
    [RINGTAIL_RECORD_UNKNOWN] = "unknown",
    [RINGTAIL_RECORD_SAMPLE] = "sample",
    [RINGTAIL_RECORD_MAPPING] = "mmap",
    [RINGTAIL_RECORD_NAME] = "comm",
    [RINGTAIL_RECORD_FORK] = "fork",
    [RINGTAIL_RECORD_EXIT] = "exit",
    [RINGTAIL_RECORD_LOST] = "lost",
    [RINGTAIL_RECORD_LOST_SAMPLES] = "lost_samples",
    [RINGTAIL_RECORD_THROTTLE] = "throttle",
    [RINGTAIL_RECORD_UNTHROTTLE] = "unthrottle",
    [RINGTAIL_RECORD_READ] = "read",
    [RINGTAIL_RECORD_SWITCH] = "switch",
    [RINGTAIL_RECORD_NAMESPACES] = "namespaces",
    [RINGTAIL_RECORD_KERNEL_SYMBOL] = "ksymbol",
    [RINGTAIL_RECORD_BPF_PROGRAM] = "bpf_program",
    [RINGTAIL_RECORD_CGROUP] = "cgroup",
    [RINGTAIL_RECORD_TEXT_POKE] = "text_poke",
    [RINGTAIL_RECORD_AUX] = "aux",
    [RINGTAIL_RECORD_AUX_HARDWARE_ID] = "aux_hardware_id",
    [RINGTAIL_RECORD_TRACE_START] = "trace_start",
    [RINGTAIL_RECORD_DEFERRED_CALLCHAIN] = "deferred_callchain",
    [RINGTAIL_RECORD_USER] = "user",
};

static const char *const level_names[] = {
    [RINGTAIL_LEVEL_UNKNOWN] = "unknown",
    [RINGTAIL_LEVEL_KERNEL] = "kernel",
    [RINGTAIL_LEVEL_USER] = "user",
    [RINGTAIL_LEVEL_HYPERVISOR] = "hypervisor",
    [RINGTAIL_LEVEL_GUEST_KERNEL] = "guest_kernel",
    [RINGTAIL_LEVEL_GUEST_USER] = "guest_user",
    [RINGTAIL_LEVEL_GUEST] = "guest",
    [RINGTAIL_LEVEL_USER_DEFERRED] = "user_deferred",
};

__attribute__((format(printf, 2, 3))) static void put(struct line *line, const char *format, ...)
{
    size_t room = rt_subtract_or_zero(line->size, line->length);
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(room ? line->text + line->length : NULL, room, format, arguments);
    va_end(arguments);
    line->length += (size_t)RT_MAX(length, 0);
}

static void put_decimal(struct line *line, const char *key, uint64_t value)
{
    put(line, " %s=%" PRIu64, key, value);
}

static void put_hex(struct line *line, const char *key, uint64_t value)
{
    put(line, " %s=0x%" PRIx64, key, value);
}

static void put_string(struct line *line, const char *key, const char *text)
{
    put(line, " %s=\"", key);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at < ' ' || *at > '~' || *at == '"' || *at == '\\')
            put(line, "\\x%02x", *at);
        else
            put(line, "%c", *at);
    }
    put(line, "\"");
}

static void put_bytes(struct line *line, const char *key, const void *bytes, size_t size)
{
    put(line, " %s=", key);
    for (size_t i = 0; i < size; i++)
        put(line, "%02x", ((const uint8_t *)bytes)[i]);
}

static void put_words(struct line *line, const char *key, const ringtail_word *words, size_t count)
{
    put(line, " %s=[", key);
    for (size_t i = 0; i < count; i++)
        put(line, "%s0x%" PRIx64, i ? "," : "", (uint64_t)words[i]);
    put(line, "]");
}

static void put_values(struct line *line, const struct ringtail_values *values)
{
    put(line, " values=[");
    struct ringtail_count count = {.size = sizeof count};
    for (size_t i = 0; ringtail_values_get(values, i, &count) == 0; i++)
        put(line, "%s%" PRIu64, i ? "," : "", count.value);
    put(line, "]");
    if (values->format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        put_decimal(line, "enabled", values->enabled_ns);
    if (values->format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        put_decimal(line, "running", values->running_ns);
}

static void put_registers(struct line *line, const char *key,
                          const struct ringtail_registers *registers)
{
    if (registers)
        put_words(line, key, registers->values, (size_t)__builtin_popcountll(registers->mask));
}

static void put_sample(struct line *line, const struct ringtail_record *record)
{
    const struct ringtail_sample *sample = record->sample;
    const struct {
        uint64_t field;
        const char *key;
        uint64_t value;
    } words[] = {
        {PERF_SAMPLE_IP, sample->exact_ip ? "exact_ip" : "ip", sample->ip},
        {PERF_SAMPLE_ADDR, "address", sample->address},
        {PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT, "weight", sample->weight},
        {PERF_SAMPLE_DATA_SRC, "data_source", sample->data_source},
        {PERF_SAMPLE_TRANSACTION, "transaction", sample->transaction},
        {PERF_SAMPLE_PHYS_ADDR, "physical_address", sample->physical_address},
        {PERF_SAMPLE_CGROUP, "cgroup", sample->cgroup},
        {PERF_SAMPLE_DATA_PAGE_SIZE, "data_page_size", sample->data_page_size},
        {PERF_SAMPLE_CODE_PAGE_SIZE, "code_page_size", sample->code_page_size},
    };
    put(line, " level=%s", level_names[record->level]);
    put_decimal(line, "period", sample->period);
    for (size_t i = 0; i < RT_COUNT(words); i++)
        if (sample->fields & words[i].field)
            put_hex(line, words[i].key, words[i].value);
    if (sample->values)
        put_values(line, sample->values);
    for (struct ringtail_callchain_run run = {0}; ringtail_callchain_next(sample, &run);)
        put_words(line, level_names[run.level], run.addresses, run.count);
    if (sample->raw)
        put_bytes(line, "raw", sample->raw, sample->raw_size);
    if (sample->branches)
        put_words(line, "branches", sample->branches->entries, 3 * sample->branches->count);
    put_registers(line, "user_registers", sample->user_registers);
    put_registers(line, "interrupt_registers", sample->interrupt_registers);
    if (sample->stack)
        put_decimal(line, "stack_size", sample->stack_size);
    if (sample->aux)
        put_decimal(line, "aux_size", sample->aux_size);
}

static void put_mapping(struct line *line, const struct ringtail_mapping *mapping)
{
    put_hex(line, "address", mapping->address);
    put_hex(line, "length", mapping->length);
    put_hex(line, "offset", mapping->offset);
    put(line, mapping->executable ? " executable" : " data");
    if (mapping->build_id)
        put_bytes(line, "build_id", mapping->build_id, mapping->build_id_size);
    else
        put(line, " device=%u:%u inode=%" PRIu64, mapping->device_major, mapping->device_minor,
            mapping->inode);
    put_string(line, "path", mapping->path);
}

static void put_switch(struct line *line, const struct ringtail_context_switch *change)
{
    put(line, "%s%s", change->out ? " out" : " in", change->preempted ? " preempted" : "");
    if (change->other_tid >= 0)
        put(line, " other_pid=%d other_tid=%d", change->other_pid, change->other_tid);
}

static void put_body(struct line *line, const struct ringtail_record *record)
{
    switch (record->kind) {
    case RINGTAIL_RECORD_SAMPLE:
        put_sample(line, record);
        break;
    case RINGTAIL_RECORD_MAPPING:
        put_mapping(line, record->mapping);
        break;
    case RINGTAIL_RECORD_NAME:
        put_string(line, "name", record->name->text);
        put(line, "%s", record->name->exec ? " exec" : "");
        break;
    case RINGTAIL_RECORD_FORK:
    case RINGTAIL_RECORD_EXIT:
        put(line, " parent_pid=%d parent_tid=%d", record->task->parent_pid,
            record->task->parent_tid);
        break;
    case RINGTAIL_RECORD_LOST:
    case RINGTAIL_RECORD_LOST_SAMPLES:
        put_decimal(line, "count", record->lost->count);
        break;
    case RINGTAIL_RECORD_THROTTLE:
    case RINGTAIL_RECORD_UNTHROTTLE:
        put_decimal(line, "id", record->throttle->id);
        break;
    case RINGTAIL_RECORD_READ:
        put_values(line, record->values);
        break;
    case RINGTAIL_RECORD_SWITCH:
        put_switch(line, record->context_switch);
        break;
    case RINGTAIL_RECORD_NAMESPACES:
        put_words(line, "links", record->namespaces->entries, 2 * record->namespaces->count);
        break;
    case RINGTAIL_RECORD_KERNEL_SYMBOL:
        put_hex(line, "address", record->kernel_symbol->address);
        put_decimal(line, "length", record->kernel_symbol->length);
        put_hex(line, "flags", record->kernel_symbol->flags);
        put_string(line, "name", record->kernel_symbol->name);
        break;
    case RINGTAIL_RECORD_BPF_PROGRAM:
        put_decimal(line, "type", record->bpf_program->type);
        put_decimal(line, "id", record->bpf_program->id);
        put_bytes(line, "tag", record->bpf_program->tag, 8);
        break;
    case RINGTAIL_RECORD_CGROUP:
        put_decimal(line, "id", record->cgroup->id);
        put_string(line, "path", record->cgroup->path);
        break;
    case RINGTAIL_RECORD_TEXT_POKE:
        put_hex(line, "address", record->text_poke->address);
        put_bytes(line, "old", record->text_poke->old_bytes, record->text_poke->old_size);
        put_bytes(line, "new", record->text_poke->new_bytes, record->text_poke->new_size);
        break;
    case RINGTAIL_RECORD_AUX:
        put_hex(line, "offset", record->aux->offset);
        put_decimal(line, "size", record->aux->size);
        put_hex(line, "flags", record->aux->flags);
        break;
    case RINGTAIL_RECORD_AUX_HARDWARE_ID:
        put_hex(line, "hardware_id", record->aux->hardware_id);
        break;
    case RINGTAIL_RECORD_TRACE_START:
        break;
    case RINGTAIL_RECORD_DEFERRED_CALLCHAIN:
        put_hex(line, "cookie", record->deferred_callchain->cookie);
        put_words(line, "user", record->deferred_callchain->addresses,
                  record->deferred_callchain->count);
        break;
    case RINGTAIL_RECORD_UNKNOWN:
    case RINGTAIL_RECORD_USER:
        put_decimal(line, "type", record->type);
        put_bytes(line, "payload", record->payload->bytes, record->payload->size);
        break;
    }
}

size_t ringtail_record_format(const struct ringtail_record *record, char *text, size_t size)
{
    struct line line = {.text = text, .size = size};
    put(&line, "%s", kind_names[record->kind]);
    if (record->time)
        put(&line, " time=%" PRIu64 ".%09" PRIu64, record->time / RT_SECOND,
            record->time % RT_SECOND);
    if (record->cpu != RINGTAIL_NO_CPU)
        put(&line, " cpu=%d", record->cpu);
    if (record->tid != -1)
        put(&line, " pid=%d tid=%d", record->pid, record->tid);
    if (record->event != RINGTAIL_NO_EVENT)
        put(&line, " event=%d", record->event);
    put_body(&line, record);
    put(&line, "%s%s", record->synthetic ? " synthetic" : "", record->late ? " late" : "");
    return line.length;
}
