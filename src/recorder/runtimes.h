/* The language runtimes that name their code only when they are asked to. */
#pragma once

/* If the file is such a runtime, a sentence on how to ask it. Otherwise NULL. */
const char *rt_runtime_advice(const char *path);
