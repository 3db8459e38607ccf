/* Puts kernel frames in the kernel module or BPF program that held them at their time. */
#pragma once

#include "recorder/stacks.h"

int rt_kernel_frames_place(struct rt_kernel_names *names, struct rt_modules *modules,
                           rt_frames *frames, uint64_t time);
