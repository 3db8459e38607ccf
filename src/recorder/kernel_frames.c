#include "recorder/kernel_frames.h"

#include <stdio.h>
#include <xxhash.h>

#include "base/error.h"

/* Of a frame from before kallsyms could be read. Those of named frames are odd. */
#define UNREAD_GENERATION 2

static int place(const struct rt_kernel_names *names, struct rt_modules *modules,
                 struct rt_code_address *frame)
{
    const struct rt_loaded_symbol symbol = rt_kernel_names_find(names, frame->address);
    if (!symbol.name) {
        frame->generation = rt_kernel_names_are_overdue(names) ? UNREAD_GENERATION : 0;
        return 0;
    }
    /* The same for as long as the function is, however often kallsyms is read. */
    frame->generation =
        (uint32_t)XXH3_64bits_withSeed(symbol.name, strlen(symbol.name), symbol.start) | 1;
    if (!symbol.owner)
        return 0;
    char path[80];
    snprintf(path, sizeof path, "[%s]", symbol.owner);
    frame->module = rt_modules_named(modules, RT_MODULE_KERNEL, path);
    return frame->module ? 0 : -ENOMEM;
}

/* An offset is at least the same from one boot to the next. */
static int place_unnamed(struct rt_recorded_kernel *kernel, struct rt_modules *modules,
                         struct rt_code_address *frame)
{
    const struct rt_region *region = rt_address_space_find(kernel->parts, frame->address);
    kernel->has_unnamed = true;
    frame->module =
        region ? region->module : rt_modules_named(modules, RT_MODULE_KERNEL, "[unknown]");
    if (region && frame->address >= region->bias)
        frame->address -= region->bias;
    return frame->module ? 0 : -ENOMEM;
}

int rt_kernel_frames_place_recorded(struct rt_recorded_kernel *kernel,
                                    struct rt_kernel_names *names, struct rt_modules *modules,
                                    rt_frames *frames)
{
    for (size_t i = 0; i < frames->count && frames->items[i].module == modules->kernel; i++) {
        struct rt_code_address *frame = &frames->items[i];
        RT_TRY(rt_recorded_kernel_search(kernel, names));
        if (rt_kernel_names_in_core(names, frame->address))
            continue;
        RT_TRY(place(names, modules, frame));
        if (!frame->generation)
            RT_TRY(place_unnamed(kernel, modules, frame));
    }
    return 0;
}

int rt_kernel_frames_place(struct rt_kernel_names *names, struct rt_modules *modules,
                           rt_frames *frames, uint64_t time)
{
    /* They come first. Any read is over before one is placed, so all see the same names. */
    size_t count = 0;
    for (; count < frames->count && frames->items[count].module == modules->kernel; count++)
        RT_TRY(rt_kernel_names_prepare(names, frames->items[count].address, time));
    for (size_t i = 0; i < count; i++)
        if (!rt_kernel_names_in_core(names, frames->items[i].address))
            RT_TRY(place(names, modules, &frames->items[i]));
    return 0;
}

int rt_kernel_frames_note_shortage(struct rt_profile *profile, int shortage)
{
    return rt_profile_note(profile, RT_NOTE_WARNING, "kernel-names-unknown",
                           "Kernel frames may lack names, as their list could not be read: %s.",
                           rt_strerror(shortage));
}

int rt_kernel_frames_note(struct rt_profile *profile, const struct rt_kernel_names *names)
{
    if (names->shortage)
        RT_TRY(rt_kernel_frames_note_shortage(profile, names->shortage));
    if (!names->hidden)
        return 0;
    return rt_profile_note(profile, RT_NOTE_WARNING, "kernel-names-hidden",
                           "Kernel frames have no names, as /proc/kallsyms hides its addresses. "
                           "Run as root, or set kernel.kptr_restrict to 0.");
}
