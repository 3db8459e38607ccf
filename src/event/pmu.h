/* The PMUs that sysfs describes: their formats, and their aliases for events. */
#pragma once

#include "event/spec.h"

#define RT_PMU_FOLDER "/sys/bus/event_source/devices"

/* Gives 1 or 0, or an error if sysfs could not be asked. */
int rt_pmu_exists(const char *pmu, struct ringtail_error *error);

/*
 * Makes `spec` an event of `pmu`, and applies `terms`: "event=0x3c,edge,ALIAS". With no PMU, only
 * the terms that every event has are known. `terms` is cut up in place.
 */
int rt_pmu_apply(const char *pmu, char *terms, struct rt_spec *spec, struct ringtail_error *error);

/*
 * Looks for an alias in every PMU. Gives 0 if none has it; or applies it, and gives 1 and the name
 * of its PMU, which the caller frees.
 */
int rt_pmu_apply_alias(const char *alias, char **pmu, struct rt_spec *spec,
                       struct ringtail_error *error);
