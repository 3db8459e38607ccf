/* ringtail stat */
#include <inttypes.h>
#include <limits.h>
#include <sys/resource.h>

#include "base/system.h"
#include "destination.h"
#include "run.h"
#include "session/session.h"
#include "stat_output.h"

/* A target that starts a thread only now and then is unlikely to do so during each of these. */
#define ATTACH_ATTEMPTS 4

enum {
    OPTION_JSON = OPTION_FIRST_OWN,
    OPTION_STOP_TO_ATTACH,
};

static const struct option options[] = {
    TARGET_OPTIONS,
    {"output", required_argument, NULL, 'o'},
    {"json", no_argument, NULL, OPTION_JSON},
    {"interval-print", required_argument, NULL, 'I'},
    {"repeat", required_argument, NULL, 'r'},
    {"stop-to-attach", no_argument, NULL, OPTION_STOP_TO_ATTACH},
    {0},
};

struct counting {
    struct collection collection;
    struct destination destination;
    bool json;
    uint64_t interval_ns;
    uint64_t repeats;
    struct counters counters;
    /* Of the run in hand. Times are on CLOCK_MONOTONIC. */
    struct run run;
    struct ringtail_session *session;
    uint64_t started;
    uint64_t interval_started;
    bool failed;
};

static void parse(int argc, char **argv, struct counting *counting)
{
    const struct command *command = &stat_command;
    struct collection *collection = &counting->collection;
    for (int option;
         (option = next_option(command, argc, argv, "+o:I:r:" TARGET_LETTERS, options)) != -1;) {
        if (option == 'o')
            counting->destination.path = optarg;
        else if (option == OPTION_JSON)
            counting->json = true;
        else if (option == 'I')
            counting->interval_ns = parse_count(command, "-I", optarg, 1, INT_MAX) * RT_MILLISECOND;
        else if (option == 'r')
            counting->repeats = parse_count(command, "-r", optarg, 1, INT_MAX);
        else if (option == OPTION_STOP_TO_ATTACH)
            collection->session.flags |= RINGTAIL_SESSION_STOP_TO_ATTACH;
        else
            collection_take_option(collection, command, option);
    }
    collection_finish(collection, command, argv + optind);
    if (counting->repeats > 1 && counting->interval_ns)
        exit_usage(command, "give -I or -r, not both");
    if (counting->repeats > 1 && !collection->session.command && !collection->duration_ns)
        exit_usage(command, "-r needs a command or -d, to say how long a run is");
    if (counting->json && !counting->destination.path)
        counting->destination.path = "-";
    collection->session.no_fallbacks = RINGTAIL_FALLBACK_CPU_CLOCK;
    /* Nothing is sampled, so the smallest rings do. */
    collection->session.ring_bytes = rt_system_page_size();
}

static uint64_t now(void)
{
    return rt_system_now(CLOCK_MONOTONIC);
}

/*
 * A thread that is born during an attach may inherit the counters and be attached as well. Samples
 * can be told from their copies, but counts cannot.
 */
static int open_session(struct counting *counting, struct ringtail_error *error)
{
    const struct ringtail_session_options *target = &counting->collection.session;
    for (int attempt = 1;; attempt++) {
        struct ringtail_session *session;
        RT_TRY(ringtail_session_open(counting->counters.config, target, &session, error));
        counting->session = session;
        if (!(target->pid_count || target->tid_count) ||
            (!session->may_duplicate && !session->unsettled_attaches))
            return 0;
        if (attempt == ATTACH_ATTEMPTS || session->unsettled_attaches)
            break;
        ringtail_session_close(RT_TAKE(counting->session));
    }
    counters_note(&counting->counters, "inexact-attach",
                  "The target started threads during the attach, so some may be counted twice%s.%s",
                  counting->session->unsettled_attaches ? " or not at all" : "",
                  target->flags & RINGTAIL_SESSION_STOP_TO_ATTACH
                      ? ""
                      : " --stop-to-attach avoids that, by pausing it for a moment.");
    return 0;
}

static int print_interval(struct counting *counting, uint64_t time, struct ringtail_error *error)
{
    FILE *file = counting->destination.file;
    const struct interval interval = {time - counting->started, time - counting->interval_started,
                                      counting->interval_started == counting->started};
    counting->interval_started = time;
    (counting->json ? stat_json_interval : stat_print_interval)(file, &counting->counters,
                                                                interval);
    if (fflush(file) == 0 && !ferror(file))
        return 0;
    const int code = rt_errno();
    /* As in any pipeline, the command ends when its reader has had enough. */
    counting->run.timed_out |= code == -EPIPE;
    return rt_fail(error, code, "cannot write %s: %s", destination_name(&counting->destination),
                   rt_strerror(code));
}

