/* The DWARF expressions that unwind rules use, as libdw has parsed them. */
#pragma once

#include <elfutils/libdw.h>

#include "unwind/machine.h"

/* What an expression may refer to beside registers and the stack. */
struct rt_expression_frame {
    uint64_t cfa;
    /* What turns the module's addresses into the process's. */
    uint64_t bias;
};

/* False if it is malformed, does not end, or needs what the sample does not have. */
bool rt_expression_evaluate(const Dwarf_Op *operations, size_t count, struct rt_machine *machine,
                            struct rt_expression_frame frame, uint64_t *result);
