/* ringtail info */
#include <time.h>

#include "export/json.h"
#include "input.h"
#include "quality.h"
#include "selection_json.h"

enum {
    OPTION_JSON = OPTION_AFTER_INPUT
};

static const struct option options[] = {
    {"input", required_argument, NULL, 'i'},
    {"json", no_argument, NULL, OPTION_JSON},
    INPUT_OPTIONS,
    {0},
};

static struct rt_run_row run_of(const struct rt_profile *profile)
{
    return profile->runs.count ? profile->runs.items[0] : (struct rt_run_row){0};
}

/* Rows are names: a renamed thread has several. */
static int count_threads(const struct rt_profile *profile, uint64_t *processes, uint64_t *threads)
{
    RT_SCOPED(rt_map_free) struct rt_map pids = {0};
    RT_SCOPED(rt_map_free) struct rt_map tids = {0};
    rt_vector_each(thread, &profile->threads) {
        RT_TRY(rt_map_put(&pids, (uint32_t)thread->pid, 0, 1));
        RT_TRY(rt_map_put(&tids, (uint32_t)thread->pid, (uint32_t)thread->tid, 1));
    }
    *processes = pids.count;
    *threads = tids.count;
    return 0;
}

static void put_events(struct rt_json *json, const struct rt_profile *profile)
{
    rt_json_open(json, "events", '[');
    for (size_t i = 0; i < profile->events.count; i++) {
        const struct rt_event_row *event = &profile->events.items[i];
        const struct rt_event_tally *tally = &profile->tallies.items[i];
        rt_json_open(json, NULL, '{');
        rt_json_string(json, "name", rt_profile_text(profile, event->name));
        rt_json_unsigned(json, "samples", tally->samples);
        rt_json_unsigned(json, "lost", tally->lost);
        rt_json_string(json, "unit", event->unit == RT_UNIT_NANOSECONDS ? "nanoseconds" : "count");
        rt_json_unsigned(json, "weight", tally->weight);
        rt_json_unsigned(json, "count", tally->count);
        rt_json_unsigned(json, "frequency", event->frequency);
        rt_json_unsigned(json, "period", event->period);
        rt_json_bool(json, "follower", event->leader);
        rt_json_bool(json, "from_switches", event->role != RT_EVENT_SAMPLED);
        rt_json_close(json, '}');
    }
    rt_json_close(json, ']');
}

static void put_fallbacks(struct rt_json *json, const struct rt_profile *profile)
{
    rt_json_open(json, "fallbacks", '[');
    rt_vector_each(note, &profile->notes)
        if (note->kind == RT_NOTE_FALLBACK)
            rt_json_string(json, NULL, rt_profile_text(profile, note->name));
    rt_json_close(json, ']');
}

static void put_modules(struct rt_json *json, const struct rt_profile *profile)
{
    rt_json_open(json, "modules", '[');
    rt_vector_each(module, &profile->modules) {
        rt_json_open(json, NULL, '{');
        rt_json_string(json, "path", rt_profile_text(profile, module->path));
        rt_json_string(json, "build_id",
                       module->build_id ? rt_profile_text(profile, module->build_id) : NULL);
        rt_json_close(json, '}');
    }
    rt_json_close(json, ']');
}

static void put_quality(struct rt_json *json, const struct rt_profile *profile)
{
    const struct rt_totals_row *totals = &profile->latest;
    rt_json_unsigned(json, "samples", profile->sample_count);
    rt_json_unsigned(json, "complete", profile->ends[RINGTAIL_STACK_WHOLE]);
    rt_json_open(json, "truncated", '{');
    for (unsigned end = 0; end <= RT_STACK_END_COUNT; end++)
        if (rt_stack_is_truncated(end) && profile->ends[end])
            rt_json_unsigned(json, ringtail_stack_end_name(end), profile->ends[end]);
    rt_json_close(json, '}');
    rt_json_unsigned(json, "without_stack", profile->ends[RINGTAIL_STACK_NOT_REQUESTED]);
    rt_json_unsigned(json, "guessed_samples", profile->guessed_samples);
    rt_json_unsigned(json, "guessed_frames", profile->guessed_frames);
    rt_json_unsigned(json, "lost", totals->lost);
    rt_json_unsigned(json, "lost_side_band", totals->lost_side_band);
    rt_json_unsigned(json, "dropped", totals->dropped);
    rt_json_unsigned(json, "late", totals->late);
    rt_json_unsigned(json, "undecodable", totals->undecodable);
    rt_json_unsigned(json, "throttles", totals->throttles);
    rt_json_unsigned(json, "cpu_ns", totals->cpu_ns);
    rt_json_unsigned(json, "unsampled_cpu_ns", totals->unsampled_cpu_ns);
    rt_json_unsigned(json, "unknown_wait_ns", totals->unknown_wait_ns);
}

/* As a shell reports it; -1 for none. */
static int exit_status_of(const struct rt_profile *profile)
{
    int status = (int)(profile->latest.command_status & 0x1ffff) - 1;
    return status < 0 ? -1 : shell_status_of(status);
}