/* Intervals end at whole multiples of their length, so that delays do not add up. */
static uint64_t interval_end(const struct counting *counting)
{
    const uint64_t done = (counting->interval_started - counting->started) / counting->interval_ns;
    return counting->started + (done + 1) * counting->interval_ns;
}

static int wait_and_print(struct counting *counting, int timeout_ms, struct ringtail_error *error)
{
    if (counting->interval_ns) {
        const uint64_t time = now();
        if (time >= interval_end(counting)) {
            RT_TRY(counters_read(&counting->counters, counting->session, error));
            RT_TRY(print_interval(counting, time, error));
        }
        const uint64_t left_ms =
            (rt_subtract_or_zero(interval_end(counting), now()) + RT_MILLISECOND - 1) /
            RT_MILLISECOND;
        timeout_ms = (int)RT_MIN(left_ms, (uint64_t)(timeout_ms < 0 ? INT_MAX : timeout_ms));
    }
    return ringtail_session_poll(counting->session, timeout_ms, NULL, NULL, error);
}

static int count_until_done(struct counting *counting, uint64_t *elapsed_ns,
                            struct ringtail_error *error)
{
    for (int timeout_ms;
         !ringtail_session_finished(counting->session) && run_goes_on(&counting->run, &timeout_ms);)
        RT_TRY(wait_and_print(counting, timeout_ms, error));
    const int result = ringtail_session_stop(counting->session);
    if (result < 0)
        return rt_fail(error, result, "cannot stop the events: %s", rt_strerror(result));
    const uint64_t time = RT_MAX(now(), counting->started);
    *elapsed_ns = time - counting->started;
    if (!*elapsed_ns)
        counters_note(&counting->counters, "never-started", "The run ended within the delay.");
    RT_TRY(counters_read(&counting->counters, counting->session, error));
    return counting->interval_ns ? print_interval(counting, time, error) : 0;
}

static uint64_t ns_between(struct timeval from, struct timeval to)
{
    return (uint64_t)((to.tv_sec - from.tv_sec) * 1000000 + to.tv_usec - from.tv_usec) * 1000;
}

static void add_run(struct counting *counting, uint64_t elapsed_ns, const struct rusage *before)
{
    struct counters *counters = &counting->counters;
    /* A run that was cut short would spoil the mean of the whole ones. */
    if (counting->run.signal && counters->elapsed_ns.count)
        return;
    counters_end_run(counters);
    series_add(&counters->elapsed_ns, elapsed_ns);
    const struct ringtail_session_options *target = &counting->collection.session;
    const bool is_target = target->command && !target->pid_count && !target->tid_count &&
                           !target->cgroup && !(target->flags & RINGTAIL_SESSION_MACHINE);
    struct rusage after;
    /* Any process faults, so no new fault means that the command has not been waited for. */
    if (!is_target || getrusage(RUSAGE_CHILDREN, &after) < 0 ||
        after.ru_minflt == before->ru_minflt)
        return;
    series_add(&counters->user_ns, ns_between(before->ru_utime, after.ru_utime));
    series_add(&counters->system_ns, ns_between(before->ru_stime, after.ru_stime));
}

/* Gives the exit status. */
static int run_once(struct counting *counting)
{
    struct ringtail_error error = {.size = sizeof error};
    struct run *run = &counting->run;
    counting->failed = true;
    run_prepare(run, &counting->collection);
    if (open_session(counting, &error) < 0) {
        collection_say_error(&counting->collection, &error);
        return collection_failure_status(&counting->collection);
    }
    if (!destination_open(&counting->destination))
        return collection_failure_status(&counting->collection);
    struct rusage before = {0};
    getrusage(RUSAGE_CHILDREN, &before);
    counting->started = counting->interval_started = now() + counting->collection.delay_ns;
    if (!run_begin(run, counting->session))
        return run_start_failure_status(run);
    if (ringtail_session_start(counting->session, &error) < 0) {
        say_error(&error);
        return run_start_failure_status(run);
    }
    uint64_t elapsed_ns = 0;
    counting->failed = count_until_done(counting, &elapsed_ns, &error) < 0;
    if (counting->failed)
        say_error(&error);
    const int status = run_end(run, counting->failed);
    if (!counting->failed)
        add_run(counting, elapsed_ns, &before);
    return status;
}

