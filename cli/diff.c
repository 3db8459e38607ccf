/* ringtail diff */
#include "cli.h"

static int run_diff(int argc, char **argv)
{
    (void)argc;
    exit_usage(NULL, "%s is not built yet", argv[0]);
}

const struct command diff_command = {.name = "diff", .summary = "", .run = run_diff, .help = ""};
