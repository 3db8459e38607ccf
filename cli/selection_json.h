/* The members that the JSON of info, report and diff have in common. */
#pragma once

#include "export/json.h"
#include "selection.h"

/* event, view, unit and selection. `filter` may be NULL. */
void put_selection(struct rt_json *json, const struct rt_profile *profile,
                   const struct rt_selection *selection, const char *filter);

void put_notes(struct rt_json *json, const struct rt_profile *profile);

/* What the profile lacks: lost, truncated_samples, unsampled_cpu_ns and notes. */
void put_losses(struct rt_json *json, const struct rt_profile *profile);
