#include "profile/schema.h"

#include <string.h>
#include <xxhash.h>

#define NO_TABLE RT_TABLE_COUNT
#define COLUMN(row, field, coding, table)                                            \
    {                                                                                \
        offsetof(struct row, field), sizeof(((struct row *)0)->field), coding, table \
    }
#define NUMBER(row, field) COLUMN(row, field, RT_PLAIN, NO_TABLE)
#define STRING(row, field) COLUMN(row, field, RT_PLAIN, RT_TABLE_STRINGS)

/* clang-format off */
static const struct rt_column runs[] = {
    STRING(rt_run_row, target),
    STRING(rt_run_row, recorder_version),
    STRING(rt_run_row, kernel_release),
    STRING(rt_run_row, machine),
    NUMBER(rt_run_row, start_time),
    NUMBER(rt_run_row, start_wall_time),
    {0},
};

static const struct rt_column events[] = {
    STRING(rt_event_row, name),
    NUMBER(rt_event_row, unit),
    NUMBER(rt_event_row, leader),
    NUMBER(rt_event_row, frequency),
    NUMBER(rt_event_row, period),
    NUMBER(rt_event_row, role),
    {0},
};

static const struct rt_column notes[] = {
    NUMBER(rt_note_row, kind),
    STRING(rt_note_row, name),
    STRING(rt_note_row, text),
    {0},
};

static const struct rt_column modules[] = {
    STRING(rt_module_row, path),
    STRING(rt_module_row, build_id),
    NUMBER(rt_module_row, flags),
    {0},
};

static const struct rt_column functions[] = {
    COLUMN(rt_function_row, module, RT_PLAIN, RT_TABLE_MODULES),
    COLUMN(rt_function_row, address, RT_DELTA, NO_TABLE),
    COLUMN(rt_function_row, name, RT_DELTA, RT_TABLE_STRINGS),
    COLUMN(rt_function_row, symbol, RT_DELTA, RT_TABLE_STRINGS),
    {0},
};

static const struct rt_column locations[] = {
    COLUMN(rt_location_row, function, RT_DELTA, RT_TABLE_FUNCTIONS),
    NUMBER(rt_location_row, offset),
    NUMBER(rt_location_row, flags),
    STRING(rt_location_row, file),
    NUMBER(rt_location_row, line),
    {0},
};

static const struct rt_column renames[] = {
    COLUMN(rt_rename_row, from, RT_DELTA, RT_TABLE_LOCATIONS),
    COLUMN(rt_rename_row, to, RT_DELTA, RT_TABLE_LOCATIONS),
    {0},
};

static const struct rt_column nodes[] = {
    COLUMN(rt_node_row, parent, RT_BACK, RT_TABLE_NODES),
    COLUMN(rt_node_row, location, RT_DELTA, RT_TABLE_LOCATIONS),
    {0},
};

static const struct rt_column threads[] = {
    COLUMN(rt_thread_row, pid, RT_DELTA, NO_TABLE),
    COLUMN(rt_thread_row, tid, RT_DELTA, NO_TABLE),
    STRING(rt_thread_row, name),
    {0},
};

static const struct rt_column samples[] = {
    COLUMN(rt_sample_row, time, RT_DELTA, NO_TABLE),
    COLUMN(rt_sample_row, weight, RT_DELTA, NO_TABLE),
    COLUMN(rt_sample_row, node, RT_DELTA, RT_TABLE_NODES),
    COLUMN(rt_sample_row, thread, RT_DELTA, RT_TABLE_THREADS),
    NUMBER(rt_sample_row, cpu),
    COLUMN(rt_sample_row, event, RT_PLAIN, RT_TABLE_EVENTS),
    NUMBER(rt_sample_row, end),
    NUMBER(rt_sample_row, guessed_frames),
    NUMBER(rt_sample_row, repeats),
    {0},
};

