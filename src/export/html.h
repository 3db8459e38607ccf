/* One page that works offline: the viewer, with every event and view of a profile. */
#pragma once

#include "export/export.h"

rt_exporter rt_export_html;
