/* Puts kernel frames in the kernel module or BPF program that held them at their time. */
#pragma once

#include "recorder/stacks.h"
#include "symbol/recorded_kernel.h"

int rt_kernel_frames_place(struct rt_kernel_names *names, struct rt_modules *modules,
                           rt_frames *frames, uint64_t time);

/* The same for the frames of a file. One without a name becomes an offset in its module. */
int rt_kernel_frames_place_recorded(struct rt_recorded_kernel *kernel,
                                    struct rt_kernel_names *names, struct rt_modules *modules,
                                    rt_frames *frames);

/* Warnings for live frames that lack names; and for any, when memory or descriptors ran out. */
int rt_kernel_frames_note(struct rt_profile *profile, const struct rt_kernel_names *names);
int rt_kernel_frames_note_shortage(struct rt_profile *profile, int shortage);
