/* The numbers and layouts of perf.data. See perf.data-file-format.txt in the kernel's tree. */
#pragma once

#include <stdint.h>

#define RT_PERF_MAGIC "PERFILE2"
#define RT_PERF_MAGIC_SWAPPED "2ELIFREP"
#define RT_PERF_MAGIC_OLD "PERFFILE"

struct rt_perf_section {
    uint64_t offset;
    uint64_t size;
};

/* In the pipe layout it ends after `size`, and what it leads to comes in records. */
struct rt_perf_file_header {
    char magic[8];
    uint64_t size;
    /* Of an attr and the section of ids that follows each. */
    uint64_t attr_size;
    struct rt_perf_section attrs;
    struct rt_perf_section data;
    struct rt_perf_section event_types;
    /* After the data there is a section for each bit that is set. */
    uint64_t features[4];
};

#define RT_PERF_PIPE_HEADER_SIZE 16

enum rt_perf_feature {
    RT_PERF_FEATURE_TRACING_DATA = 1,
    RT_PERF_FEATURE_BUILD_IDS = 2,
    RT_PERF_FEATURE_HOST = 3,
    RT_PERF_FEATURE_RELEASE = 4,
    RT_PERF_FEATURE_VERSION = 5,
    RT_PERF_FEATURE_MACHINE = 6,
    RT_PERF_FEATURE_COMMAND = 11,
    RT_PERF_FEATURE_EVENTS = 12,
    RT_PERF_FEATURE_STAT = 19,
    RT_PERF_FEATURE_SAMPLE_TIMES = 21,
    RT_PERF_FEATURE_FOLDER = 24,
    RT_PERF_FEATURE_CLOCK = 29,
};

/* The records that perf itself writes. */
enum rt_perf_record_type {
    RT_PERF_ATTR = 64,
    /* A 32-bit size, and after the record's end, that many bytes. */
    RT_PERF_TRACING_DATA = 66,
    RT_PERF_BUILD_ID = 67,
    RT_PERF_ROUND = 68,
    /* Likewise with a 64-bit size. */
    RT_PERF_AUX_TRACE = 71,
    RT_PERF_EVENT_UPDATE = 78,
    RT_PERF_FEATURE = 80,
    /* Pieces of one zstd stream. The second has a size first, and is padded. */
    RT_PERF_COMPRESSED = 81,
    RT_PERF_COMPRESSED_PADDED = 83,
};

#define RT_PERF_UPDATE_NAME 2
/* Bits of misc. The first: the byte after the 20 of a build id says how many of them count. */
#define RT_PERF_MISC_BUILD_ID_SIZE (1u << 15)
#define RT_PERF_MISC_LOST_BY_FILTER (1u << 15)
#define RT_PERF_BUILD_ID_BYTES 20
