/* ringtail top */
#include "cli.h"

static int run_top(int argc, char **argv)
{
    (void)argc;
    exit_usage(NULL, "%s is not built yet", argv[0]);
}

const struct command top_command = {.name = "top", .summary = "", .run = run_top, .help = ""};
