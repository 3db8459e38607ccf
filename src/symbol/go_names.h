/* Names, lines and inlined calls from a Go program's own table. */
#pragma once

#include "object/go_program.h"
#include "symbol/naming.h"

/* All zeros is a new one. */
struct rt_go_names {
    struct rt_go_table table;
    bool read;
};

/* Gives 1 and replaces `naming` if the address is in Go code, and otherwise 0. */
int rt_go_names_find(struct rt_go_names *names, struct rt_object *object, uint64_t address,
                     struct rt_naming *naming);
