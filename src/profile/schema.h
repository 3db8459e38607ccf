/* The recording file: its framing, and how each table maps to columns. See docs/format.md. */
#pragma once

#include "profile/profile.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "The headers below are written as they lie in memory"
#endif

#define RT_MAGIC "\x89RTAIL\r\n"
#define RT_FORMAT_MAJOR 1
#define RT_FORMAT_MINOR 0

/* A longer string is cut. */
#define RT_STRING_LIMIT 65535
/* What a writer puts in one chunk, and the most that a reader accepts. */
#define RT_CHUNK_ROWS 65536
#define RT_CHUNK_LIMIT (64u << 20)

struct rt_file_header {
    char magic[8];
    uint32_t major;
    uint32_t minor;
};

/* A reader that does not know an essential chunk must refuse the file. */
#define RT_CHUNK_ESSENTIAL 1u

struct rt_chunk_header {
    char type[4];
    uint32_t flags;
    uint32_t stored_size;
    uint32_t plain_size;
    uint64_t checksum;
};

uint64_t rt_chunk_checksum(const struct rt_chunk_header *header, const void *stored);

/* In the order of writing, in which a table refers only to those before it, or to itself. */
enum rt_table_index {
    RT_TABLE_STRINGS,
    RT_TABLE_RUNS,
    RT_TABLE_EVENTS,
    RT_TABLE_NOTES,
    RT_TABLE_MODULES,
    RT_TABLE_FUNCTIONS,
    RT_TABLE_LOCATIONS,
    RT_TABLE_RENAMES,
    RT_TABLE_NODES,
    RT_TABLE_THREADS,
    RT_TABLE_SAMPLES,
    RT_TABLE_COUNTERS,
    RT_TABLE_GAPS,
    RT_TABLE_EVENT_TOTALS,
    RT_TABLE_TOTALS,
    RT_TABLE_COUNT,
};

enum rt_coding {
    RT_PLAIN,
    /* The difference from the row before in the chunk, in zigzag form. */
    RT_DELTA,
    /* How many rows back in the same table, at least 1. */
    RT_BACK,
};

/* A column's number in the file is its position in the list, from 1. So lists only grow. */
struct rt_column {
    uint16_t offset;
    /* In bytes; 0 ends the list. */
    uint8_t width;
    uint8_t coding;
    /* The table that the values index, or RT_TABLE_COUNT. */
    uint8_t refers_to;
};

struct rt_table {
    char type[5];
    size_t vector_offset;
    size_t row_size;
    /* A recorder drops the rows once they are written. */
    bool transient;
    /* NULL for the strings. */
    const struct rt_column *columns;
};

extern const struct rt_table rt_tables[RT_TABLE_COUNT];

/* Any of a profile's tables, as bytes. */
typedef RT_VECTOR(uint8_t) rt_rows;

rt_rows rt_table_rows(const struct rt_profile *profile, enum rt_table_index table);
void rt_table_set_rows(struct rt_profile *profile, enum rt_table_index table, rt_rows rows);
