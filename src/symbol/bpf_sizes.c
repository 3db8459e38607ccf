#include "symbol/bpf_sizes.h"

#include <linux/bpf.h>
#include <sys/syscall.h>

#include "base/macros.h"

/* The verifier allows no more in one program. */
#define FUNCTION_LIMIT 256

static int bpf(int command, union bpf_attr *attr)
{
    return (int)syscall(SYS_bpf, command, attr, sizeof *attr);
}

static void apply_program(struct rt_kallsyms *symbols, uint32_t id)
{
    union bpf_attr attr;
    memset(&attr, 0, sizeof attr);
    attr.prog_id = id;
    RT_SCOPED_CLOSE int fd = bpf(BPF_PROG_GET_FD_BY_ID, &attr);
    uint64_t starts[FUNCTION_LIMIT] = {0};
    uint32_t sizes[FUNCTION_LIMIT] = {0};
    struct bpf_prog_info info;
    memset(&info, 0, sizeof info);
    info.nr_jited_ksyms = info.nr_jited_func_lens = FUNCTION_LIMIT;
    info.jited_ksyms = (uintptr_t)starts;
    info.jited_func_lens = (uintptr_t)sizes;
    attr.info.bpf_fd = (uint32_t)fd;
    attr.info.info_len = sizeof info;
    attr.info.info = (uintptr_t)&info;
    if (fd < 0 || bpf(BPF_OBJ_GET_INFO_BY_FD, &attr) < 0)
        return;
    for (size_t i = 0; i < FUNCTION_LIMIT && sizes[i]; i++)
        rt_kallsyms_set_size(symbols, starts[i], sizes[i]);
}

void rt_bpf_sizes_apply(struct rt_kallsyms *symbols)
{
    bool any = false;
    rt_vector_each(symbol, &symbols->loaded)
        any |= rt_equal(symbol->owner, RT_KERNEL_OWNER_BPF);
    union bpf_attr attr;
    memset(&attr, 0, sizeof attr);
    for (; any && bpf(BPF_PROG_GET_NEXT_ID, &attr) == 0; attr.start_id = attr.next_id)
        apply_program(symbols, attr.next_id);
}
