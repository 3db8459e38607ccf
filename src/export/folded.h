/* Folded stacks, as flame graph tools read them: "thread;root;...;leaf COUNT". */
#pragma once

#include "export/export.h"

rt_exporter rt_export_folded;
