/* PerfView's stack XML, as its XmlStackSource reads it. */
#pragma once

#include "export/export.h"

rt_exporter rt_export_perfview;
