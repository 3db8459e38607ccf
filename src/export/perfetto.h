/* A Perfetto trace: samples with interned callstacks and counter values, and waits as slices. */
#pragma once

#include "export/export.h"

rt_exporter rt_export_perfetto;
