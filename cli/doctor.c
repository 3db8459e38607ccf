/* ringtail doctor */
#include "base/vector.h"
#include "checks.h"
#include "cli.h"
#include "export/escape.h"
#include "export/json.h"
#include "text.h"

enum {
    OPTION_JSON = 256
};

static const struct option options[] = {
    {"json", no_argument, NULL, OPTION_JSON},
    {0},
};

static const char *const health_names[] = {
    [HEALTH_OK] = "ok",
    [HEALTH_LIMITED] = "limited",
    [HEALTH_UNAVAILABLE] = "unavailable",
};

/* One cause, such as a seccomp filter, can fail most checks. It is spelt out for the first. */
static const char *first_alike(const struct finding *findings, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (rt_equal(findings[i].detail, findings[index].detail) &&
            rt_equal(findings[i].remedy, findings[index].remedy))
            return checks[i].name;
    return NULL;
}

static void print_finding(const struct finding *findings, size_t index)
{
    const struct style style = style_of(stdout);
    const struct finding *finding = &findings[index];
    const char *alike = first_alike(findings, index);
    printf("%-14s %s%-12s%s ", checks[index].name, finding->health ? style.warning : "",
           health_names[finding->health], style.plain);
    if (alike) {
        printf("see '%s' above\n", alike);
        return;
    }
    rt_escape_write(stdout, finding->detail, RT_ESCAPE_TERMINAL, SIZE_MAX);
    if (finding->remedy[0]) {
        printf("\n%28s%s", "", style.bold);
        rt_escape_write(stdout, finding->remedy, RT_ESCAPE_TERMINAL, SIZE_MAX);
        fputs(style.plain, stdout);
    }
    putchar('\n');
}

static void print_json(const struct finding *findings)
{
    struct rt_json json = {.file = stdout, .pretty = true};
    rt_json_open(&json, NULL, '{');
    rt_json_open(&json, "checks", '[');
    for (size_t i = 0; checks[i].name; i++) {
        rt_json_open(&json, NULL, '{');
        rt_json_string(&json, "name", checks[i].name);
        rt_json_string(&json, "status", health_names[findings[i].health]);
        rt_json_string(&json, "detail", findings[i].detail);
        rt_json_string(&json, "remedy", findings[i].remedy[0] ? findings[i].remedy : NULL);
        rt_json_close(&json, '}');
    }
    rt_json_close(&json, ']');
    rt_json_close(&json, '}');
}

static int run_doctor(int argc, char **argv)
{
    bool json = false;
    while (next_option(&doctor_command, argc, argv, "", options) != -1)
        json = true;
    if (optind < argc)
        exit_usage(&doctor_command, "doctor takes no arguments, and got '%s'", argv[optind]);
    RT_SCOPED_VECTOR RT_VECTOR(struct finding) findings = {0};
    bool usable = false;
    for (size_t i = 0; checks[i].name; i++) {
        const struct finding finding = checks[i].run();
        usable |= i == 0 && finding.health == HEALTH_OK;
        if (rt_vector_push(&findings, finding) < 0) {
            say("out of memory");
            return STATUS_FAILURE;
        }
        if (!json)
            print_finding(findings.items, i);
    }
    if (json && findings.items)
        print_json(findings.items);
    return output_close(stdout, NULL) == 0 && usable ? 0 : STATUS_FAILURE;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "say what works on this machine, and how to get the rest",
    .run = run_doctor,
    .help = "Usage: ringtail doctor [--json]\n"
            "\n"
            "Checks what this user can do here: permissions, seccomp, hardware counters, limits,\n"
            "tracepoints, kernel names and probes. Under each shortcoming is its remedy. It tries\n"
            "things on its own process only, and changes no setting.\n"
            "\n"
            "Options:\n"
            "      --json  one JSON object, whose fields scripts can rely on\n"
            "\n"
            "The exit status is 0 if your own programs can be profiled, and 1 if not.\n"
            "\n"
            "Examples:\n"
            "  ringtail doctor\n"
            "  ringtail doctor --json | jq '.checks[] | select(.status != \"ok\")'\n",
};
