/*
 * Linkers order, size and pad stubs each in their own way. What all have in common is a jump
 * through a slot, and the slot's relocation names the function. So the code is read, not counted.
 */
#include "symbol/plt.h"

#include "base/cursor.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/map.h"
#include "symbol/demangle.h"

#define X86_STUB_SIZE 16
#define AARCH64_STUB_LIMIT 6

static const char *const section_names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};

struct stub {
    uint64_t size;
    uint64_t slot;
    /* In 32-bit x86 code, the slot is counted from the table that ebx points to. */
    bool from_table;
};

struct reader {
    struct rt_object *object;
    const rt_symbol_table *symbols;
    /* From a slot's address to its function's name. */
    struct rt_map slots;
};

static bool skip(struct rt_cursor *code, const char *opcode, size_t operand_size)
{
    const size_t size = strlen(opcode);
    if (rt_cursor_left(code) < size || memcmp(code->at, opcode, size) != 0)
        return false;
    return rt_cursor_bytes(code, size + operand_size);
}

static bool decode_x86(struct rt_cursor code, uint64_t address, bool wide, struct stub *stub)
{
    const uint8_t *start = code.at;
    /* endbr; mold's load of the stub's number; the bnd prefix. */
    skip(&code, wide ? "\xf3\x0f\x1e\xfa" : "\xf3\x0f\x1e\xfb", 0);
    skip(&code, wide ? "\x41\xbb" : "\xb9", 4);
    skip(&code, "\xf2", 0);
    stub->from_table = !wide && skip(&code, "\xff\xa3", 0);
    if (!stub->from_table && !skip(&code, "\xff\x25", 0))
        return false;
    stub->slot = (uint64_t)rt_cursor_i32(&code);
    stub->slot = wide ? stub->slot + address + (uint64_t)(code.at - start) : (uint32_t)stub->slot;
    stub->size = X86_STUB_SIZE;
    return !code.failed;
}

/* An optional bti c, then adrp x16 and ldr x17, [x16, offset], and soon after br x17. */
static bool decode_aarch64(struct rt_cursor code, uint64_t address, struct stub *stub)
{
    const uint8_t *start = code.at;
    if (skip(&code, "\x5f\x24\x03\xd5", 0))
        address += 4;
    const uint32_t page = rt_cursor_u32(&code);
    const uint32_t load = rt_cursor_u32(&code);
    if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return false;
    const uint64_t pages = (page >> 5 & 0x7ffff) << 2 | (page >> 29 & 3);
    const uint64_t sign = UINT64_C(1) << 20;
    stub->slot =
        (((address >> 12) + (pages ^ sign) - sign) << 12) + (uint64_t)(load >> 10 & 0xfff) * 8;
    for (int i = 0; i < AARCH64_STUB_LIMIT; i++) {
        if (rt_cursor_u32(&code) == 0xd61f0220) {
            stub->size = (uint64_t)(code.at - start);
            return true;
        }
    }
    return false;
}

static const char *symbol_name(struct rt_object *object, const GElf_Shdr *relocations, size_t index)
{
    Elf_Scn *table = elf_getscn(object->elf, relocations->sh_link);
    Elf_Data *symbols = rt_object_load(object, table);
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!symbols || !gelf_getshdr(table, &header) || !gelf_getsym(symbols, (int)index, &symbol))
        return NULL;
    const Elf_Data *names = rt_object_load(object, elf_getscn(object->elf, header.sh_link));
    struct rt_cursor cursor =
        rt_cursor_over(names ? names->d_buf : NULL, names ? names->d_size : 0);
    rt_cursor_bytes(&cursor, symbol.st_name);
    return rt_cursor_string(&cursor);
}

/* Without addends in the relocations, as on 32-bit x86, the slot itself holds the address. */
static uint64_t slot_content(struct rt_object *object, uint64_t slot)
{
    uint32_t content = 0;
    rt_vector_each(segment, &object->segments)
        if (segment->p_type == PT_LOAD && slot - segment->p_vaddr < segment->p_filesz)
            rt_image_read(&object->image, segment->p_offset + (slot - segment->p_vaddr), &content,
                          sizeof content);
    return content;
}

static const char *target_of(const struct reader *reader, const GElf_Shdr *section,
                             const GElf_Rela *relocation)
{
    const unsigned machine = reader->object->header.e_machine;
    const uint64_t type = GELF_R_TYPE(relocation->r_info);
    const bool arm = machine == EM_AARCH64;
    /* The two kinds of x86 have the same numbers for these. */
    if (type == (arm ? R_AARCH64_JUMP_SLOT : R_X86_64_JUMP_SLOT) ||
        type == (arm ? R_AARCH64_GLOB_DAT : R_X86_64_GLOB_DAT))
        return symbol_name(reader->object, section, GELF_R_SYM(relocation->r_info));
    if (type != (arm                 ? R_AARCH64_IRELATIVE
                 : machine == EM_386 ? R_386_IRELATIVE
                                     : R_X86_64_IRELATIVE))
        return NULL;
    const uint64_t resolver = section->sh_type == SHT_RELA
                                  ? (uint64_t)relocation->r_addend
                                  : slot_content(reader->object, relocation->r_offset);
    const struct rt_symbol *symbol = rt_symbol_table_find(reader->symbols, resolver);
    return symbol && symbol->start == resolver ? symbol->name : NULL;
}

