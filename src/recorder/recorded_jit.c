#include "recorder/recorded_jit.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/system.h"

#define PIECE_BYTES 65536
/* How long perf may take to complete its file, by whose time all others are estimated. */
#define COMPLETION (10 * RT_SECOND)
#define TICK (20 * RT_MILLISECOND)

static int find_runtime(struct rt_recorded_jit *jit, const struct rt_process *process,
                        uint64_t time, struct rt_recorded_runtime **runtime)
{
    uint64_t known = rt_map_get(&jit->known, (uint32_t)process->pid, process->start_time);
    if (!known) {
        RT_TRY(rt_vector_push(
            &jit->runtimes, (struct rt_recorded_runtime){process->pid, process->start_time, time}));
        known = jit->runtimes.count;
        RT_TRY(rt_map_put(&jit->known, (uint32_t)process->pid, process->start_time, known));
    }
    *runtime = &jit->runtimes.items[known - 1];
    return 0;
}

int rt_recorded_jit_place(struct rt_recorded_jit *jit, struct rt_tasks *tasks,
                          struct rt_stacks *stacks, const struct ringtail_record *record,
                          rt_frames *frames)
{
    static const struct rt_jit_process silent;
    rt_vector_each(frame, frames) {
        if (frame->module != tasks->modules.anonymous)
            continue;
        const struct rt_thread *thread = rt_tasks_thread(tasks, record->pid, record->tid);
        frame->module = rt_modules_named(&tasks->modules, RT_MODULE_ANONYMOUS, "[jit]");
        if (!thread || !frame->module)
            return -ENOMEM;
        struct rt_recorded_runtime *runtime;
        RT_TRY(find_runtime(jit, thread->process, record->time, &runtime));
        RT_TRY(rt_jit_sites_visit(&runtime->sites, &silent, stacks, frame, record->time));
    }
    return 0;
}

/* It was last written during the recording, or by a process that has lived ever since. */
static bool is_its_map(const struct rt_recorded_runtime *runtime,
                       const struct rt_recorded *recorded, uint64_t end, const struct stat *status)
{
    const uint64_t written = recorded->written ?: rt_system_now(CLOCK_REALTIME);
    const uint64_t offset = recorded->wall_offset ?: written - end;
    const uint64_t changed =
        (uint64_t)status->st_mtim.tv_sec * RT_SECOND + (uint64_t)status->st_mtim.tv_nsec;
    if (!S_ISREG(status->st_mode) || status->st_nlink > 1 || !runtime->first_time)
        return false;
    struct rt_identity now;
    if (recorded->of_this_kernel && rt_identity_read(runtime->pid, &now) == 0 &&
        now.start_time <= runtime->first_time + offset)
        return !now.in_namespace && changed + TICK >= now.start_time &&
               (status->st_uid == now.user || status->st_uid == 0);
    return changed + COMPLETION >= (runtime->start_time ?: runtime->first_time) + offset &&
           changed <= written + TICK && (status->st_uid == geteuid() || status->st_uid == 0);
}

/* Nothing tells when a line was written, so code whose address was reused stays without a name. */
static int read_map(int fd, uint64_t size, struct rt_jit_process *process)
{
    RT_SCOPED_FREE uint8_t *bytes = malloc(PIECE_BYTES);
    if (!bytes)
        return -ENOMEM;
    for (uint64_t offset = 0;
         offset < size && rt_jit_code_size(&process->map.code) < RT_JIT_MEMORY_LIMIT;) {
        const ssize_t got = pread(fd, bytes, RT_MIN(PIECE_BYTES, size - offset), (off_t)offset);
        const struct rt_jit_input input = {bytes, (size_t)got, size - offset, 0, UINT64_MAX};
        const int64_t done =
            got > 0 ? rt_perf_map_parse(&process->map_state, &input, &process->map.code) : 0;
        if (done <= 0)
            return done == -ENOMEM ? -ENOMEM : 0;
        offset += (uint64_t)done;
    }
    return 0;
}

static int name_runtime(struct rt_recorded_runtime *runtime, const struct rt_recorded *recorded,
                        struct rt_stacks *stacks, uint64_t end)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", runtime->pid);
    struct stat status;
    if (recorded->host != RT_SAME || lstat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return 0;
    RT_SCOPED_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (fd < 0 || fstat(fd, &status) < 0 || !is_its_map(runtime, recorded, end, &status))
        return 0;
    struct rt_jit_process process = {0};
    int result = read_map(fd, (uint64_t)status.st_size, &process);
    if (result == 0)
        result = rt_jit_sites_review(&runtime->sites, &process, stacks);
    rt_jit_code_free(&process.map.code);
    return result;
}

int rt_recorded_jit_name(struct rt_recorded_jit *jit, const struct rt_recorded *recorded,
                         struct rt_stacks *stacks, uint64_t end)
{
    bool unnamed = false;
    bool in_doubt = false;
    rt_vector_each(runtime, &jit->runtimes) {
        RT_TRY(name_runtime(runtime, recorded, stacks, end));
        bool named = false;
        rt_vector_each(site, &runtime->sites.all)
            named |= site->table != NULL;
        in_doubt |= runtime->sites.in_doubt;
        unnamed |= !named && !runtime->sites.in_doubt;
        rt_jit_sites_free(&runtime->sites);
    }
    struct rt_profile *profile = stacks->locations.profile;
    if (in_doubt)
        RT_TRY(rt_profile_note(profile, RT_NOTE_WARNING, "jit-address-reused",
                               "Some generated code has no name, as its address was reused."));
    if (!unnamed)
        return 0;
    return rt_profile_note(
        profile, RT_NOTE_WARNING, "generated-code-unnamed",
        "Some generated code shows as addresses, as no /tmp/perf-PID.map here is "
        "known to be that of its process. For a jitdump, run perf inject --jit.");
}

void rt_recorded_jit_free(struct rt_recorded_jit *jit)
{
    rt_vector_each(runtime, &jit->runtimes)
        rt_jit_sites_free(&runtime->sites);
    rt_vector_free(&jit->runtimes);
    rt_map_free(&jit->known);
}
