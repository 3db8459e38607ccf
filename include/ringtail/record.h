/*
 * Decoded perf records, and the decoder.
 *
 * Every struct here but ringtail_count and ringtail_callchain_run is lent. Arrays and strings point
 * into the record's own bytes. PERF_* constants are those of <linux/perf_event.h>.
 */
#ifndef RINGTAIL_RECORD_H
#define RINGTAIL_RECORD_H

#include <ringtail/common.h>

#ifdef __cplusplus
extern "C" {
#endif

struct perf_event_attr;

/* A 64-bit word inside a record. Index an array of them as usual: any alignment is fine. */
typedef uint64_t ringtail_word __attribute__((aligned(1), may_alias));

/* The `event` of a record that belongs to none of the caller's events. */
#define RINGTAIL_NO_EVENT (-1)
/* The `cpu` of a record that came from no CPU's ring. */
#define RINGTAIL_NO_CPU (-1)
/* Record types from this one up are the caller's own: see ringtail_session_write(). */
#define RINGTAIL_FIRST_USER_TYPE 0x10000u

/* What a record is, and with it the member of ringtail_record's union that is set. */
enum ringtail_record_kind {
    RINGTAIL_RECORD_UNKNOWN,            /* payload */
    RINGTAIL_RECORD_SAMPLE,             /* sample */
    RINGTAIL_RECORD_MAPPING,            /* mapping: PERF_RECORD_MMAP and MMAP2 */
    RINGTAIL_RECORD_NAME,               /* name: PERF_RECORD_COMM */
    RINGTAIL_RECORD_FORK,               /* task */
    RINGTAIL_RECORD_EXIT,               /* task */
    RINGTAIL_RECORD_LOST,               /* lost: records that did not fit the ring */
    RINGTAIL_RECORD_LOST_SAMPLES,       /* lost: samples that the hardware dropped */
    RINGTAIL_RECORD_THROTTLE,           /* throttle */
    RINGTAIL_RECORD_UNTHROTTLE,         /* throttle */
    RINGTAIL_RECORD_READ,               /* values */
    RINGTAIL_RECORD_SWITCH,             /* context_switch: per task and CPU-wide */
    RINGTAIL_RECORD_NAMESPACES,         /* namespaces */
    RINGTAIL_RECORD_KERNEL_SYMBOL,      /* kernel_symbol */
    RINGTAIL_RECORD_BPF_PROGRAM,        /* bpf_program: PERF_RECORD_BPF_EVENT */
    RINGTAIL_RECORD_CGROUP,             /* cgroup */
    RINGTAIL_RECORD_TEXT_POKE,          /* text_poke */
    RINGTAIL_RECORD_AUX,                /* aux */
    RINGTAIL_RECORD_AUX_HARDWARE_ID,    /* aux */
    RINGTAIL_RECORD_TRACE_START,        /* none: PERF_RECORD_ITRACE_START has only pid and tid */
    RINGTAIL_RECORD_DEFERRED_CALLCHAIN, /* deferred_callchain */
    RINGTAIL_RECORD_USER,               /* payload: written by the caller */
};

/* A privilege level: of a record, or of a run of a callchain. */
enum ringtail_level {
    RINGTAIL_LEVEL_UNKNOWN,
    RINGTAIL_LEVEL_KERNEL,
    RINGTAIL_LEVEL_USER,
    RINGTAIL_LEVEL_HYPERVISOR,
    RINGTAIL_LEVEL_GUEST_KERNEL,
    RINGTAIL_LEVEL_GUEST_USER,
    /* Only in callchains. */
    RINGTAIL_LEVEL_GUEST,
    /* Only in callchains: the run holds the cookie of a later DEFERRED_CALLCHAIN record. */
    RINGTAIL_LEVEL_USER_DEFERRED,
};

/* The counter values of one event or one group. ringtail_values_get() picks one. */
struct ringtail_values {
    size_t count;
    /* The PERF_FORMAT_* bits that say which parts are present. */
    uint64_t format;
    uint64_t enabled_ns;
    uint64_t running_ns;
    /* The values as the kernel laid them out. */
    const ringtail_word *words;
    /*
     * In a session's samples: how much each value grew since the event's previous sample of the
     * same thread on the same CPU (of the same CPU, for a CPU-wide event). Otherwise NULL.
     */
    const uint64_t *deltas;
};

/* One counter value. The caller allocates it. A part that was not asked for is 0. */
struct ringtail_count {
    size_t size;
    uint64_t value;
    /* The estimate for the whole enabled time, if the PMU was shared; otherwise `value`. */
    uint64_t scaled;
    /* See ringtail_values.deltas. */
    uint64_t delta;
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t id;
    /* Records of this event that did not fit the ring. */
    uint64_t lost;
};

struct ringtail_registers {
    /* 32 or 64: the ABI of the code that was running. */
    uint64_t bits;
    /* Which registers are present, numbered as in <asm/perf_regs.h>. */
    uint64_t mask;
    /* One word for each bit of the mask, lowest first. */
    const ringtail_word *values;
};

struct ringtail_branches {
    size_t count;
    /* Three words a branch, newest first: from, to, and perf_branch_entry's flags. */
    const ringtail_word *entries;
    /* One word a branch with PERF_SAMPLE_BRANCH_COUNTERS; otherwise NULL. */
    const ringtail_word *counters;
    uint64_t hardware_index;
};

/* A field that the event did not ask for is 0 or NULL. Time, thread and CPU are in the record. */
struct ringtail_sample {
    /* The PERF_SAMPLE_* bits that say which fields are present. */
    uint64_t fields;
    uint64_t ip;
    uint64_t address;
    /* The sample's weight in the event's unit: its own field, or else the event's fixed period. */
    uint64_t period;
    const struct ringtail_values *values;
    /* Addresses and context markers, leaf first: see ringtail_callchain_next(). */
    const ringtail_word *callchain;
    size_t callchain_count;
    /* A tracepoint's or BPF program's data, with the kernel's padding. */
    const void *raw;
    size_t raw_size;
    const struct ringtail_branches *branches;
    /* NULL too where the thread has no user state, as in a kernel thread. */
    const struct ringtail_registers *user_registers;
    const struct ringtail_registers *interrupt_registers;
    /*
     * The used part of the user stack, from the stack pointer up. NULL where the kernel reserved no
     * room for it; not NULL with a size of 0 where it could copy nothing.
     */
    const void *stack;
    size_t stack_size;
    /* The room that the kernel reserved. If the used part fills it, the stack may go on. */
    size_t stack_capacity;
    /* PERF_SAMPLE_WEIGHT, or the whole word of PERF_SAMPLE_WEIGHT_STRUCT. */
    uint64_t weight;
    uint64_t data_source;
    uint64_t transaction;
    uint64_t physical_address;
    uint64_t cgroup;
    uint64_t data_page_size;
    uint64_t code_page_size;
    const void *aux;
    size_t aux_size;
    /* `ip` is the very instruction that caused the event. */
    bool exact_ip;
};

struct ringtail_mapping {
    uint64_t address;
    uint64_t length;
    uint64_t offset;
    /* A path as the process sees it, or a name such as "[vdso]" or "//anon". */
    const char *path;
    /* The file is identified by a build id of at most 20 bytes, or else by device and inode. */
    const uint8_t *build_id;
    size_t build_id_size;
    uint32_t device_major;
    uint32_t device_minor;
    uint64_t inode;
    uint64_t inode_generation;
    /* PROT_* and MAP_* bits. Like the file's identity, they are 0 in a PERF_RECORD_MMAP. */
    uint32_t protection;
    uint32_t flags;
    bool executable;
};

struct ringtail_name {
    const char *text;
    /* The name comes from an exec: the process's old mappings are gone. */
    bool exec;
};

/* The record's own pid and tid are those of the thread that begins or ends. */
struct ringtail_task {
    int32_t parent_pid;
    int32_t parent_tid;
};

struct ringtail_lost {
    uint64_t count;
    /* The event that wrote the next record, which need not be the one that lost any. */
    uint64_t id;
};

struct ringtail_throttle {
    uint64_t id;
    uint64_t stream_id;
};

struct ringtail_context_switch {
    /* The thread switched to (out) or from (in). Both are -1 unless the event is CPU-wide. */
    int32_t other_pid;
    int32_t other_tid;
    bool out;
    /* The thread was still runnable when it was switched out. */
    bool preempted;
};

struct ringtail_namespaces {
    size_t count;
    /* Two words a namespace, device and inode, in the order of the kernel's *_NS_INDEX. */
    const ringtail_word *entries;
};

struct ringtail_kernel_symbol {
    uint64_t address;
    uint32_t length;
    uint16_t type; /* PERF_RECORD_KSYMBOL_TYPE_* */
    uint16_t flags;
    const char *name;
};

struct ringtail_bpf_program {
    uint16_t type; /* PERF_BPF_EVENT_* */
    uint16_t flags;
    uint32_t id;
    const uint8_t *tag; /* 8 bytes */
};

struct ringtail_cgroup {
    uint64_t id;
    const char *path;
};

struct ringtail_text_poke {
    uint64_t address;
    const uint8_t *old_bytes;
    size_t old_size;
    const uint8_t *new_bytes;
    size_t new_size;
};

struct ringtail_aux {
    uint64_t offset;
    uint64_t size;
    uint64_t flags;
    /* The only field of an AUX_HARDWARE_ID record. */
    uint64_t hardware_id;
};

struct ringtail_deferred_callchain {
    uint64_t cookie;
    const ringtail_word *addresses;
    size_t count;
};

/* What lies between a record's header and its id trailer. */
struct ringtail_payload {
    const void *bytes;
    size_t size;
};

struct ringtail_record {
    enum ringtail_record_kind kind;
    enum ringtail_level level;
    /* The whole record, header included, and the header's PERF_RECORD_* type and misc bits. */
    const void *bytes;
    size_t size;
    uint32_t type;
    uint32_t misc;
    /* The event's index in its decoder or configuration, or RINGTAIL_NO_EVENT. */
    int32_t event;
    /* RINGTAIL_NO_CPU where unknown. */
    int32_t cpu;
    /* The thread that the record is about; -1 where unknown. */
    int32_t pid;
    int32_t tid;
    /* Nanoseconds on the event's clock; 0 where unknown. */
    uint64_t time;
    uint64_t id;
    uint64_t stream_id;
    union {
        const struct ringtail_sample *sample;
        const struct ringtail_mapping *mapping;
        const struct ringtail_name *name;
        const struct ringtail_task *task;
        const struct ringtail_lost *lost;
        const struct ringtail_throttle *throttle;
        const struct ringtail_values *values;
        const struct ringtail_context_switch *context_switch;
        const struct ringtail_namespaces *namespaces;
        const struct ringtail_kernel_symbol *kernel_symbol;
        const struct ringtail_bpf_program *bpf_program;
        const struct ringtail_cgroup *cgroup;
        const struct ringtail_text_poke *text_poke;
        const struct ringtail_aux *aux;
        const struct ringtail_deferred_callchain *deferred_callchain;
        const struct ringtail_payload *payload;
    };
    /* A session made this record from /proc, to describe what it did not see happen. */
    bool synthetic;
    /* A session had already delivered a newer record when this one arrived. */
    bool late;
};

/*
 * Receives a record, which is lent until the function returns. It returns 0 to go on, a positive
 * number to end the current read early, or a negative errno to make that read fail with it.
 */
typedef int ringtail_record_callback(const struct ringtail_record *record, void *context);

/* Turns bytes into records. A session has its own; this is for rings and files that you read. */
struct ringtail_decoder;

/* Makes a decoder that knows no event yet. The caller frees it. Fails with -ENOMEM. */
RINGTAIL_API int ringtail_decoder_create(struct ringtail_decoder **decoder);

RINGTAIL_API void ringtail_decoder_free(struct ringtail_decoder *decoder);

/*
 * Teaches the decoder an event and the ids that its records carry. Returns the event's index, from
 * 0 up. A lone event needs no ids; several must each have the id at the same place in their
 * records, which PERF_SAMPLE_IDENTIFIER ensures. Fails with -EINVAL if they do not, or with
 * -EOPNOTSUPP for a sample field or read format that is newer than this library.
 */
RINGTAIL_API int ringtail_decoder_add(struct ringtail_decoder *decoder,
                                      const struct perf_event_attr *attr, const uint64_t *ids,
                                      size_t id_count, struct ringtail_error *error);

/*
 * Decodes the record at the start of `bytes`, which need no alignment and may hold more records.
 * `*record` is lent until the decoder's next call, and points into `bytes`. Fails with -EBADMSG if
 * the record is malformed or cut short, or with -ENOENT if its id is that of no known event.
 */
RINGTAIL_API int ringtail_decoder_decode(struct ringtail_decoder *decoder, const void *bytes,
                                         size_t size, const struct ringtail_record **record,
                                         struct ringtail_error *error);

/*
 * Copies a record that the library lent, with all that it points to. The caller frees the copy, and
 * may pass it to another thread. Fails with -ENOMEM.
 */
RINGTAIL_API int ringtail_record_copy(const struct ringtail_record *record,
                                      struct ringtail_record **copy);

/* Frees a record from ringtail_record_copy(). */
RINGTAIL_API void ringtail_record_free(struct ringtail_record *copy);

/*
 * Writes any record as one line of ASCII, for people: the wording may change. As snprintf does, it
 * returns the length of the whole text, and writes what fits with a NUL. Any thread.
 */
RINGTAIL_API size_t ringtail_record_format(const struct ringtail_record *record, char *text,
                                           size_t size);

/* Reads value `index` into `count`. Fails with -ERANGE past the last. Any thread. */
RINGTAIL_API int ringtail_values_get(const struct ringtail_values *values, size_t index,
                                     struct ringtail_count *count);

/* Reads register `number`. False if it is absent or `registers` is NULL. Any thread. */
RINGTAIL_API bool ringtail_registers_get(const struct ringtail_registers *registers,
                                         unsigned number, uint64_t *value);

/* The addresses between two context markers of a callchain. The caller allocates and zeroes it. */
struct ringtail_callchain_run {
    size_t size;
    enum ringtail_level level;
    const ringtail_word *addresses;
    size_t count;
};

/*
 * Steps `run` to the next run of the sample's callchain, leaf first, and returns false after the
 * last. Addresses before any marker have the level UNKNOWN. Empty runs are passed over. Any thread.
 */
RINGTAIL_API bool ringtail_callchain_next(const struct ringtail_sample *sample,
                                          struct ringtail_callchain_run *run);

#ifdef __cplusplus
}
#endif

#endif
