/* What the fuzz targets share. docs/fuzzing.md says how to run them, and how to add one. */
#pragma once

#include <stdio.h>

#include "base/cursor.h"
#include "base/macros.h"
#include "profile/profile.h"

struct fuzz_target {
    const char *name;
    void (*run)(struct rt_cursor input);
    /* These two may be NULL. */
    void (*set_up)(void);
    size_t (*mutate)(uint8_t *bytes, size_t size, size_t room, unsigned seed);
};

/* Adds a target to the program. The arguments are the fields of a fuzz_target. */
#define FUZZ_TARGET(function, ...)                                            \
    __attribute__((constructor)) static void add_##function(void)             \
    {                                                                         \
        fuzz_add((struct fuzz_target){.run = function, .name = __VA_ARGS__}); \
    }

void fuzz_add(struct fuzz_target target);

/* A promise of the code under test. A broken one is a finding, like a crash. */
#define fuzz_require(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *file, int line);

/* These read every byte of what was lent, so that the sanitizer checks it. NULL is fine. */
void fuzz_touch(const void *bytes, size_t size);
void fuzz_touch_text(const char *text);

/* A descriptor of a file in memory with these bytes. The caller closes it. */
int fuzz_file(const void *bytes, size_t size);

/* Walks a profile, and exports it in one format, which `input` picks. */
void fuzz_use_profile(const struct rt_profile *profile, struct rt_cursor input);

/* For a format that is full of offsets, which a change of length would all spoil. */
size_t fuzz_mutate_in_place(uint8_t *bytes, size_t size, size_t room, unsigned seed);

/* libFuzzer's own mutations. */
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);
