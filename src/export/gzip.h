/* Compressing an export as it is written. */
#pragma once

#include "export/export.h"

/* Runs `exporter`, and writes what it gives to `file` in gzip's format. */
int rt_export_gzipped(rt_exporter *exporter, const struct rt_export *export, FILE *file);
