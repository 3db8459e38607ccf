/* The Firefox Profiler's processed profile. */
#pragma once

#include "export/export.h"

rt_exporter rt_export_firefox;
