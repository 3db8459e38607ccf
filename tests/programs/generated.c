/* Calls through x86-64 code that has neither a file nor a table, as runtimes make it. */
#include <sys/mman.h>

#include "scenario.h"
#include "spin.h"

typedef void function(void (*callee)(void));

static OWN_FRAME void leaf(void)
{
    spin(200);
}

static OWN_FRAME void call_through(const char *code, size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(memory, code, size);
    mprotect(memory, size, PROT_READ | PROT_EXEC);
    ((function *)memory)(leaf);
}

#define CALL_THROUGH(code) call_through(code, sizeof(code))

/* push %rbp; mov %rsp, %rbp; sub $0x900, %rsp; call *%rdi; leave; ret */
static OWN_FRAME void with_frame_pointer(void)
{
    CALL_THROUGH("\x55\x48\x89\xe5\x48\x81\xec\x00\x09\x00\x00\xff\xd7\xc9\xc3");
}

/* push $0; call *%rdi; pop %rax; ret */
static OWN_FRAME void trampoline(void)
{
    CALL_THROUGH("\x6a\x00\xff\xd7\x58\xc3");
}

/*
 * push %rbp; xor %ebp, %ebp; push %rdi four times; call *%rdi; add $32, %rsp; pop %rbp; ret. The
 * pushed words are addresses of code, but no call precedes them.
 */
static OWN_FRAME void with_function_pointers(void)
{
    CALL_THROUGH("\x55\x31\xed\x57\x57\x57\x57\xff\xd7\x48\x83\xc4\x20\x5d\xc3");
}

/* The same with 500 zeros: mov $500, %ecx; 1: push %rbp; loop 1b. */
static OWN_FRAME void out_of_reach(void)
{
    CALL_THROUGH(
        "\x55\x31\xed\xb9\xf4\x01\x00\x00\x55\xe2\xfd\xff\xd7\x48\x81\xc4\xa0\x0f\x00\x00\x5d\xc3");
}

OWN_FRAME int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"frame-pointer", with_frame_pointer},
        {"trampoline", trampoline},
        {"function-pointers", with_function_pointers},
        {"out-of-reach", out_of_reach},
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