static void print_json(const struct rt_profile *profile, uint64_t processes, uint64_t threads)
{
    const struct rt_run_row run = run_of(profile);
    struct rt_json json = {.file = stdout, .pretty = true};
    rt_json_open(&json, NULL, '{');
    rt_json_string(&json, "target", rt_profile_text(profile, run.target));
    rt_json_bool(&json, "finished", profile->latest.finished);
    if (exit_status_of(profile) >= 0)
        rt_json_signed(&json, "exit_status", exit_status_of(profile));
    else
        rt_json_string(&json, "exit_status", NULL);
    rt_json_unsigned(&json, "start_unix_ns", run.start_wall_time);
    rt_json_unsigned(&json, "duration_ns", profile->latest.duration_ns);
    put_quality(&json, profile);
    put_fallbacks(&json, profile);
    put_notes(&json, profile);
    put_events(&json, profile);
    rt_json_unsigned(&json, "processes", processes);
    rt_json_unsigned(&json, "threads", threads);
    put_modules(&json, profile);
    rt_json_string(&json, "kernel", rt_profile_text(profile, run.kernel_release));
    rt_json_string(&json, "machine", rt_profile_text(profile, run.machine));
    rt_json_string(&json, "recorder_version", rt_profile_text(profile, run.recorder_version));
    rt_json_close(&json, '}');
}

/* An imported file may tell of none of these. */
static void print_system(const struct rt_profile *profile, struct rt_run_row run)
{
    const char *version = rt_profile_text(profile, run.recorder_version);
    char system[256];
    snprintf(system, sizeof system, "%s%s%s%s%s%s%s", run.kernel_release ? "Linux " : "",
             rt_profile_text(profile, run.kernel_release), run.kernel_release ? ", " : "",
             rt_profile_text(profile, run.machine), run.machine ? ", " : "",
             *version >= '0' && *version <= '9' ? "Ringtail " : "", version);
    print_label(stdout, "system");
    print_name(stdout, system);
    putchar('\n');
}

static void print_origin(const struct rt_profile *profile)
{
    const struct rt_run_row run = run_of(profile);
    const time_t seconds = (time_t)(run.start_wall_time / RT_SECOND);
    char date[64] = "";
    struct tm parts;
    if (run.start_wall_time && localtime_r(&seconds, &parts))
        strftime(date, sizeof date, "%F %T %z, ", &parts);
    print_label(stdout, "target");
    print_name(stdout, rt_profile_text(profile, run.target));
    if (exit_status_of(profile) >= 0)
        printf(" (exit status %d)", exit_status_of(profile));
    putchar('\n');
    if (*date || profile->latest.duration_ns) {
        print_label(stdout, "recorded");
        printf("%sfor %s\n", date, as_duration(profile->latest.duration_ns).text);
    }
    print_system(profile, run);
}

static void print_text(const struct rt_profile *profile, const char *path, uint64_t processes,
                       uint64_t threads)
{
    const struct style style = style_of(stdout);
    fputs(style.bold, stdout);
    print_name(stdout, path);
    printf("%s\n", style.plain);
    print_origin(profile);
    for (uint32_t i = 0; i < profile->events.count; i++) {
        print_label(stdout, i ? "" : "events");
        print_event(stdout, profile, i);
        if (profile->tallies.items[i].lost)
            printf(", %s lost", grouped(profile->tallies.items[i].lost).text);
        putchar('\n');
    }
    if (rt_profile_has_threads(profile)) {
        print_label(stdout, "sampled");
        printf("%s thread%s in %s process%s\n", grouped(threads).text, plural(threads),
               grouped(processes).text, processes == 1 ? "" : "es");
    }
    print_quality(stdout, profile);
    rt_vector_each(module, &profile->modules) {
        print_label(stdout, module == profile->modules.items ? "modules" : "");
        print_name(stdout, rt_profile_text(profile, module->path));
        printf("%s%s", module->build_id ? "  " : "", style.dim);
        print_name(stdout, rt_profile_text(profile, module->build_id));
        printf("%s\n", style.plain);
    }
}

static int run_info(int argc, char **argv)
{
    const char *path = NULL;
    bool json = false;
    RT_SCOPED(input_options_free) struct input_options input = {0};
    for (int option; (option = next_option(&info_command, argc, argv, "i:", options)) != -1;) {
        if (option == 'i')
            path = optarg;
        else if (!input_take_option(&input, option))
            json = true;
    }
    path = input_path(&info_command, path, argv + optind);
    RT_SCOPED(input_close)
    struct ringtail_recording *recording = input_open(path, &input);
    if (!recording)
        return STATUS_FAILURE;
    uint64_t processes = 0;
    uint64_t threads = 0;
    require_memory(count_threads(&recording->profile, &processes, &threads));
    if (json)
        print_json(&recording->profile, processes, threads);
    else
        print_text(&recording->profile, path, processes, threads);
    return output_close(stdout, NULL);
}

const struct command info_command = {
    .name = "info",
    .summary = "say what a recording holds, and what it could not see",
    .run = run_info,
    .help =
        "Usage: ringtail info [--json] [FILE]\n"
        "\n"
        "Describes a recording (default ringtail.rt): its target, events and modules, and every\n"
        "lost record, truncated stack and fallback.\n"
        "\n"
        "Options:\n"
        "  -i, --input FILE       another way to give FILE\n"
        "      --json             one JSON object, whose fields scripts can rely on\n" INPUT_HELP
        "\n"
        "Examples:\n"
        "  ringtail info\n"
        "  ringtail info --json build.rt | jq '.complete / .samples'\n",
};
