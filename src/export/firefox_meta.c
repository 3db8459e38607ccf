#include "export/firefox_meta.h"

#include "base/error.h"
#include "base/macros.h"
#include "export/caveats.h"
#include "export/facts.h"
#include "export/firefox_tables.h"

/* The profiler upgrades any older version as it loads, and refuses one newer than itself. */
#define PROCESSED_VERSION 48
#define GECKO_VERSION 29

static void put_categories(struct rt_json *json)
{
    static const char *const categories[RT_FIREFOX_CATEGORY_COUNT][2] = {
        [RT_FIREFOX_OTHER] = {"Other", "grey"},
        [RT_FIREFOX_USER] = {"User", "yellow"},
        [RT_FIREFOX_KERNEL] = {"Kernel", "orange"},
        [RT_FIREFOX_BLOCKED] = {"Blocked", "lightblue"},
        [RT_FIREFOX_PREEMPTED] = {"Preempted", "purple"},
    };
    rt_json_open(json, "categories", '[');
    for (size_t i = 0; i < RT_COUNT(categories); i++) {
        rt_json_open(json, NULL, '{');
        rt_json_string(json, "name", categories[i][0]);
        rt_json_string(json, "color", categories[i][1]);
        rt_json_literal(json, "subcategories", "[\"Other\"]");
        rt_json_close(json, '}');
    }
    rt_json_close(json, ']');
}

static void put_entry(struct rt_json *json, const char *label, const char *value)
{
    rt_json_open(json, NULL, '{');
    rt_json_string(json, "label", label);
    rt_json_string(json, "format", "string");
    rt_json_string(json, "value", value);
    rt_json_close(json, '}');
}

/* These show in the "Profile Info" panel. */
static int put_extra(struct rt_json *json, const struct rt_export *export)
{
    RT_SCOPED(rt_strings_free) struct rt_strings caveats = {0};
    RT_TRY(rt_caveats_list(&caveats, export->profile));
    rt_json_open(json, "extra", '[');
    rt_json_open(json, NULL, '{');
    rt_json_string(json, "label", "Recording");
    rt_json_open(json, "entries", '[');
    put_entry(json, "Event", rt_selection_name(export->profile, &export->selection));
    for (const char *text = NULL; (text = rt_strings_next(&caveats, text));)
        put_entry(json, "Note", text);
    rt_json_close(json, ']');
    rt_json_close(json, '}');
    rt_json_close(json, ']');
    return 0;
}

static void put_libraries(struct rt_json *json, const struct rt_profile *profile)
{
    rt_json_open(json, "libs", '[');
    for (uint32_t i = 0; i < profile->modules.count; i++) {
        const struct rt_module_row *module = &profile->modules.items[i];
        rt_json_open(json, NULL, '{');
        rt_json_string(json, "arch", rt_profile_text(profile, rt_run_of(profile).machine));
        rt_json_string(json, "name", rt_profile_module_name(profile, i));
        rt_json_string(json, "debugName", rt_profile_module_name(profile, i));
        rt_json_string(json, "path", rt_profile_text(profile, module->path));
        rt_json_string(json, "debugPath", rt_profile_text(profile, module->path));
        rt_json_string(json, "breakpadId", "");
        rt_json_string(json, "codeId",
                       module->build_id ? rt_profile_text(profile, module->build_id) : NULL);
        rt_json_close(json, '}');
    }
    rt_json_close(json, ']');
}

int rt_firefox_put_meta(struct rt_json *json, const struct rt_export *export,
                        const struct rt_timeline *timeline)
{
    const struct rt_profile *profile = export->profile;
    const struct rt_run_row run = rt_run_of(profile);
    const bool is_time = rt_selection_unit(profile, &export->selection) == RT_UNIT_NANOSECONDS;
    const uint64_t period = is_time ? rt_selection_period(profile, &export->selection) : 0;
    char system[256];
    snprintf(system, sizeof system, "Linux %.200s", rt_profile_text(profile, run.kernel_release));

    rt_json_open(json, "meta", '{');
    rt_json_unsigned(json, "preprocessedProfileVersion", PROCESSED_VERSION);
    rt_json_unsigned(json, "version", GECKO_VERSION);
    rt_json_string(json, "product", rt_title_of(profile));
    rt_json_string(json, "importedFrom", "Ringtail");
    rt_json_string(json, "oscpu", system);
    rt_json_milliseconds(json, "interval", period ? period : RT_MILLISECOND);
    rt_json_milliseconds(json, "startTime", run.start_wall_time);
    rt_json_unsigned(json, "profilingStartTime", 0);
    rt_json_milliseconds(json, "profilingEndTime", timeline->end - timeline->start);
    rt_json_unsigned(json, "processType", 0);
    rt_json_unsigned(json, "stackwalk", 1);
    /* So that it asks no server for names, and offers nothing that is meant for JavaScript. */
    rt_json_bool(json, "symbolicated", true);
    rt_json_bool(json, "symbolicationNotSupported", true);
    rt_json_bool(json, "usesOnlyOneStackType", true);
    rt_json_bool(json, "sourceCodeIsNotOnSearchfox", true);
    rt_json_literal(json, "markerSchema", "[]");
    if (is_time)
        rt_json_literal(json, "sampleUnits",
                        "{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"\\u00b5s\"}");
    put_categories(json);
    RT_TRY(put_extra(json, export));
    rt_json_close(json, '}');
    put_libraries(json, profile);
    return 0;
}
