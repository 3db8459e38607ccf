/* report --json. Scripts rely on these fields, so they are only ever added to. */
#include "export/facts.h"
#include "report.h"
#include "selection_json.h"

static void put_task(struct rt_json *json, const struct report *report,
                     const struct rt_share *share)
{
    rt_json_signed(json, "pid", share->pid);
    if (report->grain == RT_GRAIN_THREAD)
        rt_json_signed(json, "tid", share->tid);
    if (report->selection.view != RT_VIEW_CPU) {
        rt_json_unsigned(json, "blocked", share->by_role[RT_EVENT_BLOCKED]);
        rt_json_unsigned(json, "preempted", share->by_role[RT_EVENT_PREEMPTED]);
    }
}

void put_share(struct rt_json *json, const struct report *report, const struct rt_share *share)
{
    rt_json_string(json, "name", share->name);
    if (report->grain >= RT_GRAIN_THREAD)
        put_task(json, report, share);
    else if (report->grain == RT_GRAIN_MODULE)
        rt_json_string(json, "path", share->file);
    else
        rt_json_string(json, "module", share->module);
    if (report->grain == RT_GRAIN_LINE) {
        rt_json_string(json, "file", share->line ? share->file : NULL);
        rt_json_unsigned(json, "line", share->line);
    }
    rt_json_unsigned(json, "self", share->self);
    rt_json_unsigned(json, "total", share->total);
}

int print_report_json(const struct report *report, bool calls)
{
    const struct rt_profile *profile = report->profile;
    const size_t shown = RT_MIN(report->limit, report->shares.count);
    struct rt_json json = {.file = stdout, .pretty = true};
    rt_json_open(&json, NULL, '{');
    rt_json_string(&json, "target", rt_profile_text(profile, rt_run_of(profile).target));
    put_selection(&json, profile, &report->selection, report->filter);
    rt_json_unsigned(&json, "duration_ns", profile->latest.duration_ns);
    rt_json_unsigned(&json, "samples", report->outcome.kept.samples);
    rt_json_unsigned(&json, "weight", report->outcome.kept.weight);
    rt_json_unsigned(&json, "weight_left_out",
                     report->outcome.whole.weight - report->outcome.kept.weight);
    put_losses(&json, profile);
    rt_json_unsigned(&json, "rows_left_out", report->shares.count - shown);
    rt_json_open(&json, grain_names[report->grain][1], '[');
    if (calls)
        RT_TRY(print_calls(report, &json));
    for (size_t i = 0; !calls && i < shown; i++) {
        rt_json_open(&json, NULL, '{');
        put_share(&json, report, &report->shares.items[i]);
        rt_json_close(&json, '}');
    }
    rt_json_close(&json, ']');
    rt_json_close(&json, '}');
    return 0;
}
