#include "symbol/kernel.h"

#include <linux/perf_event.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/system.h"
#include "symbol/bpf_sizes.h"

/* For how long a name is believed. Programs change hands far more often than modules. */
#define PROGRAM_LIFE (2 * RT_SECOND)
#define MODULE_LIFE (10 * RT_SECOND)
/* Some code is never listed, so each read that is in vain doubles the wait for the next. */
#define FIRST_WAIT (100 * RT_MILLISECOND)
#define DOUBLINGS 6

static const struct rt_announced_symbol *find_announced(const struct rt_kernel_names *names,
                                                        uint64_t address)
{
    const size_t count = rt_vector_count_up_to(&names->announced, start, address);
    const struct rt_announced_symbol *symbol = count ? &names->announced.items[count - 1] : NULL;
    return symbol && address < symbol->end ? symbol : NULL;
}

static void forget_announced(struct rt_kernel_names *names, uint64_t start, uint64_t end)
{
    size_t kept = 0;
    rt_vector_each(symbol, &names->announced) {
        if (symbol->start < end && start < symbol->end)
            free(symbol->name);
        else
            names->announced.items[kept++] = *symbol;
    }
    names->announced.count = kept;
}

int rt_kernel_names_apply(struct rt_kernel_names *names,
                          const struct ringtail_kernel_symbol *symbol, uint64_t time)
{
    const uint64_t end = symbol->address + symbol->length;
    if (end <= symbol->address)
        return 0;
    forget_announced(names, symbol->address, end);
    /* What was listed there is gone, unless the list is newer than this record. */
    struct rt_loaded_symbol *listed = rt_kallsyms_find_loaded(&names->listed, symbol->address);
    if (listed && time > names->read_time)
        listed->end = symbol->address;
    if (symbol->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
        return 0;

    __auto_type all = &names->announced;
    RT_TRY(rt_vector_reserve(all, 1));
    char *name = strdup(symbol->name);
    if (!name)
        return -ENOMEM;
    const size_t at = rt_vector_count_up_to(all, start, symbol->address);
    memmove(all->items + at + 1, all->items + at, (all->count++ - at) * sizeof *all->items);
    all->items[at] = (struct rt_announced_symbol){
        symbol->address, end, time, name,
        symbol->type == PERF_RECORD_KSYMBOL_TYPE_BPF ? RT_KERNEL_OWNER_BPF : NULL};
    return 0;
}

/* A program's end is announced only if a profiled thread happens to be the one that frees it. */
static void forget_unlisted(struct rt_kernel_names *names, uint64_t time)
{
    for (size_t i = names->announced.count; i-- > 0;) {
        const struct rt_announced_symbol *symbol = &names->announced.items[i];
        const struct rt_loaded_symbol *listed =
            rt_kallsyms_find_loaded(&names->listed, symbol->start);
        if (symbol->time + PROGRAM_LIFE < time && !(listed && rt_equal(listed->name, symbol->name)))
            forget_announced(names, symbol->start, symbol->end);
    }
}

static int read_list(struct rt_kernel_names *names, uint64_t time)
{
    const uint64_t now = rt_system_now(CLOCK_MONOTONIC) - names->monotonic_offset;
    names->read_time = RT_MAX(now, time);
    struct rt_kallsyms fresh;
    const int result = rt_kallsyms_read(&fresh, names->path ?: RT_KALLSYMS);
    rt_kallsyms_free(result == 0 ? &names->listed : &fresh);
    if (rt_is_shortage(result)) {
        names->shortage = result;
        return result == -ENOMEM ? result : 0;
    }
    if (result == 0) {
        names->listed = fresh;
        if (!names->path)
            rt_bpf_sizes_apply(&names->listed);
    }
    names->hidden = names->listed.core.marks.count == 0;
    if (!names->hidden)
        forget_unlisted(names, time);
    return 0;
}

static uint64_t trusted_until(const struct rt_kernel_names *names, uint64_t address)
{
    const struct rt_announced_symbol *announced = find_announced(names, address);
    if (announced)
        return RT_MAX(announced->time, names->read_time) + PROGRAM_LIFE;
    const struct rt_loaded_symbol *listed = rt_kallsyms_find_loaded(&names->listed, address);
    if (!listed)
        return names->read_time + (FIRST_WAIT << RT_MIN(names->misses, DOUBLINGS));
    return names->read_time +
           (rt_equal(listed->owner, RT_KERNEL_OWNER_BPF) ? PROGRAM_LIFE : MODULE_LIFE);
}

int rt_kernel_names_prepare(struct rt_kernel_names *names, uint64_t address, uint64_t time)
{
    if (names->read_time == 0)
        return read_list(names, time);
    if (names->hidden || rt_kernel_names_in_core(names, address) ||
        time <= trusted_until(names, address))
        return 0;
    const bool was_known = rt_kernel_names_find(names, address).name;
    RT_TRY(read_list(names, time));
    if (!was_known)
        names->misses = rt_kernel_names_find(names, address).name ? 0 : names->misses + 1;
    return 0;
}

bool rt_kernel_names_in_core(const struct rt_kernel_names *names, uint64_t address)
{
    return rt_kernel_text_has(&names->listed.core, address);
}

struct rt_loaded_symbol rt_kernel_names_find(const struct rt_kernel_names *names, uint64_t address)
{
    const struct rt_announced_symbol *announced = find_announced(names, address);
    if (announced)
        return (struct rt_loaded_symbol){announced->start, announced->end, announced->name,
                                         announced->owner};
    const struct rt_loaded_symbol *loaded = rt_kallsyms_find_loaded(&names->listed, address);
    if (loaded)
        return *loaded;
    const struct rt_symbol core = rt_kernel_text_find(&names->listed.core, address);
    return core.name ? (struct rt_loaded_symbol){core.start, core.end, core.name}
                     : (struct rt_loaded_symbol){address, address};
}

void rt_kernel_names_free(struct rt_kernel_names *names)
{
    rt_kallsyms_free(&names->listed);
    forget_announced(names, 0, UINT64_MAX);
    rt_vector_free(&names->announced);
}
