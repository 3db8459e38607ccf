/* From an address in a module to its function. A module's names are read when first needed. */
#pragma once

#include "process/modules.h"
#include "symbol/naming.h"
#include "symbol/table.h"

struct rt_module_names {
    rt_symbol_table table;
    struct rt_object *debug_file;
    bool read;
};

/* All zeros is a new one. */
struct rt_namer {
    /* By module index. */
    RT_VECTOR(struct rt_module_names) modules;
    char *kallsyms;
    /* Kernel names were needed, and kallsyms could not be read or hid its addresses. */
    bool kernel_names_hidden;
};

/* Replaces `naming` with what is known of the address. Its strings last until the next call. */
int rt_namer_find(struct rt_namer *namer, struct rt_code_address code, struct rt_naming *naming);

void rt_namer_free(struct rt_namer *namer);