static const struct rt_column counters[] = {
    COLUMN(rt_counter_row, sample, RT_DELTA, RT_TABLE_SAMPLES),
    COLUMN(rt_counter_row, event, RT_PLAIN, RT_TABLE_EVENTS),
    NUMBER(rt_counter_row, value),
    {0},
};

static const struct rt_column gaps[] = {
    COLUMN(rt_gap_row, time, RT_DELTA, NO_TABLE),
    NUMBER(rt_gap_row, cpu),
    NUMBER(rt_gap_row, count),
    {0},
};

static const struct rt_column event_totals[] = {
    COLUMN(rt_event_totals_row, event, RT_PLAIN, RT_TABLE_EVENTS),
    NUMBER(rt_event_totals_row, lost),
    NUMBER(rt_event_totals_row, count),
    {0},
};

static const struct rt_column totals[] = {
    NUMBER(rt_totals_row, duration_ns),
    NUMBER(rt_totals_row, lost),
    NUMBER(rt_totals_row, lost_side_band),
    NUMBER(rt_totals_row, dropped),
    NUMBER(rt_totals_row, late),
    NUMBER(rt_totals_row, undecodable),
    NUMBER(rt_totals_row, throttles),
    NUMBER(rt_totals_row, cpu_ns),
    NUMBER(rt_totals_row, unsampled_cpu_ns),
    NUMBER(rt_totals_row, finished),
    NUMBER(rt_totals_row, command_status),
    NUMBER(rt_totals_row, unknown_wait_ns),
    {0},
};

#define TABLE(type, name, transient, columns) \
    {type, offsetof(struct rt_profile, name), sizeof *((struct rt_profile *)0)->name.items, \
     transient, columns}

const struct rt_table rt_tables[RT_TABLE_COUNT] = {
    [RT_TABLE_STRINGS] = TABLE("STRS", strings, false, NULL),
    [RT_TABLE_RUNS] = TABLE("RUNS", runs, false, runs),
    [RT_TABLE_EVENTS] = TABLE("EVTS", events, false, events),
    [RT_TABLE_NOTES] = TABLE("NOTE", notes, false, notes),
    [RT_TABLE_MODULES] = TABLE("MODS", modules, false, modules),
    [RT_TABLE_FUNCTIONS] = TABLE("FUNC", functions, false, functions),
    [RT_TABLE_LOCATIONS] = TABLE("LOCS", locations, false, locations),
    [RT_TABLE_RENAMES] = TABLE("RNAM", renames, false, renames),
    [RT_TABLE_NODES] = TABLE("NODE", nodes, false, nodes),
    [RT_TABLE_THREADS] = TABLE("THRD", threads, false, threads),
    [RT_TABLE_SAMPLES] = TABLE("SMPL", samples, true, samples),
    [RT_TABLE_COUNTERS] = TABLE("CNTR", counters, true, counters),
    [RT_TABLE_GAPS] = TABLE("GAPS", gaps, true, gaps),
    [RT_TABLE_EVENT_TOTALS] = TABLE("ETOT", event_totals, true, event_totals),
    [RT_TABLE_TOTALS] = TABLE("TOTL", totals, true, totals),
};
/* clang-format on */

uint64_t rt_chunk_checksum(const struct rt_chunk_header *header, const void *stored)
{
    uint64_t seed = XXH3_64bits(header, offsetof(struct rt_chunk_header, checksum));
    return XXH3_64bits_withSeed(stored, header->stored_size, seed);
}

/* Every vector has the same layout; copying it avoids reading one type as another. */
rt_rows rt_table_rows(const struct rt_profile *profile, enum rt_table_index table)
{
    rt_rows rows;
    memcpy(&rows, (const char *)profile + rt_tables[table].vector_offset, sizeof rows);
    return rows;
}

void rt_table_set_rows(struct rt_profile *profile, enum rt_table_index table, rt_rows rows)
{
    memcpy((char *)profile + rt_tables[table].vector_offset, &rows, sizeof rows);
}