/* Gives the first exit status that is not 0. */
static int run_repeatedly(struct counting *counting)
{
    struct rlimit descriptors;
    const bool has_limit = getrlimit(RLIMIT_NOFILE, &descriptors) == 0;
    int first_status = 0;
    uint64_t unhappy = 0;
    for (uint64_t i = 0; i < counting->repeats && !counting->failed && !counting->run.signal; i++) {
        const int status = run_once(counting);
        first_status = first_status && !counting->failed ? first_status : status;
        unhappy += status && !counting->failed && !counting->run.signal;
        ringtail_session_close(RT_TAKE(counting->session));
        /* A session may have raised it, and the next command must get the user's. */
        if (has_limit)
            setrlimit(RLIMIT_NOFILE, &descriptors);
    }
    if (unhappy && counting->repeats > 1)
        counters_note(&counting->counters, "failed-runs",
                      "The command failed in %" PRIu64 " of the runs.", unhappy);
    return first_status;
}

static void note_fallbacks(struct counters *counters)
{
    for (uint32_t bit = 1; ringtail_fallback_name(bit); bit <<= 1)
        if (counters->fallbacks & bit)
            counters_note(counters, ringtail_fallback_name(bit), "%s",
                          bit != RINGTAIL_FALLBACK_USER_ONLY
                              ? ringtail_fallback_describe(bit)
                              : "This user may not see the kernel, so only clocks include it. To "
                                "count it, run as root or set kernel.perf_event_paranoid to 1.");
    rt_vector_each(counter, &counters->all) {
        const struct reading mean = counter_mean(counter);
        if (mean.running_ns < mean.enabled_ns)
            counters_note(counters, "multiplexed",
                          "Events took turns on the PMU, so counts are scaled up from the share "
                          "of the time that each had. Count fewer at once for exact ones.");
    }
}

static void counting_free(struct counting *counting)
{
    run_release(&counting->run);
    counters_free(&counting->counters);
    destination_free(&counting->destination);
    collection_free(&counting->collection);
}

static int run_stat(int argc, char **argv)
{
    RT_SCOPED(counting_free) struct counting counting = {.repeats = 1};
    parse(argc, argv, &counting);
    const int failure = collection_failure_status(&counting.collection);
    struct ringtail_error error = {.size = sizeof error};
    if (counters_plan(&counting.counters, &counting.collection, &error) < 0) {
        collection_say_error(&counting.collection, &error);
        return failure;
    }
    if (!destination_prepare(&counting.destination))
        return failure;
    const int status = run_repeatedly(&counting);
    if (counting.counters.elapsed_ns.count == 0)
        return status;
    note_fallbacks(&counting.counters);
    if (counting.json)
        stat_json_total(counting.destination.file, &counting.counters, counting.interval_ns);
    else
        stat_print_total(counting.destination.file, &counting.counters, &counting.collection);
    return destination_close(&counting.destination) ? status : failure;
}

const struct command stat_command = {
    .name = "stat",
    .summary = "count events",
    .run = run_stat,
    .help =
        "Usage: ringtail stat [OPTIONS] -- COMMAND [ARGUMENTS]\n"
        "       ringtail stat [OPTIONS] TARGET\n"
        "\n"
        "Counts events in a command with its threads and children. A count that had to share the\n"
        "PMU is scaled up, and shown with the share of the time that it ran.\n"
        "\n"
        "Options:\n"
        "  -e, --event EVENT       what to count; may be repeated, and {A,B} is a group (default:\n"
        "                          time, switches, migrations, faults, cycles, instructions and\n"
        "                          branches)\n"
        "      --filter EXPR       a kernel filter for the tracepoint or probe before it\n"
        "  -o, --output OUT        where to write (default: standard error; - is standard output)\n"
        "      --json              JSON, by default to standard output; use -o if the COMMAND\n"
        "                          prints too\n"
        "  -I, --interval-print MS also show the counts of each interval\n"
        "  -r, --repeat COUNT      run that many times, and show the mean and its spread\n"
        "      --stop-to-attach    pause the processes of -p or -t while attaching, for exact\n"
        "                          counts even if they keep starting threads\n"
        "\n" TARGET_HELP "\n"
        "The exit status is the command's own, 127 if it is not found, 126 if it cannot be run,\n"
        "and 125 if ringtail fails.\n"
        "\n"
        "Examples:\n"
        "  ringtail stat -- ./program input.txt\n"
        "  ringtail stat -r 10 -e '{cycles,instructions}' -- ./program\n"
        "  ringtail stat -I 1000 -p 1234\n"
        "  sudo ringtail stat --json -e 'syscalls:sys_enter_*read*' -- ./program | jq .events\n",
};
