/*
 * Stacks as most formats have them: a list of frames, in which inlined functions have their own,
 * and a list of calls, each a frame and the call before it. Both hold only what has been asked for.
 */
#pragma once

#include "export/tables.h"
#include "profile/profile.h"

struct rt_call_frame {
    /* Where its text starts in `labels`, + 1, for a frame that is no code. Otherwise 0. */
    size_t label;
    /* For code. Unless `by_location`, the first that was met in its function. */
    uint32_t location;
    uint32_t tag;
};

struct rt_call {
    uint32_t caller;
    uint32_t frame;
};

/* A stack is its last call's index + 1, and 0 is the empty one. */
struct rt_calls {
    /* Set these two. Without `by_location`, functions of one name and module are one frame. */
    const struct rt_profile *profile;
    bool by_location;
    RT_VECTOR(struct rt_call_frame) frames;
    RT_VECTOR(struct rt_call) calls;
    rt_bytes labels;
    struct rt_numbering frame_numbers;
    struct rt_numbering call_numbers;
    /* From a node and the stack that it was put on, to the stack that this gave. */
    struct rt_map placed;
    RT_VECTOR(uint32_t) scratch;
};

/* Puts a sample's frames on `*stack`, after "[truncated]" if it is. The result is never empty. */
int rt_calls_add_sample(struct rt_calls *calls, const struct rt_sample_row *sample,
                        uint32_t *stack);
int rt_calls_add_label(struct rt_calls *calls, const char *text, uint32_t *stack);
/* Swaps the last frame of `*stack` for a twin that has a tag. */
int rt_calls_tag(struct rt_calls *calls, uint32_t tag, uint32_t *stack);

/* Leaves the stack's frames in `scratch`, from the leaf to the root. */
int rt_calls_unfold(struct rt_calls *calls, uint32_t stack);

const char *rt_calls_name(const struct rt_calls *calls, const struct rt_call_frame *frame);
/* NULL for a label. */
const struct rt_module_row *rt_calls_module(const struct rt_calls *calls,
                                            const struct rt_call_frame *frame);
/* Numbers frames by their name and module. True for a new one. */
bool rt_calls_number_function(const struct rt_calls *calls, const struct rt_call_frame *frame,
                              struct rt_numbering *numbering, uint32_t *number);

/* It also serves as a scope guard. */
void rt_calls_free(struct rt_calls *calls);
