#include "symbol/dwarf_file.h"

#include <setjmp.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/macros.h"

/* Holds a unit's header and its first entry. */
#define UNIT_HEAD 4096
/* Zeros after each section end any string or number that runs over its end. */
#define MARGIN 64
#define STRING_STEP 1024

static const char *const section_names[RT_DWARF_SECTION_COUNT] = {
    [RT_DWARF_INFO] = "info",         [RT_DWARF_ABBREV] = "abbrev",
    [RT_DWARF_STR] = "str",           [RT_DWARF_STR_OFFSETS] = "str_offsets",
    [RT_DWARF_LINE] = "line",         [RT_DWARF_LINE_STR] = "line_str",
    [RT_DWARF_ADDR] = "addr",         [RT_DWARF_RANGES] = "ranges",
    [RT_DWARF_RNGLISTS] = "rnglists", [RT_DWARF_ARANGES] = "aranges",
};

struct view_head {
    Elf64_Ehdr file;
    /* The null section, the names, then ours. */
    Elf64_Shdr sections[2 + RT_DWARF_SECTION_COUNT];
    char names[1 + RT_DWARF_SECTION_COUNT][32];
};

/* libdw's handler gets no argument and must not return, so its way out is kept for each thread. */
static _Thread_local jmp_buf *way_out;

__attribute__((noreturn)) static void leave_for_lack_of_memory(void)
{
    longjmp(*way_out, 1);
}

int rt_dwarf_protect(int (*work)(void *context), void *context)
{
    jmp_buf here;
    if (setjmp(here)) {
        way_out = NULL;
        return -ENOMEM;
    }
    way_out = &here;
    int result = work(context);
    way_out = NULL;
    return result;
}

static uint64_t room_for(uint64_t size)
{
    return rt_round_up(size + MARGIN, MARGIN);
}

static void lay_out(struct rt_dwarf_file *file, const GElf_Ehdr *original)
{
    struct view_head *head = (void *)file->view;
    head->file = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = original->e_machine,
        .e_version = EV_CURRENT,
        .e_ehsize = sizeof head->file,
        .e_shoff = offsetof(struct view_head, sections),
        .e_shentsize = sizeof *head->sections,
        .e_shnum = RT_COUNT(head->sections),
        .e_shstrndx = 1,
    };
    head->sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                     .sh_offset = offsetof(struct view_head, names),
                                     .sh_size = sizeof head->names};
    uint64_t offset = room_for(sizeof *head);
    for (size_t i = 0; i < RT_DWARF_SECTION_COUNT; i++) {
        struct rt_section *section = &file->sections[i];
        snprintf(head->names[1 + i], sizeof *head->names, ".debug_%s", section_names[i]);
        head->sections[2 + i] = (Elf64_Shdr){
            .sh_name = (uint32_t)((1 + i) * sizeof *head->names),
            .sh_type = SHT_PROGBITS,
            .sh_offset = offset,
            /* libdw refuses a file without entries, and dwz may share nothing but strings. */
            .sh_size = i == RT_DWARF_INFO ? RT_MAX(section->size, 1) : section->size,
        };
        section->bytes = file->view + offset;
        offset += room_for(section->size);
    }
}

