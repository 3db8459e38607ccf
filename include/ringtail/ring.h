/*
 * Rings of records: the kernel's, from ringtail_event_map(), and rings in user memory, which have
 * the same layout and the same reader. One thread reads a ring, and one, which may be another,
 * writes a user-memory ring.
 */
#ifndef RINGTAIL_RING_H
#define RINGTAIL_RING_H

#include <ringtail/common.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ringtail_ring;

/*
 * Makes a ring in user memory. `bytes` rounds up to a power of two of pages; 0 gives 32 pages.
 * The caller frees it. Fails with -EOVERFLOW for a size too large to round, or -ENOMEM.
 */
RINGTAIL_API int ringtail_ring_create(size_t bytes, struct ringtail_ring **ring,
                                      struct ringtail_error *error);

/* Unmaps a ring of either kind. Its reader and its writer must both be done. */
RINGTAIL_API void ringtail_ring_free(struct ringtail_ring *ring);

/*
 * Lends the oldest record, header included, until ringtail_ring_consume(). Returns its size, or 0
 * if there is none. Bytes that cannot be a record are counted as malformed and passed over.
 */
RINGTAIL_API size_t ringtail_ring_peek(struct ringtail_ring *ring, const void **bytes);

/* Gives the space of the peeked record back to the writer. Does nothing if none is peeked. */
RINGTAIL_API void ringtail_ring_consume(struct ringtail_ring *ring);

/*
 * Stops the kernel from writing. What it produces meanwhile is counted as lost. In an overwrite
 * ring, which cannot be read otherwise, this makes the newest records readable, oldest first;
 * records that an earlier pause offered are not offered again. Fails with -EINVAL on a user-memory
 * ring.
 */
RINGTAIL_API int ringtail_ring_pause(struct ringtail_ring *ring);

/*
 * Lets the kernel write again. What a pause made readable stays so until the next pause. Fails with
 * -EINVAL on a user-memory ring.
 */
RINGTAIL_API int ringtail_ring_resume(struct ringtail_ring *ring);

/*
 * Appends a record to a user-memory ring: a header with `type` and `misc`, then `payload`, padded
 * with zeros to 8 bytes. If records were dropped before it, one PERF_RECORD_LOST with their number,
 * and no id trailer, goes first.
 *
 * The record is dropped and counted with -ENOBUFS if the ring stays full for 100 ms, and at once
 * with -EMSGSIZE if it is larger than the ring or than 65,528 bytes. -EINVAL on a kernel ring.
 */
RINGTAIL_API int ringtail_ring_write(struct ringtail_ring *ring, uint32_t type, uint16_t misc,
                                     const void *payload, size_t size);

/*
 * Writes the pending PERF_RECORD_LOST, if records were dropped. Called by the writer. Fails with
 * -ENOBUFS if the ring stays full for 100 ms; the count then stays pending.
 */
RINGTAIL_API int ringtail_ring_flush(struct ringtail_ring *ring);

struct ringtail_ring_stats {
    size_t size;
    /* The size of the data area. */
    uint64_t bytes;
    /* How often the reader passed over bytes that could not be a record. */
    uint64_t malformed;
    /* Records that ringtail_ring_write() dropped. The kernel's losses: ringtail_count.lost. */
    uint64_t dropped;
};

/* Fills `stats`. Called by the reader. */
RINGTAIL_API int ringtail_ring_stats(const struct ringtail_ring *ring,
                                     struct ringtail_ring_stats *stats);

#ifdef __cplusplus
}
#endif

#endif
