/* Says what a profile from a perf.data file lacks, and why. */
#pragma once

#include "perfdata/import.h"

/* After the last record. */
int rt_perf_add_notes(const struct rt_perf_import *import);