static bool get_relocation(Elf_Data *data, int index, GElf_Rela *relocation)
{
    GElf_Rel plain;
    if (data->d_type == ELF_T_RELA)
        return gelf_getrela(data, index, relocation);
    if (!gelf_getrel(data, index, &plain))
        return false;
    *relocation = (GElf_Rela){plain.r_offset, plain.r_info, 0};
    return true;
}

static int read_slots(struct reader *reader)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(reader->object->elf, section));) {
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC) ||
            (header.sh_type != SHT_RELA && header.sh_type != SHT_REL))
            continue;
        Elf_Data *data = rt_object_load(reader->object, section);
        GElf_Rela relocation;
        for (int i = 0; data && get_relocation(data, i, &relocation); i++) {
            const char *name = target_of(reader, &header, &relocation);
            if (name && *name)
                RT_TRY(rt_map_put(&reader->slots, relocation.r_offset, 0, (uintptr_t)name));
        }
    }
    return 0;
}

static int read_section(const struct reader *reader, const Elf_Data *code, struct rt_range extent,
                        uint64_t table, rt_symbol_table *stubs)
{
    const unsigned machine = reader->object->header.e_machine;
    for (uint64_t at = 0; code && at < code->d_size; at += machine == EM_AARCH64 ? 4 : 8) {
        const struct rt_cursor rest =
            rt_cursor_over((const uint8_t *)code->d_buf + at, code->d_size - at);
        const uint64_t address = extent.start + at;
        struct stub stub = {0};
        if (!(machine == EM_AARCH64 ? decode_aarch64(rest, address, &stub)
                                    : decode_x86(rest, address, machine == EM_X86_64, &stub)))
            continue;
        if (stubs->count && stubs->items[stubs->count - 1].end > address &&
            stubs->items[stubs->count - 1].start < address)
            stubs->items[stubs->count - 1].end = address;
        const char *name = rt_map_get_pointer(
            &reader->slots, stub.from_table ? (uint32_t)(table + stub.slot) : stub.slot, 0);
        if (name)
            RT_TRY(rt_vector_push(
                stubs, (struct rt_symbol){address, RT_MIN(address + stub.size, extent.end), name}));
        /* Past its second instruction, which would pass for a stub's first. */
        if (machine == EM_AARCH64)
            at += stub.size - 4;
    }
    return 0;
}

static struct rt_range extent_of(struct rt_object *object, const char *name)
{
    GElf_Shdr header;
    if (!gelf_getshdr(rt_object_section_named(object, name), &header))
        return (struct rt_range){0};
    return (struct rt_range){header.sh_addr, header.sh_addr + header.sh_size};
}

static int read_all(const struct rt_plt *plt, const struct reader *reader, const char *table,
                    rt_symbol_table *stubs)
{
    struct rt_object *object = reader->object;
    for (size_t i = 0; i < RT_COUNT(section_names); i++)
        RT_TRY(read_section(
            reader, rt_object_load(object, rt_object_section_named(object, section_names[i])),
            plt->sections[i], extent_of(object, table).start, stubs));
    rt_symbol_table_finish(stubs);
    return 0;
}

static void reader_free(struct reader *reader)
{
    rt_map_free(&reader->slots);
}

static int read_stubs(struct rt_plt *plt, struct rt_object *object, const rt_symbol_table *symbols)
{
    const unsigned machine = object->header.e_machine;
    if (machine != EM_X86_64 && machine != EM_386 && machine != EM_AARCH64)
        return 0;
    RT_SCOPED(reader_free) struct reader reader = {object, symbols};
    RT_TRY(read_slots(&reader));
    RT_TRY(read_all(plt, &reader, ".got.plt", &plt->stubs));
    if (machine != EM_386)
        return 0;
    /* Linkers differ in which table ebx points to. With the right one, every stub has a slot. */
    RT_SCOPED_VECTOR rt_symbol_table other = {0};
    RT_TRY(read_all(plt, &reader, ".got", &other));
    if (other.count > plt->stubs.count) {
        const rt_symbol_table worse = plt->stubs;
        plt->stubs = other;
        other = worse;
    }
    return 0;
}

bool rt_plt_holds(const struct rt_plt *plt, uint64_t address)
{
    for (size_t i = 0; i < RT_COUNT(plt->sections); i++)
        if (plt->sections[i].start <= address && address < plt->sections[i].end)
            return true;
    return false;
}

int rt_plt_find(struct rt_plt *plt, struct rt_object *object, const rt_symbol_table *symbols,
                uint64_t address, struct rt_naming *naming)
{
    for (size_t i = 0; !plt->located && i < RT_COUNT(section_names); i++)
        plt->sections[i] = extent_of(object, section_names[i]);
    plt->located = true;
    if (!rt_plt_holds(plt, address))
        return 0;
    if (!plt->read) {
        plt->read = true;
        RT_TRY(read_stubs(plt, object, symbols));
    }
    const struct rt_symbol *stub = rt_symbol_table_find(&plt->stubs, address);
    if (!stub)
        return 0;
    plt->text.count = 0;
    RT_TRY(rt_bytes_append(&plt->text, stub->name, strcspn(stub->name, "@")));
    RT_TRY(rt_bytes_append(&plt->text, RT_PLT_SUFFIX, sizeof RT_PLT_SUFFIX));
    RT_TRY(rt_naming_reset(
        naming, stub->start,
        (struct rt_source_frame){(const char *)plt->text.items, plt->text.count - 1}));
    return 1;
}

void rt_plt_free(struct rt_plt *plt)
{
    rt_vector_free(&plt->stubs);
    rt_vector_free(&plt->text);
}
