#include "recorder/overall.h"

#include "base/error.h"
#include "base/macros.h"

/* Notes can name files, of which there is no end in a day. Each interval keeps all of its own. */
#define NOTE_LIMIT 32

static int add_events(struct rt_profile *overall, const struct rt_profile *interval)
{
    while (overall->events.count < interval->events.count) {
        struct rt_event_row row = interval->events.items[overall->events.count];
        RT_TRY(rt_profile_intern(overall, rt_profile_text(interval, row.name), &row.name));
        RT_TRY(rt_vector_push(&overall->events, row));
    }
    RT_TRY(rt_profile_derive(overall));
    for (size_t i = 0; i < interval->events.count; i++) {
        struct rt_event_tally *sum = &overall->tallies.items[i];
        sum->samples += interval->tallies.items[i].samples;
        sum->weight += interval->tallies.items[i].weight;
        sum->lost += interval->tallies.items[i].lost;
        sum->count += interval->tallies.items[i].count;
    }
    return 0;
}

static int add_notes(struct rt_profile *overall, const struct rt_profile *interval)
{
    rt_vector_each(note, &interval->notes) {
        if (overall->notes.count >= NOTE_LIMIT)
            return rt_profile_note(overall, RT_NOTE_WARNING, "more-notes",
                                   "The files have more warnings than these.");
        RT_TRY(rt_profile_note(overall, note->kind, rt_profile_text(interval, note->name), "%s",
                               rt_profile_text(interval, note->text)));
    }
    return 0;
}

int rt_overall_add(struct rt_profile *overall, const struct rt_profile *interval)
{
    overall->sample_count += interval->sample_count;
    overall->guessed_samples += interval->guessed_samples;
    overall->guessed_frames += interval->guessed_frames;
    for (size_t i = 0; i < RT_COUNT(overall->ends); i++)
        overall->ends[i] += interval->ends[i];
    rt_totals_sum(&overall->latest, &interval->latest);
    overall->latest.finished = interval->latest.finished;
    overall->latest.command_status = interval->latest.command_status;
    RT_TRY(add_events(overall, interval));
    return add_notes(overall, interval);
}
