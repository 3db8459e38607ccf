/* The PMUs that sysfs describes: their formats, and their aliases for events. */
#pragma once

#include "event/spec.h"

#define RT_PMU_FOLDER "/sys/bus/event_source/devices"

bool rt_pmu_exists(const char *pmu);

/*
 * Makes `spec` an event of `pmu`, and applies `terms`: "event=0x3c,edge,ALIAS". With no PMU, only
 * the terms that every event has are known. `terms` is cut up in place.
 */
int rt_pmu_apply(const char *pmu, char *terms, struct rt_spec *spec, struct ringtail_error *error);

/* Looks for an alias in every PMU. Gives 1 if it was applied, and 0 if none has it. */
int rt_pmu_apply_alias(const char *alias, struct rt_spec *spec, struct ringtail_error *error);
