#include "session/describe.h"

#include <sys/mman.h>

#include "base/error.h"
#include "base/file.h"
#include "base/macros.h"
#include "session/proc.h"

#include <ringtail/event.h>

/* The body of a PERF_RECORD_MMAP2, up to its path. */
struct mapping_body {
    int32_t pid;
    int32_t tid;
    uint64_t address;
    uint64_t length;
    uint64_t offset;
    uint32_t device_major;
    uint32_t device_minor;
    uint64_t inode;
    uint64_t inode_generation;
    uint32_t protection;
    uint32_t flags;
};

struct rt_layout rt_trailer_layout(void)
{
    struct rt_layout layout;
    rt_layout_init(&layout,
                   &(struct perf_event_attr){.sample_id_all = 1,
                                             .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
                                             .build_id = 1},
                   NULL);
    return layout;
}

/* Appends a record of a fixed `body`, then a name. */
static int append(rt_bytes *records, struct perf_event_header header, const void *body,
                  size_t body_size, const char *name, struct rt_trailer trailer)
{
    size_t length = strnlen(name, RT_LARGEST_RECORD / 2);
    size_t padded = rt_round_up(length + 1, 8);
    header.size = (uint16_t)(sizeof header + body_size + padded + sizeof trailer);
    RT_TRY(rt_vector_reserve(records, header.size));
    rt_bytes_append(records, &header, sizeof header);
    rt_bytes_append(records, body, body_size);
    rt_bytes_append(records, name, length);
    rt_bytes_append(records, (uint8_t[8]){0}, padded - length);
    return rt_bytes_append(records, &trailer, sizeof trailer);
}

int rt_describe_thread(const struct rt_description *description, int pid, int tid)
{
    if (!(description->side_band & RINGTAIL_SIDE_BAND_NAMES))
        return 0;
    RT_SCOPED_FREE char *name = NULL;
    int result = rt_file_read(&name, "/proc/%d/task/%d/comm", pid, tid);
    if (result < 0)
        return result == -ENOENT ? -ESRCH : result;
    const int32_t body[] = {pid, tid};
    return append(description->records, (struct perf_event_header){.type = PERF_RECORD_COMM}, body,
                  sizeof body, name, (struct rt_trailer){pid, tid, description->time});
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH". Gives the path, or NULL for a bad line. */
static const char *parse_mapping(char *line, struct mapping_body *body)
{
    char *at = line;
    body->address = strtoull(at, &at, 16);
    if (*at != '-')
        return NULL;
    body->length = strtoull(at + 1, &at, 16) - body->address;
    if (strnlen(at, 6) < 6)
        return NULL;
    body->protection = (at[1] == 'r' ? PROT_READ : 0) | (at[2] == 'w' ? PROT_WRITE : 0) |
                       (at[3] == 'x' ? PROT_EXEC : 0);
    body->flags = at[4] == 's' ? MAP_SHARED : MAP_PRIVATE;
    body->offset = strtoull(at + 5, &at, 16);
    body->device_major = (uint32_t)strtoul(at, &at, 16);
    if (*at != ':')
        return NULL;
    body->device_minor = (uint32_t)strtoul(at + 1, &at, 16);
    body->inode = strtoull(at, &at, 10);
    at += strspn(at, " ");
    return *at ? at : "//anon";
}

static int append_mappings(const struct rt_description *description, int pid, char *maps)
{
    bool with_data = description->side_band & RINGTAIL_SIDE_BAND_DATA_MAPPINGS;
    for (char *rest = maps, *line; (line = strsep(&rest, "\n"));) {
        struct mapping_body body = {.pid = pid, .tid = pid};
        const char *path = parse_mapping(line, &body);
        bool executable = body.protection & PROT_EXEC;
        if (!path || (!executable && !with_data))
            continue;
        struct perf_event_header header = {
            .type = PERF_RECORD_MMAP2,
            .misc = PERF_RECORD_MISC_USER | (executable ? 0 : PERF_RECORD_MISC_MMAP_DATA),
        };
        RT_TRY(append(description->records, header, &body, sizeof body, path,
                      (struct rt_trailer){pid, pid, description->time}));
    }
    return 0;
}

static int describe_mappings(const struct rt_description *description, int pid, const rt_ints *tids)
{
    /* Once the main thread has exited its list is empty, but any other thread has the same one. */
    rt_vector_each(tid, tids) {
        RT_SCOPED_FREE char *maps = NULL;
        int result = rt_file_read(&maps, "/proc/%d/task/%d/maps", pid, *tid);
        if (result == 0 && *maps)
            return append_mappings(description, pid, maps);
        if (result < 0 && result != -ENOENT && result != -ESRCH)
            return result;
    }
    return 0;
}

int rt_describe_process(const struct rt_description *description, int pid)
{
    RT_SCOPED_VECTOR rt_ints tids = {0};
    RT_TRY(rt_proc_threads(pid, &tids));
    rt_vector_each(tid, &tids) {
        int result = rt_describe_thread(description, pid, *tid);
        if (result < 0 && result != -ESRCH)
            return result;
    }
    if (!(description->side_band &
          (RINGTAIL_SIDE_BAND_MAPPINGS | RINGTAIL_SIDE_BAND_DATA_MAPPINGS)))
        return 0;
    return describe_mappings(description, pid, &tids);
}
