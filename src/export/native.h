/* Ringtail's own recording, with every event. */
#pragma once

#include "export/export.h"

/* `file` must have a descriptor. */
rt_exporter rt_export_native;
