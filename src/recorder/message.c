#include "recorder/message.h"

#include "base/macros.h"

/* Lays copies out one after another. With no place to write, it only adds up their sizes. */
struct packer {
    uint8_t *start;
    size_t size;
    uint64_t stack_limit;
};

static void *pack(struct packer *packer, const void *bytes, size_t size)
{
    if (!bytes)
        return NULL;
    void *copy = packer->start ? memcpy(packer->start + packer->size, bytes, size) : NULL;
    packer->size += rt_round_up(size, 8);
    return copy;
}

static const char *pack_string(struct packer *packer, const char *text)
{
    return pack(packer, text, strlen(text) + 1);
}

static const struct ringtail_sample *pack_sample(struct packer *packer,
                                                 const struct ringtail_sample *from)
{
    struct ringtail_sample sample = {
        .fields = from->fields,
        .ip = from->ip,
        .address = from->address,
        .period = from->period,
        .callchain = pack(packer, from->callchain, from->callchain_count * sizeof(uint64_t)),
        .callchain_count = from->callchain_count,
        .raw = pack(packer, from->raw, from->raw_size),
        .raw_size = from->raw_size,
        .stack_size = RT_MIN(from->stack_size, packer->stack_limit),
        .stack_capacity = from->stack_capacity,
    };
    if (from->user_registers) {
        struct ringtail_registers registers = *from->user_registers;
        registers.values = pack(packer, registers.values,
                                (size_t)__builtin_popcountll(registers.mask) * sizeof(uint64_t));
        sample.user_registers = pack(packer, &registers, sizeof registers);
    }
    if (from->values) {
        const struct ringtail_values values = {
            .count = from->values->count,
            .deltas = pack(packer, from->values->deltas, from->values->count * sizeof(uint64_t)),
        };
        sample.values = pack(packer, &values, sizeof values);
    }
    /* The stack goes last, so that what is read first lies together. */
    struct ringtail_sample *packed = pack(packer, &sample, sizeof sample);
    const void *stack = pack(packer, from->stack, sample.stack_size);
    if (packed)
        packed->stack = stack;
    return packed;
}

static const struct ringtail_mapping *pack_mapping(struct packer *packer,
                                                   struct ringtail_mapping mapping)
{
    mapping.path = pack_string(packer, mapping.path);
    mapping.build_id = pack(packer, mapping.build_id, mapping.build_id_size);
    return pack(packer, &mapping, sizeof mapping);
}

static const struct ringtail_name *pack_name(struct packer *packer, struct ringtail_name name)
{
    name.text = pack_string(packer, name.text);
    return pack(packer, &name, sizeof name);
}

static const struct ringtail_kernel_symbol *pack_kernel_symbol(struct packer *packer,
                                                               struct ringtail_kernel_symbol symbol)
{
    symbol.name = pack_string(packer, symbol.name);
    return pack(packer, &symbol, sizeof symbol);
}

static bool pack_body(struct packer *packer, const struct ringtail_record *from,
                      struct ringtail_record *to)
{
    switch (from->kind) {
    case RINGTAIL_RECORD_SAMPLE:
        to->sample = pack_sample(packer, from->sample);
        return true;
    case RINGTAIL_RECORD_MAPPING:
        to->mapping = pack_mapping(packer, *from->mapping);
        return true;
    case RINGTAIL_RECORD_NAME:
        to->name = pack_name(packer, *from->name);
        return true;
    case RINGTAIL_RECORD_KERNEL_SYMBOL:
        to->kernel_symbol = pack_kernel_symbol(packer, *from->kernel_symbol);
        return true;
    case RINGTAIL_RECORD_FORK:
    case RINGTAIL_RECORD_EXIT:
        to->task = pack(packer, from->task, sizeof *from->task);
        return true;
    case RINGTAIL_RECORD_LOST:
    case RINGTAIL_RECORD_LOST_SAMPLES:
        to->lost = pack(packer, from->lost, sizeof *from->lost);
        return true;
    case RINGTAIL_RECORD_SWITCH:
        to->context_switch = pack(packer, from->context_switch, sizeof *from->context_switch);
        return true;
    case RINGTAIL_RECORD_THROTTLE:
    case RINGTAIL_RECORD_UNTHROTTLE:
        to->throttle = pack(packer, from->throttle, sizeof *from->throttle);
        return true;
    default:
        return false;
    }
}

bool rt_message_send_part(struct rt_queue *queue, const struct ringtail_record *record,
                          uint64_t stack_limit)
{
    struct ringtail_record unused;
    struct packer measure = {NULL, sizeof(struct rt_record_message), stack_limit};
    if (!pack_body(&measure, record, &unused))
        return true;
    /* A lost sample is one sample; a lost mapping spoils every later stack in it. */
    struct rt_record_message *message =
        rt_queue_reserve(queue, measure.size, record->kind != RINGTAIL_RECORD_SAMPLE);
    if (!message)
        return false;
    message->header.kind = RT_MESSAGE_RECORD;
    message->record = *record;
    message->record.bytes = NULL;
    message->record.size = 0;
    return pack_body(&(struct packer){(uint8_t *)message, sizeof *message, stack_limit}, record,
                     &message->record);
}
