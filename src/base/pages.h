/* Fresh memory costs less if its pages are asked for together than if each takes a fault. */
#pragma once

#include <stddef.h>

/* For memory that is about to be written, all of it. This is only advice, and changes no byte. */
void rt_pages_prepare(void *start, size_t size);
