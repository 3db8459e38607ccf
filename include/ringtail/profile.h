/*
 * libringtail-profile: turns a target's samples into named stacks, live or in a recording.
 *
 * The rules in ringtail.h hold here too, except that a recorder starts one thread.
 */
#ifndef RINGTAIL_PROFILE_H
#define RINGTAIL_PROFILE_H

#include <ringtail/ringtail.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Whether a stack reached its root, and if not, why. Recordings store these numbers. */
enum ringtail_stack_end {
    RINGTAIL_STACK_WHOLE,
    RINGTAIL_STACK_NOT_REQUESTED,   /* the event takes no stacks: there is only the leaf */
    RINGTAIL_STACK_COPY_LIMIT,      /* the stack is deeper than the copy */
    RINGTAIL_STACK_UNREADABLE,      /* the kernel could not copy the rest, or it is elsewhere */
    RINGTAIL_STACK_NO_UNWIND_INFO,  /* code without an unwind table */
    RINGTAIL_STACK_BAD_UNWIND_INFO, /* a rule that could not be followed */
    RINGTAIL_STACK_UNMAPPED,        /* an address in no executable mapping */
    RINGTAIL_STACK_NO_FILE,         /* the mapped file could not be read */
    RINGTAIL_STACK_IN_EXEC,         /* the old program is gone and the new one has not begun */
    RINGTAIL_STACK_DEPTH_LIMIT,     /* too many frames, for the kernel or for the unwinder */
    RINGTAIL_STACK_UNSUPPORTED,     /* code of an architecture that cannot be unwound */
    RINGTAIL_STACK_CHAIN_ENDED,     /* the chain of frame pointers stopped short */
    RINGTAIL_STACK_NO_REGISTER,     /* a blocked thread's stack needs a register that /proc lacks */
};

/* A lasting name, such as "copy-limit"; "unknown" for a newer value. Static; any thread. */
RINGTAIL_API const char *ringtail_stack_end_name(enum ringtail_stack_end end);

struct ringtail_frame {
    /* The demangled name without parameters, or "[module+0xOFFSET]" for code without a name. */
    const char *function;
    /* The name as the linker has it; NULL for code without a name. */
    const char *symbol;
    /* The file's path, or a name in brackets: kernel, vdso, jit, bpf, unknown, a kernel module. */
    const char *module;
    /* In hexadecimal; empty if there is none. */
    const char *build_id;
    /*
     * An address inside the instruction, as the file's own symbols count. For a caller, it is in
     * the call. Where the file could not be read it is an offset in it; without a file, it is
     * absolute.
     */
    uint64_t address;
    /* NULL and 0 where unknown. For a caller, it is the line of the call. */
    const char *file;
    uint32_t line;
    bool kernel;
    /* The function was inlined into that of the next frame, which has the same address. */
    bool inlined;
    /* No unwind table led here: a frame pointer did, or a reading of the code or of the stack. */
    bool guessed;
};

/* One sample. */
struct ringtail_stack {
    /* Nanoseconds on the session's clock. */
    uint64_t time;
    /* In the event's unit: nanoseconds for a clock. */
    uint64_t weight;
    int32_t pid;
    int32_t tid;
    int32_t cpu;
    /* The event's index in the configuration. */
    int32_t event;
    const char *event_name;
    const char *thread_name;
    /* Leaf first. */
    const struct ringtail_frame *const *frames;
    size_t frame_count;
    enum ringtail_stack_end end;
};

/*
 * Receives a stack, which is lent with all its strings until the function returns. It returns 0 to
 * go on, a positive number to stop, or a negative errno to stop and fail with it.
 */
typedef int ringtail_stack_callback(const struct ringtail_stack *stack, void *context);

/* What was seen, and what was not. */
struct ringtail_summary {
    uint64_t samples;
    /* Samples whose stack reached its root. */
    uint64_t complete;
    /* Records that the kernel could not store, or that the recorder could not keep up with. */
    uint64_t lost;
    uint64_t duration_ns;
    /* The target's CPU time that no sample stands for. 0 unless an event is a clock. */
    uint64_t unsampled_cpu_ns;
    /* A sentence for each fallback, and for anything else that limits the profile. */
    const char *const *notes;
    size_t note_count;
    /* False if the recorder was killed or the file is cut short. What is there is good. */
    bool finished;
};

enum ringtail_call_graph {
    /* Unwind a copy of the stack by the program's own tables. It needs no frame pointers. */
    RINGTAIL_CALL_GRAPH_DWARF,
    /* Take the kernel's walk of the frame pointers. */
    RINGTAIL_CALL_GRAPH_FRAME_POINTER,
    RINGTAIL_CALL_GRAPH_NONE,
};

