#include "export/perfview.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/macros.h"
#include "export/calls.h"
#include "export/caveats.h"
#include "export/escape.h"
#include "export/facts.h"
#include "export/figure.h"
#include "export/timeline.h"

/* These are PerfView's own words, which its filters and its users look for. */
#define PROCESS_FRAME "Process %.200s (%d)"
#define THREAD_FRAME "Thread (%d) (%.200s)"

static const char *state_frame(enum rt_event_role role)
{
    return role == RT_EVENT_BLOCKED     ? "BLOCKED_TIME"
           : role == RT_EVENT_PREEMPTED ? "READIED_TIME (waiting for cpu)"
                                        : "CPU_TIME";
}

static int add_owners(struct rt_calls *calls, const struct rt_timeline *timeline, uint32_t thread,
                      uint32_t *stack)
{
    const struct rt_profile *profile = calls->profile;
    const struct rt_thread_row *row = &profile->threads.items[thread];
    const uint32_t namesake = rt_timeline_namesake(timeline, profile, thread);
    char text[256];
    snprintf(text, sizeof text, PROCESS_FRAME, rt_profile_thread_name(profile, namesake), row->pid);
    RT_TRY(rt_calls_add_label(calls, text, stack));
    snprintf(text, sizeof text, THREAD_FRAME, row->tid, rt_profile_thread_name(profile, thread));
    return rt_calls_add_label(calls, text, stack);
}

static int find_stack(struct rt_calls *calls, const struct rt_export *export,
                      const struct rt_timeline *timeline, const struct rt_sample_row *sample,
                      uint32_t *stack)
{
    *stack = 0;
    if (rt_thread_is_known(export->profile, sample->thread))
        RT_TRY(add_owners(calls, timeline, sample->thread, stack));
    RT_TRY(rt_calls_add_sample(calls, sample, stack));
    if (export->selection.view == RT_VIEW_CPU)
        return 0;
    return rt_calls_add_label(calls, state_frame(rt_role_of(export->profile, sample)), stack);
}

static void put_text(FILE *file, const char *text)
{
    rt_escape_write(file, text, RT_ESCAPE_XML, SIZE_MAX);
}

static void put_calls(FILE *file, const struct rt_calls *calls)
{
    fprintf(file, "<Frames Count=\"%zu\">\n", calls->frames.count);
    for (size_t i = 0; i < calls->frames.count; i++) {
        const struct rt_call_frame *frame = &calls->frames.items[i];
        const struct rt_module_row *module = rt_calls_module(calls, frame);
        fprintf(file, "<Frame ID=\"%zu\">", i);
        if (module) {
            put_text(file, rt_profile_text(calls->profile, module->path));
            putc('!', file);
        }
        put_text(file, rt_calls_name(calls, frame));
        fputs("</Frame>\n", file);
    }
    fprintf(file, "</Frames>\n<Stacks Count=\"%zu\">\n", calls->calls.count);
    for (size_t i = 0; i < calls->calls.count; i++)
        fprintf(file, "<Stack ID=\"%zu\" CallerID=\"%" PRId64 "\" FrameID=\"%u\"/>\n", i,
                (int64_t)calls->calls.items[i].caller - 1, calls->calls.items[i].frame);
    fputs("</Stacks>\n", file);
}

static int put_notes(FILE *file, const struct rt_export *export)
{
    const struct rt_profile *profile = export->profile;
    RT_SCOPED(rt_strings_free) struct rt_strings caveats = {0};
    RT_TRY(rt_caveats_list(&caveats, profile));
    fputs("<StackWindowGuiState><Notes>", file);
    put_text(file, rt_title_of(profile));
    fputs("\nThe metric is ", file);
    put_text(file, rt_selection_name(profile, &export->selection));
    if (rt_selection_unit(profile, &export->selection) == RT_UNIT_NANOSECONDS)
        fputs(" in milliseconds", file);
    for (const char *text = NULL; (text = rt_strings_next(&caveats, text));) {
        putc('\n', file);
        put_text(file, text);
    }
    fputs("</Notes></StackWindowGuiState>\n", file);
    return 0;
}

int rt_export_perfview(const struct rt_export *export, FILE *file)
{
    const struct rt_profile *profile = export->profile;
    const bool is_time = rt_selection_unit(profile, &export->selection) == RT_UNIT_NANOSECONDS;
    RT_SCOPED(rt_timeline_free) struct rt_timeline timeline = {0};
    RT_SCOPED(rt_calls_free) struct rt_calls calls = {.profile = profile};
    RT_SCOPED_VECTOR RT_VECTOR(uint32_t) stacks = {0};
    RT_TRY(rt_timeline_build(&timeline, profile, &export->selection));
    rt_vector_each(moment, &timeline.moments) {
        uint32_t stack;
        RT_TRY(find_stack(&calls, export, &timeline, moment->sample, &stack));
        RT_TRY(rt_vector_push(&stacks, stack));
    }

    fputs("<?xml version=\"1.0\" encoding=\"utf-8\"?>\n<StackWindow>\n<StackSource>\n", file);
    put_calls(file, &calls);
    fprintf(file, "<Samples Count=\"%zu\">\n", stacks.count);
    for (size_t i = 0; i < stacks.count && !ferror(file); i++) {
        const struct rt_moment *moment = &timeline.moments.items[i];
        fprintf(file, "<Sample ID=\"%zu\" Time=\"%s\" StackID=\"%u\" Metric=\"", i,
                rt_figure_milliseconds(moment->time - timeline.start).text, stacks.items[i] - 1);
        if (is_time)
            fprintf(file, "%s\"/>\n", rt_figure_milliseconds(moment->weight).text);
        else
            fprintf(file, "%" PRIu64 "\"/>\n", moment->weight);
    }
    fputs("</Samples>\n</StackSource>\n", file);
    RT_TRY(put_notes(file, export));
    fputs("</StackWindow>\n", file);
    return 0;
}
