/* The kernel's perf ABI as of Linux 7.3, including what the build machine's headers may lack. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

enum {
    RT_RECORD_AUX_OUTPUT_HW_ID = 21,
    RT_RECORD_CALLCHAIN_DEFERRED = 22,
    /* The perf tool's own records start here, and have no id trailer. */
    RT_RECORD_FIRST_TOOL_TYPE = 64,
};

#define RT_FORMAT_LOST (UINT64_C(1) << 4)
#define RT_FORMAT_KNOWN ((RT_FORMAT_LOST << 1) - 1)
#define RT_SAMPLE_KNOWN (((uint64_t)PERF_SAMPLE_WEIGHT_STRUCT << 1) - 1)
#define RT_BRANCH_COUNTERS (UINT64_C(1) << 19)
#define RT_CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* A record's size is 16 bits and a multiple of 8. */
#define RT_LARGEST_RECORD 65528u

/* An attr with room for fields that are newer than our headers. */
union rt_attr {
    struct perf_event_attr fields;
    uint64_t words[32];
};

/* Indexes in rt_attr.words. */
enum {
    RT_ATTR_CONFIG = 1,
    RT_ATTR_CONFIG1 = 7,
    RT_ATTR_CONFIG2 = 8,
    RT_ATTR_CONFIG3 = 16,
    RT_ATTR_CONFIG4 = 17,
};
