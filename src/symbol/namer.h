/* From an address in a module to its function. A module's names are read when first needed. */
#pragma once

#include "process/modules.h"
#include "symbol/file_names.h"
#include "symbol/go_names.h"
#include "symbol/naming.h"
#include "symbol/table.h"

struct rt_module_names {
    rt_symbol_table table;
    struct rt_buckets buckets;
    struct rt_file_names file;
    struct rt_go_names go;
    bool read;
};

/* All zeros is a new one. */
struct rt_namer {
    /* By module index. */
    RT_VECTOR(struct rt_module_names) modules;
};

/* Replaces `naming` with what is known of the address. Its strings last until the next call. */
int rt_namer_find(struct rt_namer *namer, struct rt_code_address code, struct rt_naming *naming);

/* Why a module's debug information gave less than it should have, as a clause, or NULL. */
const char *rt_namer_trouble(const struct rt_namer *namer, const struct rt_module *module);

/* See rt_modules_keep(). NULL keeps none. */
void rt_namer_keep(struct rt_namer *namer, const bool *needed);

void rt_namer_free(struct rt_namer *namer);
