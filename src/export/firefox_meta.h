/* The parts of a Firefox profile that say what was recorded. */
#pragma once

#include "export/export.h"
#include "export/json.h"
#include "export/timeline.h"

/* Writes "meta" and "libs". Times in the profile count from the timeline's start. */
int rt_firefox_put_meta(struct rt_json *json, const struct rt_export *export,
                        const struct rt_timeline *timeline);
