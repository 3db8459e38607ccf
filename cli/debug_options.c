#include "debug_options.h"

bool debug_options_take(struct debug_options *options, int option)
{
    if (option == OPTION_DEBUG_DIR) {
        require_memory(rt_vector_push(&options->folders, optarg));
        require_memory(rt_vector_push(&options->folders, NULL));
        options->folders.count--;
    }
    options->debuginfod |= option == OPTION_DEBUGINFOD;
    return option == OPTION_DEBUG_DIR || option == OPTION_DEBUGINFOD;
}

void debug_options_free(struct debug_options *options)
{
    rt_vector_free(&options->folders);
}
