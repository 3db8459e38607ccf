#include "selection_json.h"

void put_selection(struct rt_json *json, const struct rt_profile *profile,
                   const struct rt_selection *selection, const char *filter)
{
    const bool is_time = rt_selection_unit(profile, selection) == RT_UNIT_NANOSECONDS;
    rt_json_string(json, "event",
                   rt_profile_text(profile, profile->events.items[selection->event].name));
    rt_json_string(json, "view", rt_view_name(selection->view));
    rt_json_string(json, "unit", is_time ? "nanoseconds" : "count");
    rt_json_string(json, "selection", filter);
}

void put_notes(struct rt_json *json, const struct rt_profile *profile)
{
    rt_json_open(json, "notes", '[');
    rt_vector_each(note, &profile->notes) {
        rt_json_open(json, NULL, '{');
        rt_json_string(json, "name", rt_profile_text(profile, note->name));
        rt_json_string(json, "text", rt_profile_text(profile, note->text));
        rt_json_close(json, '}');
    }
    rt_json_close(json, ']');
}

void put_losses(struct rt_json *json, const struct rt_profile *profile)
{
    rt_json_unsigned(json, "lost", profile->latest.lost);
    rt_json_unsigned(json, "truncated_samples", rt_profile_truncated(profile));
    rt_json_unsigned(json, "unsampled_cpu_ns", profile->latest.unsampled_cpu_ns);
    put_notes(json, profile);
}
