/* What a recording could not see, for formats that have room for a remark. */
#pragma once

#include "export/tables.h"
#include "profile/profile.h"

/* Adds a sentence for each kind of loss, cut and warning that there was. */
int rt_caveats_list(struct rt_strings *caveats, const struct rt_profile *profile);
