/* The --call-graph option. */
#pragma once

#include <ringtail/profile.h>

#include "cli.h"

/* Sets the call graph and the stack size from "dwarf[,BYTES]", "fp" or "none". A bad one exits. */
void parse_call_graph(const struct command *command, const char *text,
                      struct ringtail_recorder_options *options);
