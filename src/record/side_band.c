/* Every record that is not a sample. The cursor ends where the id trailer begins. */
#include "record/decode.h"

#include "base/macros.h"

#define BUILD_ID_LIMIT 20

/* Sets the record's kind, and gives its zeroed body. */
#define BODY(decoded, record_kind, member)                      \
    ({                                                          \
        memset(&(decoded)->member, 0, sizeof(decoded)->member); \
        (decoded)->record.kind = (record_kind);                 \
        (decoded)->record.member = &(decoded)->member;          \
        &(decoded)->member;                                     \
    })

static void read_thread(struct rt_cursor *cursor, struct ringtail_record *record)
{
    record->pid = rt_cursor_i32(cursor);
    record->tid = rt_cursor_i32(cursor);
}

/* A name fills the rest of its record. Writers pad it in different ways, not always with zeros. */
static const char *read_name(struct rt_cursor *cursor)
{
    const char *name = rt_cursor_string(cursor);
    rt_cursor_bytes(cursor, rt_cursor_left(cursor));
    return name;
}

/* Some records repeat the time. The trailer's is preferred, because records are ordered by it. */
static void read_time(struct rt_cursor *cursor, struct ringtail_record *record)
{
    uint64_t time = rt_cursor_u64(cursor);
    if (!record->time)
        record->time = time;
}

