#include "symbol/jit_process.h"

#include <limits.h>
#include <stdio.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/system.h"

#define BUFFER_SIZE ((size_t)256 << 10)
/* A sparse file costs its maker nothing, and would keep us reading for hours. */
#define MAP_SIZE_LIMIT (UINT64_C(1) << 30)

static void assume_identity(struct rt_jit_process *process)
{
    struct rt_jit_writer *writer = &process->writer;
    process->identity_assumed = true;
    writer->identity = (struct rt_identity){.user = geteuid(), .root = "/"};
    if (process->parent)
        writer->identity = process->parent->writer.identity;
    /* In a namespace its pid is past knowing, and no map has the number 0. */
    writer->identity.own_pid = writer->identity.in_namespace ? 0 : writer->pid;
}

struct rt_jit_process *rt_jit_process_create(struct rt_jit_resources *resources, int pid,
                                             uint64_t began, struct rt_jit_process *parent,
                                             uint64_t fork_time)
{
    struct rt_jit_process *process = calloc(1, sizeof *process);
    if (!process)
        return NULL;
    *process = (struct rt_jit_process){1, resources, {pid}, false, parent, fork_time};
    if (parent)
        parent->references++;
    struct rt_identity *identity = &process->writer.identity;
    if (rt_identity_read(pid, identity) < 0)
        assume_identity(process);
    process->writer.began = began ? began : identity->start_time;
    char path[32];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", identity->own_pid);
    if (rt_jit_file_init(&process->map.file, path, identity, &resources->descriptors) == 0)
        return process;
    rt_jit_process_release(process);
    return NULL;
}

static void source_free(struct rt_jit_resources *resources, struct rt_jit_source *source)
{
    resources->memory -= rt_jit_code_size(&source->code);
    rt_jit_code_free(&source->code);
    rt_jit_file_free(&source->file);
}

void rt_jit_process_release(struct rt_jit_process *process)
{
    while (process && --process->references == 0) {
        struct rt_jit_process *parent = process->parent;
        source_free(process->resources, &process->map);
        source_free(process->resources, &process->dump);
        free(process);
        process = parent;
    }
}

int rt_jitdump_marker_pid(const char *path)
{
    const char *number = path[0] == '/' ? rt_after(strrchr(path, '/'), "/jit-") : NULL;
    if (!number)
        return 0;
    char *end;
    const long pid = strtol(number, &end, 10);
    return pid > 0 && pid <= INT_MAX && rt_equal(end, ".dump") ? (int)pid : 0;
}

int rt_jit_process_add_dump(struct rt_jit_process *process, const char *path, uint64_t inode)
{
    struct rt_jit_file *file = &process->dump.file;
    const struct rt_identity *identity = &process->writer.identity;
    /* A child that we attach to still maps its parent's, which goes on without it. */
    if (!process->identity_assumed && rt_jitdump_marker_pid(path) != identity->own_pid)
        return 0;
    if (file->path && file->inode == inode)
        return 0;
    rt_jit_file_free(file);
    RT_TRY(rt_jit_file_init(file, path, identity, &process->resources->descriptors));
    file->inode = inode;
    process->read_time = 0;
    return rt_jit_process_catch_up(process, 0);
}

static int64_t parse(struct rt_jit_process *process, struct rt_jit_source *source,
                     const struct rt_jit_input *input)
{
    const bool is_map = source == &process->map;
    if (source->file.position.offset == 0 && is_map)
        process->map_state = (struct rt_perf_map){0};
    else if (source->file.position.offset == 0)
        process->dump_state = (struct rt_jitdump){0};
    const size_t before = rt_jit_code_size(&source->code);
    const int64_t done = is_map ? rt_perf_map_parse(&process->map_state, input, &source->code)
                                : rt_jitdump_parse(&process->dump_state, input, &source->code);
    process->resources->memory += rt_jit_code_size(&source->code) - before;
    return done;
}

