#include "trial.h"

#include "base/error.h"
#include "base/macros.h"
#include "event/host.h"
#include "event/open.h"

int trial_open(struct ringtail_event_options options, struct ringtail_error *error)
{
    const struct ringtail_open_options how = {
        .size = sizeof how,
        .inherit = RINGTAIL_INHERIT_ALL,
        .no_fallbacks = RINGTAIL_FALLBACK_CPU_CLOCK,
    };
    options.size = sizeof options;
    struct ringtail_event *event;
    RT_TRY(ringtail_event_open(&options, 0, -1, &how, &event, error));
    const uint32_t fallbacks = ringtail_event_info(event)->fallbacks;
    ringtail_event_close(event);
    return (int)fallbacks;
}

int trial_whole_cpus(struct ringtail_error *error)
{
    const int result = trial_open((struct ringtail_event_options){.name = "dummy:u"}, error);
    const struct rt_host host = rt_host_read();
    /* Where all use is denied, the remedy for that alone would not be enough here. */
    if (rt_host_allows(&host, 0) || (result < 0 && result != -EACCES))
        return RT_MIN(result, 0);
    const struct rt_spec spec = {.name = RT_DEFAULT_EVENT};
    const struct rt_place place = rt_place_at(-1, 0);
    return rt_open_explain(&spec, &spec.attr.fields, &place, -EACCES, error);
}

const char *trial_reason(const struct ringtail_error *error)
{
    const char *colon = rt_after(error->cause, "cannot open ") ? strstr(error->cause, ": ") : NULL;
    return colon ? colon + 2 : error->cause;
}