static const char *decode_mapping(struct rt_cursor *cursor, struct rt_decoded *decoded)
{
    struct ringtail_mapping *mapping = BODY(decoded, RINGTAIL_RECORD_MAPPING, mapping);
    uint32_t misc = decoded->record.misc;
    read_thread(cursor, &decoded->record);
    mapping->address = rt_cursor_u64(cursor);
    mapping->length = rt_cursor_u64(cursor);
    mapping->offset = rt_cursor_u64(cursor);
    mapping->executable = !(misc & PERF_RECORD_MISC_MMAP_DATA);
    if (decoded->record.type == PERF_RECORD_MMAP2) {
        /* When any other event on the system asks for build ids, the kernel leaks the bit to all.
         */
        if (decoded->layout->build_ids && (misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
            mapping->build_id_size = rt_cursor_u8(cursor);
            rt_cursor_bytes(cursor, 3);
            mapping->build_id = rt_cursor_bytes(cursor, BUILD_ID_LIMIT);
        } else {
            mapping->device_major = rt_cursor_u32(cursor);
            mapping->device_minor = rt_cursor_u32(cursor);
            mapping->inode = rt_cursor_u64(cursor);
            mapping->inode_generation = rt_cursor_u64(cursor);
        }
        mapping->protection = rt_cursor_u32(cursor);
        mapping->flags = rt_cursor_u32(cursor);
    }
    mapping->path = read_name(cursor);
    return mapping->build_id_size > BUILD_ID_LIMIT ? "its build id is longer than 20 bytes" : NULL;
}

static void decode_name(struct rt_cursor *cursor, struct rt_decoded *decoded)
{
    struct ringtail_name *name = BODY(decoded, RINGTAIL_RECORD_NAME, name);
    read_thread(cursor, &decoded->record);
    name->text = read_name(cursor);
    name->exec = decoded->record.misc & PERF_RECORD_MISC_COMM_EXEC;
}

static void decode_task(struct rt_cursor *cursor, struct rt_decoded *decoded,
                        enum ringtail_record_kind kind)
{
    struct ringtail_task *task = BODY(decoded, kind, task);
    decoded->record.pid = rt_cursor_i32(cursor);
    task->parent_pid = rt_cursor_i32(cursor);
    decoded->record.tid = rt_cursor_i32(cursor);
    task->parent_tid = rt_cursor_i32(cursor);
    read_time(cursor, &decoded->record);
}

static void decode_lost(struct rt_cursor *cursor, struct rt_decoded *decoded,
                        enum ringtail_record_kind kind)
{
    struct ringtail_lost *lost = BODY(decoded, kind, lost);
    lost->id = kind == RINGTAIL_RECORD_LOST ? rt_cursor_u64(cursor) : decoded->record.id;
    lost->count = rt_cursor_u64(cursor);
}

static void decode_throttle(struct rt_cursor *cursor, struct rt_decoded *decoded,
                            enum ringtail_record_kind kind)
{
    struct ringtail_throttle *throttle = BODY(decoded, kind, throttle);
    read_time(cursor, &decoded->record);
    throttle->id = rt_cursor_u64(cursor);
    throttle->stream_id = rt_cursor_u64(cursor);
}

static void decode_read(struct rt_cursor *cursor, struct rt_decoded *decoded)
{
    read_thread(cursor, &decoded->record);
    rt_decode_values(cursor, decoded->layout->read_format,
                     BODY(decoded, RINGTAIL_RECORD_READ, values));
}

static void decode_switch(struct rt_cursor *cursor, struct rt_decoded *decoded)
{
    struct ringtail_context_switch *change = BODY(decoded, RINGTAIL_RECORD_SWITCH, context_switch);
    bool cpu_wide = decoded->record.type == PERF_RECORD_SWITCH_CPU_WIDE;
    change->other_pid = cpu_wide ? rt_cursor_i32(cursor) : -1;
    change->other_tid = cpu_wide ? rt_cursor_i32(cursor) : -1;
    change->out = decoded->record.misc & PERF_RECORD_MISC_SWITCH_OUT;
    change->preempted = change->out && (decoded->record.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
}

static void decode_namespaces(struct rt_cursor *cursor, struct rt_decoded *decoded)
{
    struct ringtail_namespaces *namespaces = BODY(decoded, RINGTAIL_RECORD_NAMESPACES, namespaces);
    read_thread(cursor, &decoded->record);
    namespaces->count = rt_cursor_u64(cursor);
    namespaces->entries = rt_cursor_array(cursor, namespaces->count, 2 * sizeof(uint64_t));
}

static void decode_kernel_symbol(struct rt_cursor *cursor, struct rt_decoded *decoded)
{
    struct ringtail_kernel_symbol *symbol =
        BODY(decoded, RINGTAIL_RECORD_KERNEL_SYMBOL, kernel_symbol);
    symbol->address = rt_cursor_u64(cursor);
    symbol->length = rt_cursor_u32(cursor);
    symbol->type = rt_cursor_u16(cursor);
    symbol->flags = rt_cursor_u16(cursor);
    symbol->name = read_name(cursor);
}

static void decode_bpf_program(struct rt_cursor *cursor, struct rt_decoded *decoded)
{
    struct ringtail_bpf_program *program = BODY(decoded, RINGTAIL_RECORD_BPF_PROGRAM, bpf_program);
    program->type = rt_cursor_u16(cursor);
    program->flags = rt_cursor_u16(cursor);
    program->id = rt_cursor_u32(cursor);
    program->tag = rt_cursor_bytes(cursor, 8);
}

static void decode_cgroup(struct rt_cursor *cursor, struct rt_decoded *decoded)
{
    struct ringtail_cgroup *cgroup = BODY(decoded, RINGTAIL_RECORD_CGROUP, cgroup);
    cgroup->id = rt_cursor_u64(cursor);
    cgroup->path = read_name(cursor);
}

static void decode_text_poke(struct rt_cursor *cursor, struct rt_decoded *decoded)
{
    struct ringtail_text_poke *poke = BODY(decoded, RINGTAIL_RECORD_TEXT_POKE, text_poke);
    poke->address = rt_cursor_u64(cursor);
    poke->old_size = rt_cursor_u16(cursor);
    poke->new_size = rt_cursor_u16(cursor);
    poke->old_bytes = rt_cursor_bytes(cursor, poke->old_size);
    poke->new_bytes = rt_cursor_bytes(cursor, poke->new_size);
    size_t used = 2 * sizeof(uint16_t) + poke->old_size + poke->new_size;
    rt_cursor_bytes(cursor, rt_round_up(used, 8) - used);
}

static void decode_aux(struct rt_cursor *cursor, struct rt_decoded *decoded)
{
    struct ringtail_aux *aux = BODY(decoded, RINGTAIL_RECORD_AUX, aux);
    aux->offset = rt_cursor_u64(cursor);
    aux->size = rt_cursor_u64(cursor);
    aux->flags = rt_cursor_u64(cursor);
}

static void decode_deferred_callchain(struct rt_cursor *cursor, struct rt_decoded *decoded)
{
    struct ringtail_deferred_callchain *chain =
        BODY(decoded, RINGTAIL_RECORD_DEFERRED_CALLCHAIN, deferred_callchain);
    chain->cookie = rt_cursor_u64(cursor);
    chain->count = rt_cursor_u64(cursor);
    chain->addresses = rt_cursor_array(cursor, chain->count, sizeof(uint64_t));
}

static void decode_payload(struct rt_cursor *cursor, struct rt_decoded *decoded)
{
    bool own = decoded->record.type >= RINGTAIL_FIRST_USER_TYPE;
    struct ringtail_payload *payload =
        BODY(decoded, own ? RINGTAIL_RECORD_USER : RINGTAIL_RECORD_UNKNOWN, payload);
    payload->size = rt_cursor_left(cursor);
    payload->bytes = rt_cursor_bytes(cursor, payload->size);
}

const char *rt_decode_side_band(struct rt_cursor *cursor, struct rt_decoded *decoded)
{
    switch (decoded->record.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return decode_mapping(cursor, decoded);
    case PERF_RECORD_COMM:
        decode_name(cursor, decoded);
        break;
    case PERF_RECORD_FORK:
        decode_task(cursor, decoded, RINGTAIL_RECORD_FORK);
        break;
    case PERF_RECORD_EXIT:
        decode_task(cursor, decoded, RINGTAIL_RECORD_EXIT);
        break;
    case PERF_RECORD_LOST:
        decode_lost(cursor, decoded, RINGTAIL_RECORD_LOST);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        decode_lost(cursor, decoded, RINGTAIL_RECORD_LOST_SAMPLES);
        break;
    case PERF_RECORD_THROTTLE:
        decode_throttle(cursor, decoded, RINGTAIL_RECORD_THROTTLE);
        break;
    case PERF_RECORD_UNTHROTTLE:
        decode_throttle(cursor, decoded, RINGTAIL_RECORD_UNTHROTTLE);
        break;
    case PERF_RECORD_READ:
        decode_read(cursor, decoded);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        decode_switch(cursor, decoded);
        break;
    case PERF_RECORD_NAMESPACES:
        decode_namespaces(cursor, decoded);
        break;
    case PERF_RECORD_KSYMBOL:
        decode_kernel_symbol(cursor, decoded);
        break;
    case PERF_RECORD_BPF_EVENT:
        decode_bpf_program(cursor, decoded);
        break;
    case PERF_RECORD_CGROUP:
        decode_cgroup(cursor, decoded);
        break;
    case PERF_RECORD_TEXT_POKE:
        decode_text_poke(cursor, decoded);
        break;
    case PERF_RECORD_AUX:
        decode_aux(cursor, decoded);
        break;
    case RT_RECORD_AUX_OUTPUT_HW_ID:
        BODY(decoded, RINGTAIL_RECORD_AUX_HARDWARE_ID, aux)->hardware_id = rt_cursor_u64(cursor);
        break;
    case PERF_RECORD_ITRACE_START:
        decoded->record.kind = RINGTAIL_RECORD_TRACE_START;
        read_thread(cursor, &decoded->record);
        break;
    case RT_RECORD_CALLCHAIN_DEFERRED:
        decode_deferred_callchain(cursor, decoded);
        break;
    default:
        decode_payload(cursor, decoded);
    }
    return NULL;
}
