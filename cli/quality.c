#include "quality.h"

#include "cli.h"
#include "export/escape.h"

#define LABEL_WIDTH 14
#define INDENT (2 + LABEL_WIDTH)

void print_label(FILE *file, const char *label)
{
    const struct style style = style_of(file);
    fprintf(file, "  %s%-*s%s", style.dim, LABEL_WIDTH, label, style.plain);
}

void print_name(FILE *file, const char *name)
{
    rt_escape_write(file, name, RT_ESCAPE_TERMINAL, SIZE_MAX);
}

struct figure as_weight(const struct rt_profile *profile, uint32_t event, uint64_t weight)
{
    return profile->events.items[event].unit == RT_UNIT_NANOSECONDS ? as_duration(weight)
                                                                    : grouped(weight);
}

void print_event(FILE *file, const struct rt_profile *profile, uint32_t event)
{
    const struct rt_event_row *row = &profile->events.items[event];
    const struct rt_event_tally *tally = &profile->tallies.items[event];
    if (row->role != RT_EVENT_SAMPLED) {
        fprintf(file, "%s ", as_duration(tally->weight).text);
        print_name(file, rt_profile_text(profile, row->name));
        return;
    }
    if (rt_equal(rt_profile_text(profile, row->name), "samples")) {
        fprintf(file, "%s sample%s", grouped(tally->samples).text, plural(tally->samples));
        return;
    }
    if (row->frequency || row->period)
        fprintf(file, "%s sample%s of ", grouped(tally->samples).text, plural(tally->samples));
    else
        fprintf(file, "%s counted of ", as_weight(profile, event, tally->count).text);
    print_name(file, rt_profile_text(profile, row->name));
    if (row->frequency)
        fprintf(file, " at %s Hz", grouped(row->frequency).text);
    else if (row->period > 1)
        fprintf(file, ", one every %s", as_weight(profile, event, row->period).text);
}

static void print_stacks(FILE *file, const struct rt_profile *profile)
{
    const uint64_t wanted = profile->sample_count - profile->ends[RINGTAIL_STACK_NOT_REQUESTED];
    const uint64_t whole = profile->ends[RINGTAIL_STACK_WHOLE];
    print_label(file, "whole stacks");
    if (wanted == 0) {
        fputs(profile->sample_count && !rt_profile_has_waits(profile) ? "no stacks were asked for\n"
                                                                      : "none\n",
              file);
        return;
    }
    fprintf(file, "%s (%s of %s)\n", as_share(whole, wanted).text, grouped(whole).text,
            grouped(wanted).text);
    const char *label = "truncated";
    for (unsigned end = 0; end <= RT_STACK_END_COUNT; end++) {
        if (!rt_stack_is_truncated(end) || !profile->ends[end])
            continue;
        print_label(file, label);
        fprintf(file, "%s: %s\n", grouped(profile->ends[end]).text, rt_stack_end_explain(end));
        label = "";
    }
    if (!profile->guessed_frames)
        return;
    print_label(file, "guessed");
    fprintf(file, "%s frame%s in %s stack%s, found without an unwind table\n",
            grouped(profile->guessed_frames).text, plural(profile->guessed_frames),
            grouped(profile->guessed_samples).text, plural(profile->guessed_samples));
}

static void print_part(FILE *file, uint64_t count, const char *what)
{
    if (count)
        fprintf(file, "%*s%s %s\n", INDENT, "", grouped(count).text, what);
}

static void print_losses(FILE *file, const struct rt_profile *profile)
{
    const struct rt_totals_row *totals = &profile->latest;
    const struct style style = style_of(file);
    print_label(file, "lost records");
    if (totals->lost)
        fprintf(file, "%s%s%s; larger rings (-m) or a lower rate would help\n", style.warning,
                grouped(totals->lost).text, style.plain);
    else
        fputs("0\n", file);
    print_part(file, totals->lost_side_band,
               rt_profile_has_waits(profile)
                   ? "of them told of switches, mappings, names, forks or exits"
                   : "of them told of mappings, names, forks or exits");
    print_part(file, totals->dropped, "of them were dropped because the recorder fell behind");
    print_part(file, totals->undecodable, "more could not be decoded");
    print_part(file, totals->late, "arrived out of order, and were kept");
}

/* On a terminal, long sentences are broken between words, under their first. */
static void print_wrapped(FILE *file, const char *text)
{
    const unsigned columns = style_of(file).columns;
    const size_t width = columns > INDENT + 20 ? columns - INDENT - 1 : SIZE_MAX;
    char line[512];
    while (strlen(text) > width) {
        const char *space = memrchr(text, ' ', RT_MIN(width + 1, sizeof line));
        if (!space)
            break;
        snprintf(line, sizeof line, "%.*s", (int)(space - text), text);
        print_name(file, line);
        fprintf(file, "\n%*s", INDENT, "");
        text = space + 1;
    }
    print_name(file, text);
    putc('\n', file);
}

/* Gives how many there were. A kind that is newer than we are counts as a warning. */
static size_t print_notes(FILE *file, const struct rt_profile *profile, bool fallbacks)
{
    size_t count = 0;
    rt_vector_each(note, &profile->notes) {
        if ((note->kind == RT_NOTE_FALLBACK) != fallbacks)
            continue;
        char text[8192];
        snprintf(text, sizeof text, "%s%s%s", fallbacks ? rt_profile_text(profile, note->name) : "",
                 fallbacks ? ": " : "", rt_profile_text(profile, note->text));
        print_label(file, !fallbacks ? "warning" : count ? "" : "fallbacks");
        print_wrapped(file, text);
        count++;
    }
    return count;
}

void print_quality(FILE *file, const struct rt_profile *profile)
{
    const struct rt_totals_row *totals = &profile->latest;
    print_stacks(file, profile);
    print_losses(file, profile);
    if (totals->cpu_ns) {
        print_label(file, "not sampled");
        fprintf(file, "%s of %s of CPU time (%s)\n", as_duration(totals->unsampled_cpu_ns).text,
                as_duration(totals->cpu_ns).text,
                as_share(totals->unsampled_cpu_ns, totals->cpu_ns).text);
    }
    if (totals->unknown_wait_ns) {
        print_label(file, "unknown wait");
        fprintf(file, "%s, of threads that had not yet run or whose stack was not caught\n",
                as_duration(totals->unknown_wait_ns).text);
    }
    if (print_notes(file, profile, true) == 0) {
        print_label(file, "fallbacks");
        fputs("none\n", file);
    }
    print_notes(file, profile, false);
}

void say_losses(const struct rt_profile *profile)
{
    const uint64_t lost = profile->latest.lost;
    if (lost)
        say("warning: %s record%s lost while recording", grouped(lost).text,
            lost == 1 ? " was" : "s were");
    rt_vector_each(note, &profile->notes)
        if (note->kind != RT_NOTE_FALLBACK)
            say("warning: %s", rt_profile_text(profile, note->text));
}
