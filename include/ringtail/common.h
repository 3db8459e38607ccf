/* The version and the error type. ringtail.h has the rules that every function follows. */
#ifndef RINGTAIL_COMMON_H
#define RINGTAIL_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RINGTAIL_VERSION "0.1.0"

#define RINGTAIL_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* Why a call failed. It is written only on failure. */
struct ringtail_error {
    size_t size;
    /* The negative errno that the call returned. */
    int code;
    /* What failed and why, as one line. */
    char cause[512];
    /* What to do about it, as one line; empty when there is nothing to suggest. */
    char remedy[512];
};

/* The version of the library in use, such as "0.1.0". A static string; any thread. */
RINGTAIL_API const char *ringtail_version(void);

#ifdef __cplusplus
}
#endif

#endif
