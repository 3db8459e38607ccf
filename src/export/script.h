/* The text of `perf script -F +pid`, for the many tools that parse it. */
#pragma once

#include "export/export.h"

rt_exporter rt_export_script;
