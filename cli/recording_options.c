#include "recording_options.h"

#include "call_graph.h"

bool recording_take_option(struct ringtail_recorder_options *recording, struct debug_options *debug,
                           const struct command *command, int option)
{
    if (option == 'o')
        recording->path = optarg;
    else if (option == OPTION_CALL_GRAPH)
        parse_call_graph(command, optarg, recording);
    else if (option == OPTION_OFF_CPU)
        recording->flags |= RINGTAIL_RECORDER_OFF_CPU;
    else if (option != 'g' && !debug_options_take(debug, option))
        return false;
    recording->debug_dirs = debug->folders.items;
    recording->flags |= debug->debuginfod ? RINGTAIL_RECORDER_DEBUGINFOD : 0;
    return true;
}
