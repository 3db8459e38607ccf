#include "call_graph.h"

#include "record/abi.h"

void parse_call_graph(const struct command *command, const char *text,
                      struct ringtail_recorder_options *options)
{
    const char *bytes = rt_after(text, "dwarf,");
    options->stack_bytes =
        bytes ? (uint32_t)parse_count(command, "--call-graph dwarf", bytes, 8, RT_LARGEST_RECORD)
              : 0;
    if (bytes || rt_equal(text, "dwarf"))
        options->call_graph = RINGTAIL_CALL_GRAPH_DWARF;
    else if (rt_equal(text, "fp"))
        options->call_graph = RINGTAIL_CALL_GRAPH_FRAME_POINTER;
    else if (rt_equal(text, "none"))
        options->call_graph = RINGTAIL_CALL_GRAPH_NONE;
    else
        exit_usage(command, "--call-graph takes dwarf, dwarf,BYTES, fp or none, not '%s'", text);
}
