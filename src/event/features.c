#include "event/features.h"

#include <errno.h>

#include "base/macros.h"
#include "base/system.h"

struct perf_event_attr rt_dummy_attr(void)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .exclude_callchain_kernel = 1,
    };
}

static struct perf_event_attr trial_of(enum rt_feature feature)
{
    struct perf_event_attr attr = rt_dummy_attr();
    switch (feature) {
    case RT_FEATURE_INHERIT_THREAD: /* Linux 5.13 */
        attr.inherit = attr.inherit_thread = 1;
        break;
    case RT_FEATURE_CGROUP_ID: /* 5.7, with CONFIG_CGROUP_PERF */
        attr.sample_type = PERF_SAMPLE_CGROUP;
        break;
    case RT_FEATURE_BUILD_ID: /* 5.12 */
        attr.mmap = attr.mmap2 = attr.build_id = 1;
        break;
    case RT_FEATURE_LOST_COUNT: /* 6.0 */
        attr.read_format = RT_FORMAT_LOST;
        break;
    case RT_FEATURE_INHERITED_VALUES: /* 6.12 */
        attr.inherit = 1;
        attr.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
        break;
    default:
        break;
    }
    return attr;
}

enum rt_support rt_feature_support(struct rt_features *features, enum rt_feature feature)
{
    enum rt_support *answer = &features->answers[feature];
    if (*answer == RT_SUPPORT_UNTRIED) {
        struct perf_event_attr attr = trial_of(feature);
        RT_SCOPED_CLOSE int fd = rt_system_perf_open(&attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
        if (fd == -EMFILE || fd == -ENFILE || fd == -ENOMEM)
            return RT_SUPPORT_UNKNOWN;
        if (fd >= 0)
            *answer = RT_SUPPORT_PRESENT;
        else
            *answer = fd == -EINVAL || fd == -E2BIG ? RT_SUPPORT_ABSENT : RT_SUPPORT_UNKNOWN;
    }
    return *answer;
}
