/* Spends its time in a BPF program that filters its own socket pair. Exits with 77 if it may not.
 */
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "spin.h"

#define STEPS 4000

static int load(const char *name)
{
    static struct bpf_insn program[STEPS];
    program[0] = (struct bpf_insn){BPF_LDX | BPF_MEM | BPF_W, BPF_REG_0, BPF_REG_1};
    for (int i = 1; i < STEPS - 2; i++)
        program[i] = (struct bpf_insn){BPF_ALU64 | BPF_MUL | BPF_X, BPF_REG_0, BPF_REG_0};
    /* It drops every packet, so nothing has to read them. */
    program[STEPS - 2] = (struct bpf_insn){BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0};
    program[STEPS - 1] = (struct bpf_insn){BPF_JMP | BPF_EXIT};
    union bpf_attr attr;
    memset(&attr, 0, sizeof attr);
    attr.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
    attr.insns = (uintptr_t)program;
    attr.insn_cnt = STEPS;
    attr.license = (uintptr_t) "";
    snprintf(attr.prog_name, sizeof attr.prog_name, "%s", name);
    return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof attr);
}

/* Says when the program is loaded, and then waits for a line or the end of the input. */
int main(void)
{
    int pair[2];
    char byte;
    const int program = load("ringtail_test");
    if (program < 0 || socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) < 0 ||
        setsockopt(pair[1], SOL_SOCKET, SO_ATTACH_BPF, &program, sizeof program) < 0)
        return 77;
    if (write(1, "\n", 1) != 1 || read(0, &byte, 1) < 0)
        return 1;
    for (const long end = thread_microseconds() + 200000; thread_microseconds() < end;)
        for (int i = 0; i < 100; i++)
            send(pair[0], "x", 1, MSG_DONTWAIT);
    return 0;
}