static int read_up_to(struct rt_jit_process *process, struct rt_jit_source *source, uint64_t size)
{
    struct rt_jit_resources *resources = process->resources;
    RT_TRY(rt_vector_reserve(&resources->buffer, BUFFER_SIZE));
    struct rt_jit_input input = {.bytes = resources->buffer.items,
                                 .earliest = process->read_time,
                                 .latest = rt_system_now(CLOCK_MONOTONIC)};
    for (uint64_t *offset = &source->file.position.offset; *offset < size;) {
        if (resources->memory > RT_JIT_MEMORY_LIMIT ||
            (source == &process->map && size > MAP_SIZE_LIMIT))
            return -EFBIG;
        input.available = size - *offset;
        input.size = RT_MIN(input.available, BUFFER_SIZE);
        /* A short read means that it is being written anew, which the next look will show. */
        if (pread(source->file.fd, resources->buffer.items, input.size, (off_t)*offset) !=
            (ssize_t)input.size)
            return 0;
        const int64_t done = parse(process, source, &input);
        if (done <= 0)
            return (int)done;
        *offset += (uint64_t)done;
    }
    return 0;
}

static int read_source(struct rt_jit_process *process, struct rt_jit_source *source)
{
    const uint64_t size = source->failure ? 0 : rt_jit_file_begin(&source->file, &process->writer);
    if (size == 0)
        return 0;
    const int result = read_up_to(process, source, size);
    rt_jit_file_end(&source->file);
    if (result == -ENOMEM)
        return result;
    if (result < 0)
        source->failure = result == -EFBIG ? "it has too many names to hold" : "it is damaged";
    return 0;
}

static int read_sources(struct rt_jit_process *process)
{
    const uint64_t now = rt_system_now(CLOCK_MONOTONIC);
    RT_TRY(read_source(process, &process->map));
    RT_TRY(read_source(process, &process->dump));
    process->read_time = now;
    return 0;
}

int rt_jit_process_catch_up(struct rt_jit_process *process, uint64_t time)
{
    for (; process; time = RT_MIN(time, process->fork_time), process = process->parent)
        if (process->read_time <= time && !process->writer.ended)
            RT_TRY(read_sources(process));
    return 0;
}

int rt_jit_process_end(struct rt_jit_process *process, uint64_t ended)
{
    process->writer.ended = ended;
    return read_sources(process);
}

void rt_jit_process_close(struct rt_jit_process *process)
{
    rt_jit_file_free(&process->map.file);
    rt_jit_file_free(&process->dump.file);
}

static bool search(const struct rt_jit_code *code, struct rt_jit_match match,
                   struct rt_jit_finding *finding)
{
    *finding = (struct rt_jit_finding){.match = match};
    if (match.piece) {
        finding->code = code;
        finding->index = (size_t)(match.piece - code->pieces.items);
    }
    return match.piece || match.in_doubt;
}

struct rt_jit_finding rt_jit_process_find(const struct rt_jit_process *process, uint64_t address,
                                          uint64_t time)
{
    struct rt_jit_finding finding;
    const struct rt_jit_code *own_map = &process->map.code;
    do {
        const struct rt_jit_code *dump = &process->dump.code;
        const struct rt_jit_code *map = &process->map.code;
        if (search(dump, rt_jit_code_at(dump, address, time), &finding) ||
            search(map, rt_jit_code_at(map, address, time), &finding))
            return finding;
        time = RT_MIN(time, process->fork_time);
    } while ((process = process->parent));
    /* Not an ancestor's: what that tells after the fork may be code that the child never had. */
    search(own_map, rt_jit_code_first_at(own_map, address), &finding);
    return finding;
}

bool rt_jit_process_awaits_dump(const struct rt_jit_process *process, uint64_t time)
{
    for (; process; time = RT_MIN(time, process->fork_time), process = process->parent)
        if (process->dump.file.path && !process->writer.ended &&
            process->dump_state.complete_until < time)
            return true;
    return false;
}

bool rt_jit_process_has_code(const struct rt_jit_process *process)
{
    for (; process; process = process->parent)
        if (process->map.code.pieces.count || process->dump.code.pieces.count)
            return true;
    return false;
}
