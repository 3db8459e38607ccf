/* BPF programs lie packed among code that kallsyms does not list, such as seccomp filters. */
#pragma once

#include "symbol/kallsyms.h"

/* Gives the programs their true sizes, if this user may ask the kernel for them. */
void rt_bpf_sizes_apply(struct rt_kallsyms *symbols);
