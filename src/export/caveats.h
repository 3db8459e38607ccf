/* What a recording could not see, for formats that have room for a remark. */
#pragma once

#include "export/tables.h"
#include "profile/profile.h"

/* Adds a line that counts the losses and cuts, if there were any, and one for each note. */
int rt_caveats_list(struct rt_strings *caveats, const struct rt_profile *profile);
