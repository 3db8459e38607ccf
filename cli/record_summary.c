#include "record_summary.h"

#include <sys/wait.h>

#include "profile/recording.h"
#include "quality.h"

/* Starting a program takes a moment, which says nothing of it. */
#define SHORTEST_IDLE_RUN (100 * RT_MILLISECOND)

static void print_ending(const struct rt_profile *profile)
{
    const int status = (int)profile->latest.command_status - 1;
    if (status <= 0)
        return;
    print_label(stderr, "command");
    if (WIFSIGNALED(status))
        fprintf(stderr, "ended by signal %d (%s)\n", WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        fprintf(stderr, "exited with status %d\n", WEXITSTATUS(status));
}

static void print_shell_word(const char *path)
{
    const char *quote = strpbrk(path, " \t\"'$&()*;<>?[\\]`{|}~#!") ? "'" : "";
    RT_SCOPED_FREE char *copy = strdup(path);
    fprintf(stderr, " %s%s", quote, path[0] == '-' ? "./" : "");
    for (char *rest = copy; rest;) {
        print_name(stderr, strsep(&rest, "'"));
        fputs(rest ? "'\\''" : quote, stderr);
    }
}

static void print_idleness(const struct run *run, const struct rt_profile *profile)
{
    bool has_clock = false;
    rt_vector_each(event, &profile->events)
        has_clock |= event->unit == RT_UNIT_NANOSECONDS && (event->frequency || event->period);
    const struct rt_totals_row *totals = &profile->latest;
    const uint64_t watched = rt_subtract_or_zero(totals->duration_ns, run->collection->delay_ns);
    if (has_clock && !rt_profile_has_waits(profile) && watched >= SHORTEST_IDLE_RUN &&
        totals->cpu_ns < watched / 2)
        fprintf(stderr,
                "The target was mostly idle, with %s of CPU time in %s. To see where it waits, "
                "record with --off-cpu.\n",
                as_duration(totals->cpu_ns).text, as_duration(watched).text);
}

void print_next_step(const struct run *run, struct rt_worker *worker)
{
    const struct rt_profile *profile = rt_worker_outcome(worker);
    const char *path = worker->files.output.path;
    const struct style style = style_of(stderr);
    if (run->resume_at) {
        fputs("No samples: the recording ended before its delay (-D) did.\n", stderr);
        return;
    }
    print_idleness(run, profile);
    if (profile->sample_count == 0 && !profile->latest.lost) {
        fputs(
            profile->latest.cpu_ns
                ? "No samples: the target ran too briefly where it can be seen. Give it more work, "
                  "or raise -F.\n"
                : "No samples: the target was idle, or the event did not fire.\n",
            stderr);
        return;
    }
    fprintf(stderr, "Next: %sringtail report", style.bold);
    if (!rt_equal(path, RT_DEFAULT_RECORDING))
        print_shell_word(path);
    fprintf(stderr, "%s\n", style.plain);
}

static void print_files(const struct rt_files *files)
{
    print_label(stderr, files->count > 1 ? "files" : "file");
    if (files->count > 1)
        fprintf(stderr, "%s, up to ", grouped(files->count).text);
    print_name(stderr, files->output.path);
    fprintf(stderr, ", %s%s\n", as_size(files->bytes).text, files->count > 1 ? " in all" : "");
}

void print_record_summary(struct rt_worker *worker)
{
    const struct rt_profile *profile = rt_worker_outcome(worker);
    /* The thread that keeps and pushes files may have something to say meanwhile. */
    flockfile(stderr);
    fputs("ringtail: ", stderr);
    if (profile->events.count == 1)
        print_event(stderr, profile, 0);
    else
        fprintf(stderr, "%s sample%s%s", grouped(profile->sample_count).text,
                plural(profile->sample_count), rt_profile_has_waits(profile) ? " and waits" : "");
    fprintf(stderr, " in %s\n", as_duration(profile->latest.duration_ns).text);
    for (uint32_t i = 0; profile->events.count > 1 && i < profile->events.count; i++) {
        print_label(stderr, i ? "" : "events");
        print_event(stderr, profile, i);
        putc('\n', stderr);
    }
    print_ending(profile);
    print_quality(stderr, profile);
    print_files(&worker->files);
    funlockfile(stderr);
}
