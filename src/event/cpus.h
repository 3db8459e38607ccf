/* Lists of CPUs, in the kernel's notation: "0-3,8". */
#pragma once

#include <ringtail/common.h>

#include "base/vector.h"

/* Replaces `cpus` with the list's CPUs, in rising order and each once. */
int rt_cpus_parse(const char *text, rt_ints *cpus, struct ringtail_error *error);

/* Numbers may have gaps. */
int rt_cpus_online(rt_ints *cpus, struct ringtail_error *error);

/* How many can ever be online, until the next boot. 0 if that is not known. */
size_t rt_cpus_possible(void);

/* -ENODEV unless `cpu` is online. */
int rt_cpu_check(int cpu, struct ringtail_error *error);
