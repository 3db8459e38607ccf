/*
 * libringtail: collects and decodes Linux perf events.
 *
 * These rules hold for every function, unless its own comment says otherwise.
 *
 * Errors     A function that can fail returns a negative errno. Where it takes a
 *            `struct ringtail_error`, which may be NULL, it also says why and what to do.
 *            A failed constructor releases everything and stores NULL. Beside the errors that
 *            its comment names, a function that allocates can fail with -ENOMEM.
 * Ownership  Arguments are read during the call and not kept. A `const` pointer that the library
 *            hands out is lent, and its comment says for how long. Destructors accept NULL.
 * Threads    The library starts no threads and has no mutable globals. One thread uses a handle at
 *            a time; different handles are independent.
 * Growth     A struct that you allocate starts with `size`: set it to the struct's sizeof, and zero
 *            what you do not use. A size of 0 means the struct as the first release defined it.
 *            An impossible size gives -EINVAL, and a non-zero field or flag that this library does
 *            not know gives -E2BIG. A struct that the library lends may grow at its end, and any
 *            enum may gain values.
 *
 * The library never prints, exits, installs a signal handler, or changes a process-wide setting
 * unasked. Every descriptor that it opens is close-on-exec.
 */
#ifndef RINGTAIL_RINGTAIL_H
#define RINGTAIL_RINGTAIL_H

#include <ringtail/common.h>
#include <ringtail/event.h>
#include <ringtail/record.h>
#include <ringtail/ring.h>
#include <ringtail/session.h>

#endif
