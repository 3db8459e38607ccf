/*
 * The profile model: tables that only grow, whose rows refer to earlier rows by index. The recorder
 * fills one, the file stores its rows, and every report reads one. docs/format.md has each column.
 */
#pragma once

#include <ringtail/profile.h>

#include "base/macros.h"
#include "base/map.h"
#include "base/vector.h"

#define RT_STACK_END_COUNT (RINGTAIL_STACK_NO_REGISTER + 1)
/* The most frames that a stack in a recording may have. */
#define RT_STACK_DEPTH_LIMIT 32768
/* The most functions that may be inlined at one address. */
#define RT_INLINE_DEPTH_LIMIT 255
/* The most samples that all rows may stand for. Far above what folded text can have. */
#define RT_SAMPLE_LIMIT (UINT64_C(1) << 58)

/* An index in the table of strings. 0 is the empty string. */
typedef uint32_t rt_string;

struct rt_run_row {
    /* What was profiled, in words. */
    rt_string target;
    rt_string recorder_version;
    rt_string kernel_release;
    rt_string machine;
    /* The same moment on the samples' clock and on CLOCK_REALTIME. */
    uint64_t start_time;
    uint64_t start_wall_time;
};

enum rt_unit {
    RT_UNIT_COUNT,
    RT_UNIT_NANOSECONDS
};

/*
 * With --off-cpu, three events follow the user's. Each of their samples stands for the `weight`
 * nanoseconds of its thread that ended at its `time`. A long wait comes in several pieces.
 */
enum rt_event_role {
    RT_EVENT_SAMPLED,
    RT_EVENT_BLOCKED,
    RT_EVENT_PREEMPTED,
    /* Running time that the clock's samples fall short of. */
    RT_EVENT_UNSAMPLED,
};

struct rt_event_row {
    rt_string name;
    uint32_t unit;
    /* For a follower, its leader's index + 1. */
    uint32_t leader;
    uint32_t role;
    uint64_t frequency;
    uint64_t period;
};

enum rt_module_flag {
    RT_MODULE_IS_KERNEL = 1 << 0,
    /* The file could not be read, so addresses in it are offsets. */
    RT_MODULE_HAS_OFFSETS = 1 << 1,
};

struct rt_module_row {
    rt_string path;
    rt_string build_id;
    uint32_t flags;
};

struct rt_function_row {
    uint32_t module;
    /* Both 0 for code without a name. */
    rt_string name;
    rt_string symbol;
    uint64_t address;
};

enum rt_location_flag {
    /* Its function was inlined into that of the row before, which is for the same address. */
    RT_LOCATION_INLINED = 1 << 0,
    RT_LOCATION_GUESSED = 1 << 1,
};

/* An address has a row for its function, then one for each inlined there. Others refer to the last.
 */
struct rt_location_row {
    uint32_t function;
    uint32_t flags;
    /* From the function's address; 0 if inlined. */
    uint64_t offset;
    rt_string file;
    uint32_t line;
};

/* A name that came after its samples: nodes that refer to `from` stand for `to`. */
struct rt_rename_row {
    uint32_t from;
    uint32_t to;
};

/* A stack is its leaf's node. Node 0 is the empty stack. Equal stacks need not be one node. */
struct rt_node_row {
    uint32_t parent;
    uint32_t location;
};

/* A thread that is renamed gets another row. */
struct rt_thread_row {
    int32_t pid;
    int32_t tid;
    rt_string name;
};

struct rt_sample_row {
    uint64_t time;
    uint64_t weight;
    uint32_t node;
    uint32_t thread;
    int32_t cpu;
    uint16_t event;
    uint16_t end;
    uint32_t guessed_frames;
    /* How many more samples it stands for, in an imported file. `weight` is that of them all. */
    uint64_t repeats;
};

static inline uint64_t rt_sample_count(const struct rt_sample_row *sample)
{
    return sample->repeats + 1;
}

/* How much a follower counted up to a sample of its leader. */
struct rt_counter_row {
    uint64_t sample;
    uint64_t value;
    uint32_t event;
};

struct rt_gap_row {
    uint64_t time;
    uint64_t count;
    int32_t cpu;
};

enum rt_note_kind {
    RT_NOTE_WARNING,
    RT_NOTE_FALLBACK
};

struct rt_note_row {
    uint32_t kind;
    /* A lasting name for scripts, and a sentence for people. */
    rt_string name;
    rt_string text;
};

/* These two hold totals since the start, so a later row replaces an earlier one. */
struct rt_event_totals_row {
    uint32_t event;
    uint64_t lost;
    uint64_t count;
};

struct rt_totals_row {
    uint64_t duration_ns;
    uint64_t lost;
    /* Parts of `lost`. */
    uint64_t lost_side_band;
    uint64_t dropped;
    uint64_t late;
    uint64_t undecodable;
    uint64_t throttles;
    uint64_t cpu_ns;
    uint64_t unsampled_cpu_ns;
    /* Waits whose stacks were not caught. */
    uint64_t unknown_wait_ns;
    uint32_t finished;
    /* The command's status from waitpid, + 1; 0 for none. */
    uint32_t command_status;
};

/* Derived from the samples and the totals. */
struct rt_event_tally {
    uint64_t samples;
    uint64_t weight;
    uint64_t lost;
    uint64_t count;
};

