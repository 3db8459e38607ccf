/* What this kernel's perf events can do, found by trying. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "record/abi.h"

enum rt_feature {
    RT_FEATURE_EVENTS, /* any event at all */
    RT_FEATURE_INHERIT_THREAD,
    RT_FEATURE_CGROUP_ID,
    RT_FEATURE_BUILD_ID,
    RT_FEATURE_LOST_COUNT,
    RT_FEATURE_INHERITED_VALUES,
    RT_FEATURE_COUNT,
};

enum rt_support {
    RT_SUPPORT_UNTRIED,
    RT_SUPPORT_PRESENT,
    RT_SUPPORT_ABSENT,
    /* The trial was refused for another reason, such as permissions. */
    RT_SUPPORT_UNKNOWN,
};

/* The answers so far. All zeros is none. */
struct rt_features {
    enum rt_support answers[RT_FEATURE_COUNT];
};

enum rt_support rt_feature_support(struct rt_features *features, enum rt_feature feature);

/* A disabled event that counts nothing, and needs the least privilege of any. */
struct perf_event_attr rt_dummy_attr(void);
