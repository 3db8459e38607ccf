/* A session's statistics as a profile's totals and notes. */
#pragma once

#include "profile/profile.h"
#include "recorder/message.h"

int rt_totals_add(struct rt_profile *profile, const struct rt_checkpoint *checkpoint,
                  uint64_t unknown_wait_ns);
