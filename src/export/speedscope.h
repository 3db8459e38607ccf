/* speedscope's own JSON: a sampled profile for each thread. */
#pragma once

#include "export/export.h"

rt_exporter rt_export_speedscope;
