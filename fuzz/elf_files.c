/* An ELF file that a target maps: its symbols, stubs, DWARF and unwind tables. */
#include "fuzz.h"
#include "symbol/demangle.h"
#include "symbol/namer.h"
#include "unwind/rules.h"

#define ADDRESSES_IN_A_SEGMENT 24
#define SEGMENT_LIMIT 2

struct reader {
    struct rt_rules rules;
    struct rt_namer namer;
    struct rt_naming naming;
};

static void look_up(struct reader *reader, struct rt_code_address code)
{
    if (rt_namer_find(&reader->namer, code, &reader->naming) == 0) {
        fuzz_require(reader->naming.frames.count > 0);
        rt_vector_each(frame, &reader->naming.frames) {
            fuzz_touch(frame->symbol, frame->symbol_length);
            fuzz_touch_text(frame->name);
            fuzz_touch_text(frame->file);
            RT_SCOPED_FREE char *symbol =
                frame->symbol ? strndup(frame->symbol, frame->symbol_length) : NULL;
            free(symbol ? rt_demangle(symbol) : NULL);
        }
    }
    const struct rt_rule *rule = rt_rules_find(&reader->rules, code, code.address % 2);
    fuzz_require(rule && rule->count <= RT_REGISTER_LIMIT);
    rt_rules_call_before(&reader->rules, code);
}

static const struct rt_architecture *architecture_of(const struct rt_object *object)
{
    if (object->header.e_machine == EM_AARCH64)
        return &rt_aarch64;
    return &rt_x86_64;
}

static void read_file(struct rt_cursor input)
{
    RT_SCOPED_CLOSE int fd = fuzz_file(input.at, rt_cursor_left(&input));
    RT_SCOPED(rt_object_guard) struct rt_object *object = NULL;
    if (rt_object_from_file(fd, rt_cursor_left(&input), &object) < 0)
        return;
    struct rt_module module = {.path = "/input", .object = object};
    struct reader reader = {.rules.architecture = architecture_of(object)};
    size_t segments = 0;
    rt_vector_each(segment, &object->segments) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) || ++segments > SEGMENT_LIMIT)
            continue;
        rt_object_offset_to_address(object, segment->p_offset, segment->p_filesz);
        const uint64_t step = segment->p_filesz / ADDRESSES_IN_A_SEGMENT | 1;
        for (uint64_t i = 0; i < ADDRESSES_IN_A_SEGMENT; i++)
            look_up(&reader, (struct rt_code_address){&module, segment->p_vaddr + i * step});
    }
    fuzz_touch_text(rt_namer_trouble(&reader.namer, &module));
    rt_naming_free(&reader.naming);
    rt_namer_free(&reader.namer);
    rt_rules_free(&reader.rules);
}

FUZZ_TARGET(read_file, "elf-files", .mutate = fuzz_mutate_in_place)
