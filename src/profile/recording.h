/* What a recording's handle is, for the program's reports. */
#pragma once

#include "profile/profile.h"

#define RT_DEFAULT_RECORDING "ringtail.rt"

struct ringtail_recording {
    struct rt_profile profile;
    /* The file is a perf.data file or folded text. */
    bool imported;
};
