/* The options that say where debug files are. */
#pragma once

#include "base/vector.h"
#include "cli.h"

enum {
    OPTION_DEBUG_DIR = 1024,
    OPTION_DEBUGINFOD
};

/* clang-format off */
#define DEBUG_OPTIONS                                         \
    {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR}, \
    {"debuginfod", no_argument, NULL, OPTION_DEBUGINFOD}
/* clang-format on */

#define DEBUG_HELP                                                                            \
    "      --debug-dir DIR     also look for debug files in and below DIR; may be repeated\n" \
    "      --debuginfod        download debug files from the servers in DEBUGINFOD_URLS\n"

/* All zeros is none given. */
struct debug_options {
    /* Its items are NULL, or end in NULL. */
    RT_VECTOR(const char *) folders;
    bool debuginfod;
};

/* False if the option is not one of these. */
bool debug_options_take(struct debug_options *options, int option);
/* A scope guard. */
void debug_options_free(struct debug_options *options);
