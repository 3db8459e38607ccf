/* Any registers and stack, over this machine's libc and vdso, and over any code without tables. */
#include <dlfcn.h>
#include <fcntl.h>

#include "fuzz.h"
#include "support/seeds.h"
#include "unwind/unwind.h"

enum {
    LIBC,
    VDSO,
    GENERATED,
    UNREADABLE,
    CODE,
    MODULE_COUNT
};

/* Each but libc and the code is at (its index + 1) times this, where small numbers find it. */
#define SPACING 0x10000

static struct rt_module modules[MODULE_COUNT] = {
    [LIBC] = {LIBC, RT_MODULE_FILE, "/libc"},
    [VDSO] = {VDSO, RT_MODULE_FILE, "[vdso]"},
    [GENERATED] = {GENERATED, RT_MODULE_ANONYMOUS, "[anon]"},
    [UNREADABLE] = {UNREADABLE, RT_MODULE_FILE, "/gone", .failure = -ENOENT},
    [CODE] = {CODE, RT_MODULE_FILE, "/code"},
};

static void open_libraries(void)
{
    Dl_info library;
    struct stat status;
    fuzz_require(dladdr((void *)gettid, &library));
    RT_SCOPED_CLOSE int fd = open(library.dli_fname, O_RDONLY | O_CLOEXEC);
    fuzz_require(fstat(fd, &status) == 0);
    fuzz_require(rt_object_from_file(fd, (size_t)status.st_size, &modules[LIBC].object) == 0);
    rt_object_from_vdso(&modules[VDSO].object);
}

static struct rt_object *wrap_code(const struct stack_seed *seed, uint16_t machine)
{
    struct image {
        Elf64_Ehdr header;
        Elf64_Phdr segment;
        uint8_t code[sizeof seed->code];
    } image = {
        .header = {.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                   .e_type = ET_DYN,
                   .e_machine = machine,
                   .e_phoff = offsetof(struct image, segment),
                   .e_phentsize = sizeof(Elf64_Phdr),
                   .e_phnum = 1},
        .segment = {.p_type = PT_LOAD,
                    .p_flags = PF_R | PF_X,
                    .p_offset = offsetof(struct image, code),
                    .p_filesz = sizeof seed->code},
    };
    memcpy(image.code, seed->code, sizeof image.code);
    RT_SCOPED_CLOSE int fd = fuzz_file(&image, sizeof image);
    struct rt_object *object;
    fuzz_require(rt_object_from_file(fd, sizeof image, &object) == 0);
    return object;
}

static void map(struct rt_address_space **space, size_t module, uint64_t start, uint64_t size)
{
    const struct rt_region region = {start, start + size, start, &modules[module]};
    fuzz_require(rt_address_space_map(space, region) == 0);
}

static struct rt_address_space *make_space(const struct stack_seed *seed)
{
    struct rt_address_space *space = NULL;
    for (size_t i = VDSO; i < CODE; i++)
        map(&space, i, (i + 1) * SPACING, SPACING / 4);
    map(&space, LIBC, seed->libc_bias, modules[LIBC].object->image.size);
    map(&space, CODE, seed->code_address, sizeof seed->code);
    return space;
}

static void check(int end, rt_frames *frames)
{
    fuzz_require(end >= 0 && end < RT_STACK_END_COUNT);
    fuzz_require(frames->count <= RT_UNWIND_DEPTH_LIMIT + UINT8_MAX);
    rt_vector_each(frame, frames)
        fuzz_require(frame->module >= modules && frame->module < modules + MODULE_COUNT);
    frames->count = 0;
}

static void unwind(struct rt_cursor input)
{
    struct stack_seed seed;
    rt_cursor_copy(&input, &seed, sizeof seed);
    const struct rt_architecture *choices[] = {rt_architecture_native(), &rt_x86_64, &rt_i386,
                                               &rt_aarch64};
    const struct rt_architecture *architecture = choices[seed.architecture % RT_COUNT(choices)];
    RT_SCOPED(rt_object_guard) struct rt_object *code = wrap_code(&seed, architecture->elf_machine);
    modules[CODE].object = code;
    struct rt_rules rules = {.architecture = architecture == &rt_i386 ? &rt_x86_64 : architecture};
    const struct ringtail_registers registers = {architecture->bits,
                                                 rt_architecture_mask(rules.architecture) &
                                                     ~(uint64_t)seed.missing_registers,
                                                 seed.registers};
    const struct ringtail_sample sample = {
        .user_registers = &registers,
        .stack = input.at,
        .stack_size = rt_cursor_left(&input),
        .stack_capacity = rt_cursor_left(&input) + !seed.copy_is_full,
    };
    const size_t links = RT_MIN(seed.chain_count, sample.stack_size / 8);
    struct rt_address_space *space = make_space(&seed);
    const struct rt_unwind_input request = {
        .space = space,
        .sample = &sample,
        .chain = {.addresses = (const ringtail_word *)input.end - links, .count = links},
        .chain_is_full = seed.chain_is_full,
    };
    RT_SCOPED_VECTOR rt_frames frames = {0};
    check(rt_unwind(&rules, &request, &frames), &frames);
    if (links)
        check(rt_unwind_chain(&rules, &request, &frames), &frames);
    rt_address_space_release(space);
    rt_rules_free(&rules);
}

FUZZ_TARGET(unwind, "unwinder", .set_up = open_libraries)