static int make_view(struct rt_dwarf_file *file, struct rt_object *object, bool split)
{
    size_t size = room_for(sizeof(struct view_head));
    for (size_t i = 0; i < RT_DWARF_SECTION_COUNT; i++) {
        char name[32];
        snprintf(name, sizeof name, "%s%s", section_names[i], split ? ".dwo" : "");
        RT_TRY(rt_section_find(&file->sections[i], object, name));
        size += room_for(file->sections[i].size);
    }
    void *view = mmap(NULL, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (view == MAP_FAILED)
        return -ENOMEM;
    madvise(view, size, MADV_NOHUGEPAGE);
    file->view = view;
    file->view_size = size;
    lay_out(file, &object->header);
    return 0;
}

int rt_dwarf_file_open(struct rt_object *object, bool split, struct rt_dwarf_file **file)
{
    RT_SCOPED(rt_dwarf_file_guard) struct rt_dwarf_file *made = calloc(1, sizeof *made);
    if (!made)
        return -ENOMEM;
    RT_TRY(make_view(made, object, split));
    /* Nothing says beforehand which parts of these libdw will read. They are the small ones. */
    RT_TRY(rt_section_need(&made->sections[RT_DWARF_ABBREV], 0, UINT64_MAX));
    RT_TRY(rt_section_need(&made->sections[RT_DWARF_STR_OFFSETS], 0, UINT64_MAX));
    RT_TRY(rt_section_need(&made->sections[RT_DWARF_LINE_STR], 0, UINT64_MAX));
    made->elf = elf_memory((char *)made->view, made->view_size);
    made->dwarf = made->elf ? dwarf_begin_elf(made->elf, DWARF_C_READ, NULL) : NULL;
    if (!made->dwarf)
        return -ENOMEM;
    dwarf_new_oom_handler(made->dwarf, leave_for_lack_of_memory);
    *file = RT_TAKE(made);
    return 0;
}

void rt_dwarf_file_free(struct rt_dwarf_file *file)
{
    if (!file)
        return;
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    for (size_t i = 0; i < RT_DWARF_SECTION_COUNT; i++)
        rt_section_free(&file->sections[i]);
    if (file->view)
        munmap(file->view, file->view_size);
    rt_vector_free(&file->units);
    free(file);
}

void rt_dwarf_file_guard(struct rt_dwarf_file **file)
{
    rt_dwarf_file_free(*file);
}

void rt_dwarf_file_share(struct rt_dwarf_file *file, struct rt_dwarf_file *shared)
{
    file->shared = shared;
    dwarf_setalt(file->dwarf, shared->dwarf);
}

uint64_t rt_dwarf_length(struct rt_cursor *cursor, uint8_t *offset_size)
{
    const uint32_t length = rt_cursor_u32(cursor);
    *offset_size = length == UINT32_MAX ? 8 : 4;
    return length == UINT32_MAX ? rt_cursor_u64(cursor) : length;
}

static int find_table_end(struct rt_section *section, uint64_t start, uint64_t *end)
{
    struct rt_cursor cursor = rt_section_at(section, start, UNIT_HEAD);
    uint8_t offset_size;
    const uint64_t length = rt_dwarf_length(&cursor, &offset_size);
    RT_TRY(section->failure);
    if (cursor.failed)
        return -EBADMSG;
    const uint64_t body = (uint64_t)(cursor.at - section->bytes);
    *end = body + length;
    return length && length <= section->size - body ? 0 : -EBADMSG;
}

int rt_dwarf_file_need_table(struct rt_section *section, uint64_t offset)
{
    uint64_t end;
    RT_TRY(find_table_end(section, offset, &end));
    return rt_section_need(section, offset, end - offset);
}

/* On its way to a unit, libdw reads the head of each one before it. */
int rt_dwarf_file_unit_at(struct rt_dwarf_file *file, uint64_t offset, struct rt_range *unit)
{
    struct rt_range last = {0};
    if (file->units.count)
        last = file->units.items[file->units.count - 1];
    while (last.end <= offset) {
        last.start = last.end;
        RT_TRY(find_table_end(&file->sections[RT_DWARF_INFO], last.start, &last.end));
        RT_TRY(rt_vector_push(&file->units, last));
    }
    *unit = file->units.items[rt_vector_count_up_to(&file->units, start, offset) - 1];
    return 0;
}

/* True as well for a string that is not in this file's table, and so needs nothing from it. */
static bool fill_string(struct rt_dwarf_file *file, const char *text)
{
    struct rt_section *strings = &file->sections[RT_DWARF_STR];
    for (uint64_t at = (uintptr_t)text - (uintptr_t)strings->bytes; at < strings->size;
         at += STRING_STEP) {
        const struct rt_cursor part = rt_section_at(strings, at, STRING_STEP);
        if (part.failed || memchr(part.at, '\0', rt_cursor_left(&part)))
            return !part.failed;
    }
    return true;
}

const char *rt_dwarf_file_string(struct rt_dwarf_file *file, Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    const char *text = dwarf_formstring(dwarf_attr(die, attribute, &found));
    if (!text || !fill_string(file, text) || (file->shared && !fill_string(file->shared, text)))
        return NULL;
    return *text ? text : NULL;
}
