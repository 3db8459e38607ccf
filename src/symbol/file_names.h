/* The names in one ELF file, and in the debug files that belong to it. */
#pragma once

#include "process/modules.h"
#include "symbol/debug_info.h"
#include "symbol/plt.h"

/* All zeros has no names. */
struct rt_file_names {
    struct rt_object *debug_file;
    struct rt_object *mini_debug;
    struct rt_debug_info *debug_info;
    struct rt_plt plt;
    bool mini_debug_failed;
};

/* Finds the module's debug files, and appends their symbols and its own to `table`. */
int rt_file_names_read(struct rt_file_names *names, const struct rt_module *module,
                       rt_symbol_table *table);

/* Adds what symbols cannot tell to a naming that has one frame. */
int rt_file_names_refine(struct rt_file_names *names, const rt_symbol_table *table,
                         struct rt_code_address code, struct rt_naming *naming);

/* Why the file's debug information gave less than it should have, as a clause, or NULL. */
const char *rt_file_names_trouble(const struct rt_file_names *names);

void rt_file_names_free(struct rt_file_names *names);
