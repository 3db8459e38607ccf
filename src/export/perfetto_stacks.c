#include "export/perfetto_stacks.h"

#include "base/error.h"
#include "base/macros.h"
#include "export/facts.h"
#include "export/perfetto_fields.h"

#define BUILD_ID_LIMIT 64

/* The reader wants a build id as bytes. Gives how many. */
static size_t parse_build_id(const char *text, uint8_t bytes[BUILD_ID_LIMIT])
{
    const size_t count = RT_MIN(strspn(text, "0123456789abcdef") / 2, BUILD_ID_LIMIT);
    for (size_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)strtoul((char[]){text[2 * i], text[2 * i + 1], '\0'}, NULL, 16);
    return count;
}

/* An iid is a number + 1, since 0 means none. */
static uint32_t string_iid(struct rt_perfetto_stacks *stacks, struct rt_protobuf *out,
                           unsigned table, const char *text)
{
    uint32_t number;
    if (!rt_numbering_add_text(&stacks->strings, text, table, &number))
        return number + 1;
    uint8_t bytes[BUILD_ID_LIMIT];
    const size_t mark = rt_protobuf_open(out, table);
    rt_protobuf_number(out, ANY_IID, number + 1);
    if (table == INTERNED_BUILD_IDS)
        rt_protobuf_bytes(out, STRING_STR, bytes, parse_build_id(text, bytes));
    else
        rt_protobuf_string(out, STRING_STR, text);
    rt_protobuf_close(out, mark);
    return number + 1;
}

/* Older readers need a mapping for every frame, so labels, with a NULL module, share an empty one.
 */
static uint32_t mapping_iid(struct rt_perfetto_stacks *stacks, struct rt_protobuf *out,
                            const struct rt_module_row *module)
{
    const struct rt_profile *profile = stacks->calls.profile;
    uint32_t number;
    if (!rt_numbering_add(&stacks->mappings, (uintptr_t)module, 0, &number))
        return number + 1;
    const char *path = rt_profile_text(profile, module ? module->path : 0);
    /* The reader puts a slash before each part of a path. */
    const uint32_t part = string_iid(stacks, out, INTERNED_MAPPING_PATHS, path + (*path == '/'));
    const uint32_t build_id = string_iid(stacks, out, INTERNED_BUILD_IDS,
                                         rt_profile_text(profile, module ? module->build_id : 0));
    const size_t mark = rt_protobuf_open(out, INTERNED_MAPPINGS);
    rt_protobuf_number(out, ANY_IID, number + 1);
    rt_protobuf_number(out, MAPPING_BUILD_ID, build_id);
    rt_protobuf_number(out, MAPPING_PATH_STRING_IDS, part);
    rt_protobuf_close(out, mark);
    return number + 1;
}

static void put_frame(struct rt_perfetto_stacks *stacks, struct rt_protobuf *out, size_t index)
{
    const struct rt_profile *profile = stacks->calls.profile;
    const struct rt_call_frame *frame = &stacks->calls.frames.items[index];
    const struct rt_module_row *module = rt_calls_module(&stacks->calls, frame);
    const struct rt_location_row location =
        module ? profile->locations.items[frame->location] : (struct rt_location_row){0};
    const uint32_t name =
        string_iid(stacks, out, INTERNED_FUNCTION_NAMES, rt_calls_name(&stacks->calls, frame));
    const uint32_t mapping = mapping_iid(stacks, out, module);
    const uint32_t source = location.file ? string_iid(stacks, out, INTERNED_SOURCE_PATHS,
                                                       rt_profile_text(profile, location.file))
                                          : 0;
    const size_t mark = rt_protobuf_open(out, INTERNED_FRAMES);
    rt_protobuf_number(out, ANY_IID, index + 1);
    rt_protobuf_number(out, FRAME_FUNCTION_NAME_ID, name);
    rt_protobuf_number(out, FRAME_MAPPING_ID, mapping);
    rt_protobuf_number(out, FRAME_REL_PC,
                       module ? rt_location_address(profile, frame->location) : 0);
    if (source) {
        rt_protobuf_number(out, FRAME_SOURCE_PATH_IID, source);
        rt_protobuf_number(out, FRAME_LINE_NUMBER, location.line);
    }
    if (module && module->flags & RT_MODULE_IS_KERNEL)
        rt_protobuf_number(out, FRAME_KIND, KIND_KERNEL);
    rt_protobuf_close(out, mark);
}

int rt_perfetto_intern(struct rt_perfetto_stacks *stacks, const struct rt_sample_row *sample,
                       struct rt_protobuf *out, uint32_t *iid)
{
    struct rt_calls *calls = &stacks->calls;
    uint32_t stack = 0;
    RT_TRY(rt_calls_add_sample(calls, sample, &stack));
    const bool is_new = rt_numbering_add(&stacks->callstacks, stack, 0, iid);
    ++*iid;
    if (!is_new)
        return 0;
    RT_TRY(rt_calls_unfold(calls, stack));
    const size_t data = rt_protobuf_open(out, PACKET_INTERNED_DATA);
    while (stacks->frames_written < calls->frames.count)
        put_frame(stacks, out, stacks->frames_written++);
    const size_t callstack = rt_protobuf_open(out, INTERNED_CALLSTACKS);
    rt_protobuf_number(out, ANY_IID, *iid);
    /* The field is not declared as packed, and the reader takes it only as declared. */
    for (size_t after = calls->scratch.count; after; after--)
        rt_protobuf_number(out, CALLSTACK_FRAME_IDS, calls->scratch.items[after - 1] + 1);
    rt_protobuf_close(out, callstack);
    rt_protobuf_close(out, data);
    return stacks->callstacks.failed || stacks->mappings.failed || stacks->strings.failed ? -ENOMEM
                                                                                          : 0;
}

void rt_perfetto_stacks_free(struct rt_perfetto_stacks *stacks)
{
    rt_calls_free(&stacks->calls);
    rt_numbering_free(&stacks->callstacks);
    rt_numbering_free(&stacks->mappings);
    rt_numbering_free(&stacks->strings);
}
