#include "export/calls.h"

#include "base/error.h"
#include "base/macros.h"
#include "export/facts.h"

const char *rt_calls_name(const struct rt_calls *calls, const struct rt_call_frame *frame)
{
    const struct rt_profile *profile = calls->profile;
    return frame->label
               ? (const char *)calls->labels.items + frame->label - 1
               : rt_profile_label(profile, profile->locations.items[frame->location].function);
}

const struct rt_module_row *rt_calls_module(const struct rt_calls *calls,
                                            const struct rt_call_frame *frame)
{
    return frame->label ? NULL : rt_location_module(calls->profile, frame->location);
}

static uint64_t kind_of(const struct rt_calls *calls, const struct rt_call_frame *frame)
{
    const struct rt_module_row *module = rt_calls_module(calls, frame);
    return module ? (uint64_t)module->path + 1 : 0;
}

bool rt_calls_number_function(const struct rt_calls *calls, const struct rt_call_frame *frame,
                              struct rt_numbering *numbering, uint32_t *number)
{
    return rt_numbering_add_text(numbering, rt_calls_name(calls, frame), kind_of(calls, frame),
                                 number);
}

static int add_call(struct rt_calls *calls, struct rt_call_frame frame, uint32_t *stack)
{
    struct rt_call call = {.caller = *stack};
    const uint64_t kind = (uint64_t)frame.tag << 40 | kind_of(calls, &frame);
    if (calls->by_location && !frame.label
            ? rt_numbering_add(&calls->frame_numbers, frame.location, frame.tag, &call.frame)
            : rt_numbering_add_text(&calls->frame_numbers, rt_calls_name(calls, &frame), kind,
                                    &call.frame))
        RT_TRY(rt_vector_push(&calls->frames, frame));
    if (rt_numbering_add(&calls->call_numbers, call.caller, call.frame, stack))
        RT_TRY(rt_vector_push(&calls->calls, call));
    ++*stack;
    return calls->frame_numbers.failed || calls->call_numbers.failed ? -ENOMEM : 0;
}

int rt_calls_add_label(struct rt_calls *calls, const char *text, uint32_t *stack)
{
    const size_t start = calls->labels.count;
    const size_t frames = calls->frames.count;
    RT_TRY(rt_bytes_append(&calls->labels, text, strlen(text) + 1));
    RT_TRY(add_call(calls, (struct rt_call_frame){.label = start + 1}, stack));
    if (calls->frames.count == frames)
        calls->labels.count = start;
    return 0;
}

int rt_calls_add_sample(struct rt_calls *calls, const struct rt_sample_row *sample, uint32_t *stack)
{
    const struct rt_profile *profile = calls->profile;
    if (rt_stack_is_truncated(sample->end))
        RT_TRY(rt_calls_add_label(calls, RT_TRUNCATED_NAME, stack));
    if (!*stack && !sample->node)
        return rt_calls_add_label(calls, RT_NO_FRAMES_NAME, stack);

    const uint32_t base = *stack;
    uint32_t node = sample->node;
    calls->scratch.count = 0;
    for (; node && !rt_map_get(&calls->placed, node, base);
         node = profile->nodes.items[node].parent)
        RT_TRY(rt_vector_push(&calls->scratch, node));
    if (node)
        *stack = (uint32_t)rt_map_get(&calls->placed, node, base);
    while (calls->scratch.count) {
        node = calls->scratch.items[--calls->scratch.count];
        const uint32_t innermost = rt_profile_innermost(profile, node);
        for (uint32_t at = rt_profile_outermost(profile, innermost); at <= innermost; at++)
            RT_TRY(add_call(calls, (struct rt_call_frame){.location = at}, stack));
        RT_TRY(rt_map_put(&calls->placed, node, base, *stack));
    }
    return 0;
}

int rt_calls_tag(struct rt_calls *calls, uint32_t tag, uint32_t *stack)
{
    const struct rt_call last = calls->calls.items[*stack - 1];
    struct rt_call_frame twin = calls->frames.items[last.frame];
    twin.tag = tag;
    *stack = last.caller;
    return add_call(calls, twin, stack);
}

int rt_calls_unfold(struct rt_calls *calls, uint32_t stack)
{
    calls->scratch.count = 0;
    for (; stack; stack = calls->calls.items[stack - 1].caller)
        RT_TRY(rt_vector_push(&calls->scratch, calls->calls.items[stack - 1].frame));
    return 0;
}

void rt_calls_free(struct rt_calls *calls)
{
    rt_vector_free(&calls->frames);
    rt_vector_free(&calls->calls);
    rt_vector_free(&calls->labels);
    rt_numbering_free(&calls->frame_numbers);
    rt_numbering_free(&calls->call_numbers);
    rt_map_free(&calls->placed);
    rt_vector_free(&calls->scratch);
}
