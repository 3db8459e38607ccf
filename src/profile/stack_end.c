/* The words for each way in which a stack can end. */
#include "base/macros.h"
#include "profile/profile.h"

static const struct {
    const char *name;
    const char *explanation;
} ends[RT_STACK_END_COUNT + 1] = {
    [RINGTAIL_STACK_WHOLE] = {"whole", "reached the root"},
    [RINGTAIL_STACK_NOT_REQUESTED] = {"not-requested", "no stack was asked for"},
    [RINGTAIL_STACK_COPY_LIMIT] = {"copy-limit", "deeper than the copy of the stack"},
    [RINGTAIL_STACK_UNREADABLE] = {"stack-unreadable",
                                   "the rest was on a page not in memory, or on another stack"},
    [RINGTAIL_STACK_NO_UNWIND_INFO] = {"no-unwind-info", "in code without an unwind table"},
    [RINGTAIL_STACK_BAD_UNWIND_INFO] = {"bad-unwind-info", "an unwind rule could not be followed"},
    [RINGTAIL_STACK_UNMAPPED] = {"unmapped-address", "an address was in no known mapping"},
    [RINGTAIL_STACK_NO_FILE] = {"unreadable-file", "in a file that could not be read"},
    [RINGTAIL_STACK_IN_EXEC] = {"in-exec", "during exec, between two programs"},
    [RINGTAIL_STACK_DEPTH_LIMIT] = {"depth-limit", "more frames than the limit"},
    [RINGTAIL_STACK_UNSUPPORTED] = {"unsupported-architecture",
                                    "in code of an architecture that cannot be unwound"},
    [RINGTAIL_STACK_CHAIN_ENDED] = {"frame-pointer-chain",
                                    "the frame pointers ended before the root"},
    [RINGTAIL_STACK_NO_REGISTER] = {"missing-register",
                                    "read from /proc, which lacks a register that it needs"},
    [RT_STACK_END_COUNT] = {"unknown", "for a reason that only a newer Ringtail knows"},
};

const char *ringtail_stack_end_name(enum ringtail_stack_end end)
{
    return ends[RT_MIN((unsigned)end, RT_STACK_END_COUNT)].name;
}

const char *rt_stack_end_explain(unsigned end)
{
    return ends[RT_MIN(end, RT_STACK_END_COUNT)].explanation;
}
