#include "object/go_program.h"

#include "base/macros.h"

/*
 * The runtime's record of a program starts with the addresses of the table and of its names. Where
 * it has that of the function data differs between releases, so each likely word is tried.
 */
#define MODULE_TEXT_WORD 22
#define MODULE_FIRST_DATA_WORD 38
#define MODULE_WORDS 48

struct section {
    struct rt_cursor bytes;
    uint64_t address;
};

static struct section load(struct rt_object *object, Elf_Scn *section)
{
    GElf_Shdr header;
    const Elf_Data *data = rt_object_load(object, section);
    if (!data || !gelf_getshdr(section, &header))
        return (struct section){rt_cursor_over(NULL, 0)};
    return (struct section){rt_cursor_over(data->d_buf, data->d_size), header.sh_addr};
}

static struct rt_cursor bytes_at(struct rt_object *object, uint64_t address)
{
    struct section found = {rt_cursor_over(NULL, 0)};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; !found.address && (section = elf_nextscn(object->elf, section));)
        if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_ALLOC) &&
            address - header.sh_addr < header.sh_size)
            found = load(object, section);
    rt_cursor_bytes(&found.bytes, address - found.address);
    return found.bytes;
}

/* A C linker merges the table of a position-independent program into another section. */
static bool find_table(struct rt_object *object, struct rt_go_table *table, struct section *found)
{
    static const char *const names[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    if (!rt_object_section_named(object, names[0]) &&
        !rt_object_section_named(object, ".go.buildinfo"))
        return false;
    for (size_t i = 0; i < RT_COUNT(names); i++) {
        *found = load(object, rt_object_section_named(object, names[i]));
        for (; rt_cursor_left(&found->bytes); rt_cursor_u32(&found->bytes), found->address += 4)
            if (rt_go_table_parse(table, found->bytes))
                return true;
    }
    return false;
}

static uint64_t take_word(const struct rt_object *object, struct rt_cursor *cursor)
{
    return object->header.e_ident[EI_CLASS] == ELFCLASS32 ? rt_cursor_u32(cursor)
                                                          : rt_cursor_u64(cursor);
}

static bool find_module(struct rt_object *object, uint64_t table, uint64_t names, uint64_t *words)
{
    static const char *const sections[] = {".go.module", ".noptrdata", ".data"};
    for (size_t i = 0; i < RT_COUNT(sections); i++) {
        struct rt_cursor bytes = load(object, rt_object_section_named(object, sections[i])).bytes;
        while (rt_cursor_left(&bytes)) {
            if (take_word(object, &bytes) != table)
                continue;
            struct rt_cursor rest = bytes;
            for (size_t word = 1; word < MODULE_WORDS; word++)
                words[word] = take_word(object, &rest);
            if (words[1] == names)
                return true;
        }
    }
    return false;
}

static void find_function_data(struct rt_object *object, const uint64_t *words,
                               struct rt_go_table *table)
{
    for (size_t word = MODULE_FIRST_DATA_WORD; word < MODULE_WORDS; word++) {
        table->function_data = bytes_at(object, words[word]);
        if (rt_go_table_check_inlines(table))
            return;
    }
    table->function_data = rt_cursor_over(NULL, 0);
}

bool rt_go_program_read(struct rt_object *object, struct rt_go_table *table)
{
    *table = (struct rt_go_table){0};
    struct section section;
    if (!find_table(object, table, &section))
        return false;
    uint64_t words[MODULE_WORDS];
    const uint64_t names = section.address + (uint64_t)(table->names.at - section.bytes.at);
    if (find_module(object, section.address, names, words)) {
        /* From Go 1.26 on, the table itself no longer tells. */
        table->text_start = words[MODULE_TEXT_WORD];
        find_function_data(object, words, table);
    }
    if (table->text_start == 0)
        *table = (struct rt_go_table){0};
    return table->function_count > 0;
}
