/* What to try instead when the kernel refuses an event. */
#pragma once

#include "event/features.h"
#include "event/spec.h"

/* The caller's choices, and what has been learnt. One per session, or per event on its own. */
struct rt_policy {
    uint32_t forbidden;
    bool may_raise_limit;
    /* The fallbacks that were taken and belong to no single event. */
    uint32_t taken;
    struct rt_features features;
};

/*
 * Changes `attr` by the first rule that answers `code`, and gives that rule's fallback bit, or 0.
 * Each rule undoes its own condition, so a loop over this ends.
 */
uint32_t rt_fallback_apply(const struct rt_spec *spec, struct perf_event_attr *attr, int code,
                           struct rt_policy *policy);

/* Raises the soft limit on descriptors, if that is allowed and possible. */
bool rt_fallback_raise_limit(struct rt_policy *policy);