struct rt_profile {
    /* The strings, each with its NUL, and where each starts. */
    rt_bytes text;
    RT_VECTOR(size_t) strings;
    RT_VECTOR(struct rt_run_row) runs;
    RT_VECTOR(struct rt_event_row) events;
    RT_VECTOR(struct rt_module_row) modules;
    RT_VECTOR(struct rt_function_row) functions;
    RT_VECTOR(struct rt_location_row) locations;
    RT_VECTOR(struct rt_rename_row) renames;
    RT_VECTOR(struct rt_node_row) nodes;
    RT_VECTOR(struct rt_thread_row) threads;
    /* Nothing refers to these but counters to samples, so a recorder drops them once written. */
    RT_VECTOR(struct rt_sample_row) samples;
    RT_VECTOR(struct rt_counter_row) counters;
    RT_VECTOR(struct rt_gap_row) gaps;
    RT_VECTOR(struct rt_event_totals_row) event_totals;
    RT_VECTOR(struct rt_totals_row) totals;
    RT_VECTOR(struct rt_note_row) notes;

    /* The rest is derived, and not stored. */
    struct rt_map interned;
    /* The size of the recording that it was read from, or 0. See budget.h. */
    uint64_t file_bytes;
    /* For each function, where "[module+0xOFFSET]" starts in `label_text`, if it has no name. */
    RT_VECTOR(size_t) labels;
    rt_bytes label_text;
    /* For each location, the one that it stands for, and how many renames that takes in. */
    RT_VECTOR(uint32_t) meanings;
    size_t renames_applied;
    uint64_t sample_count;
    /* Samples with a guessed frame, and such frames in all. */
    uint64_t guessed_samples;
    uint64_t guessed_frames;
    /* Samples by how their stacks end. The last entry is for reasons newer than this reader. */
    uint64_t ends[RT_STACK_END_COUNT + 1];
    RT_VECTOR(struct rt_event_tally) tallies;
    struct rt_totals_row latest;
    RT_VECTOR(const char *) note_texts;
    struct ringtail_summary summary;
};

/* `profile` must be freed even on failure. */
int rt_profile_init(struct rt_profile *profile);
void rt_profile_free(struct rt_profile *profile);

/* Lent until the next string is added. */
static inline const char *rt_profile_text(const struct rt_profile *profile, rt_string string)
{
    return (const char *)profile->text.items + profile->strings.items[string];
}

/* Appends a string, without looking for an equal one. */
int rt_profile_add_string(struct rt_profile *profile, const char *text, size_t length);
int rt_profile_intern(struct rt_profile *profile, const char *text, rt_string *string);
/* Likewise for at most `length` bytes of the text. */
int rt_profile_intern_part(struct rt_profile *profile, const char *text, size_t length,
                           rt_string *string);

/* Adds a note, unless one has the same text. */
int rt_profile_note(struct rt_profile *profile, enum rt_note_kind kind, const char *name,
                    const char *format, ...) __attribute__((format(printf, 4, 5)));

/* Brings labels, meanings and tallies up to date with new rows. */
int rt_profile_derive(struct rt_profile *profile);

/* Each sample, and each row of totals, is counted once, after rt_profile_derive(). */
static inline void rt_profile_count_sample(struct rt_profile *profile,
                                           const struct rt_sample_row *sample)
{
    const uint64_t count = rt_sample_count(sample);
    profile->sample_count += count;
    profile->guessed_samples += sample->guessed_frames ? count : 0;
    profile->guessed_frames += sample->guessed_frames * count;
    profile->ends[RT_MIN(sample->end, RT_STACK_END_COUNT)] += count;
    profile->tallies.items[sample->event].samples += count;
    profile->tallies.items[sample->event].weight += sample->weight;
}

void rt_profile_count_totals(struct rt_profile *profile);
/* Adds all but how it ended. */
void rt_totals_sum(struct rt_totals_row *sum, const struct rt_totals_row *more);
/* Fills `summary`, which stays good until a string is added. */
int rt_profile_summarize(struct rt_profile *profile);

/* The innermost location of a node's address, under its latest name. */
static inline uint32_t rt_profile_innermost(const struct rt_profile *profile, uint32_t node)
{
    return profile->meanings.items[profile->nodes.items[node].location];
}

/* The location of the function that holds the code at `location`, inlined or not. */
static inline uint32_t rt_profile_outermost(const struct rt_profile *profile, uint32_t location)
{
    while (profile->locations.items[location].flags & RT_LOCATION_INLINED)
        location--;
    return location;
}

/* A function's name, or "[module+0xOFFSET]". */
const char *rt_profile_label(const struct rt_profile *profile, uint32_t function);
/* The file's name without its folder, or a name in brackets. */
const char *rt_profile_module_name(const struct rt_profile *profile, uint32_t module);
const char *rt_profile_thread_name(const struct rt_profile *profile, uint32_t thread);

/* Whether it was recorded with --off-cpu. */
bool rt_profile_has_waits(const struct rt_profile *profile);

static inline bool rt_stack_is_truncated(unsigned end)
{
    return end != RINGTAIL_STACK_WHOLE && end != RINGTAIL_STACK_NOT_REQUESTED;
}

static inline uint64_t rt_profile_truncated(const struct rt_profile *profile)
{
    return profile->sample_count - profile->ends[RINGTAIL_STACK_WHOLE] -
           profile->ends[RINGTAIL_STACK_NOT_REQUESTED];
}

/* Why stacks end this way, and what helps, as a phrase. */
const char *rt_stack_end_explain(unsigned end);

/* Folded text has only one thread, which stands for none. */
static inline bool rt_profile_has_threads(const struct rt_profile *profile)
{
    return profile->threads.count != 1 || profile->threads.items[0].tid != -1;
}
