/* What record says when it ends. */
#pragma once

#include "recorder/worker.h"
#include "run.h"

/* Both go to standard error. */
void print_record_summary(struct rt_worker *worker);
void print_next_step(const struct run *run, struct rt_worker *worker);
