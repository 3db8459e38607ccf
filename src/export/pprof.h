/* pprof's profile.proto, gzipped. */
#pragma once

#include "export/export.h"

rt_exporter rt_export_pprof;