enum ringtail_recorder_flag {
    /*
     * Download missing debug files from the servers in DEBUGINFOD_URLS. The recorder's thread waits
     * for them. Without this flag, the network is never used.
     */
    RINGTAIL_RECORDER_DEBUGINFOD = 1 << 0,
    /*
     * Record waits too. "cpu-clock" is added if no event is a clock, and then come three events:
     * "blocked", "preempted", and "unsampled" for running time that the clock missed. Each of their
     * stacks stands for the `weight` nanoseconds before its `time`; a long wait comes in pieces.
     */
    RINGTAIL_RECORDER_OFF_CPU = 1 << 1,
};

struct ringtail_recorder_options {
    size_t size;
    /*
     * The recording to write, with mode 0600. Once recording has begun, an earlier file there is
     * renamed to PATH.old. With neither a path nor a callback, it is "ringtail.rt".
     */
    const char *path;
    /* Gets each stack as soon as it is named, on the recorder's own thread. It must not call the
     * recorder. */
    ringtail_stack_callback *callback;
    void *context;
    uint32_t call_graph; /* enum ringtail_call_graph */
    /* Bytes of stack to copy for DWARF. 0 means the most, 65,528. */
    uint32_t stack_bytes;
    uint32_t flags; /* enum ringtail_recorder_flag */
    /* More folders with debug files in or below them: NULL, or a list that ends in NULL. Copied. */
    const char *const *debug_dirs;
};

/* One thread at a time makes the calls below. The one that opens a recorder must outlive it. */
struct ringtail_recorder;

/*
 * Opens a session on `target` and prepares the file, and records nothing yet. The recorder adds
 * stacks and side-band records to a copy of `config`; an event with its own callback is left alone,
 * and is not recorded. Any of the three may be NULL: the default is the calling process's CPU time,
 * 999 times a second.
 *
 * The caller closes the recorder. Fails as ringtail_session_open() does, or with the errno of
 * creating the file or of finding a debug folder. Debuginfod gives -EINVAL if no server is named,
 * and -ELIBACC if its library is missing. The command has then not run, and no file has changed.
 */
RINGTAIL_API int ringtail_recorder_open(const struct ringtail_config *config,
                                        const struct ringtail_session_options *target,
                                        const struct ringtail_recorder_options *options,
                                        struct ringtail_recorder **recorder,
                                        struct ringtail_error *error);

/* Starts recording. Fails as ringtail_session_start() does, and then no file has changed. */
RINGTAIL_API int ringtail_recorder_start(struct ringtail_recorder *recorder,
                                         struct ringtail_error *error);

/*
 * Waits as ringtail_session_poll() does, and hands what the rings hold to the recorder's thread. It
 * never waits for that thread. Call it in a loop: rings fill within milliseconds.
 *
 * Returns 1 while there is more to record, and 0 once the target has ended or the callback has
 * asked to stop. Fails with the errno of writing the file, or the callback's.
 */
RINGTAIL_API int ringtail_recorder_poll(struct ringtail_recorder *recorder, int timeout_ms,
                                        struct ringtail_error *error);

/*
 * Stops recording, waits until every sample is named and delivered, and completes the file. If
 * `summary` is not NULL, it gets one that is lent until the recorder is closed. Fails as
 * ringtail_recorder_poll() does; what had been written stays readable.
 */
RINGTAIL_API int ringtail_recorder_finish(struct ringtail_recorder *recorder,
                                          const struct ringtail_summary **summary,
                                          struct ringtail_error *error);

/* Releases everything. A recording that was started and not finished stays, marked unfinished. */
RINGTAIL_API void ringtail_recorder_close(struct ringtail_recorder *recorder);

/*
 * The recorder's session, lent until the recorder is closed: for its descriptor and statistics, to
 * pause it, or to add processes. Do not start, read or close it, or add events to it.
 */
RINGTAIL_API struct ringtail_session *ringtail_recorder_session(struct ringtail_recorder *recorder);

/* A recording, read into memory. Any number of threads may use one at the same time. */
struct ringtail_recording;

/*
 * Reads a recording, or a perf.data file, whose frames are named from the binaries that are known
 * to be the recorded ones. A file that is cut short or damaged opens as far as it is whole, and its
 * summary says so. The caller closes it. Fails with -EBADMSG if the file is neither, -EOPNOTSUPP if
 * it needs a newer Ringtail or is a kind of perf.data that is not read, or the errno of reading it.
 */
RINGTAIL_API int ringtail_recording_open(const char *path, struct ringtail_recording **recording,
                                         struct ringtail_error *error);

RINGTAIL_API void ringtail_recording_close(struct ringtail_recording *recording);

/* The result is lent until the recording is closed. */
RINGTAIL_API const struct ringtail_summary *
ringtail_recording_summary(const struct ringtail_recording *recording);

/*
 * Calls `callback` for each sample, in the order of recording. Returns 0 after the last, what the
 * callback returned if that was not 0, or -ENOMEM.
 */
RINGTAIL_API int ringtail_recording_walk(const struct ringtail_recording *recording,
                                         ringtail_stack_callback *callback, void *context);

#ifdef __cplusplus
}
#endif

#endif
