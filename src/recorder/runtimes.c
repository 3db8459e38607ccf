#include "recorder/runtimes.h"

#include <ctype.h>

#include "base/macros.h"

#define FIRST_PYTHON_WITH_MAP 12

static const char *python_advice(const char *name)
{
    const char *minor = rt_after(rt_after(name, "lib") ?: name, "python3.");
    if (!minor || !isdigit((unsigned char)*minor))
        return NULL;
    if (strtol(minor, NULL, 10) < FIRST_PYTHON_WITH_MAP)
        return "Python functions have no names. Use Python 3.12 or later, with -X perf.";
    return "Python functions have no names. Run python with -X perf, or set PYTHONPERFSUPPORT=1.";
}

const char *rt_runtime_advice(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    if (rt_equal(name, "node") || rt_equal(name, "nodejs") || rt_after(name, "libnode.so"))
        return "JavaScript functions have no names. Run node with --perf-basic-prof "
               "--interpreted-frames-native-stack.";
    if (rt_equal(name, "libjvm.so"))
        return "Java methods have no names. Run java with -XX:+PreserveFramePointer "
               "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit. If it outlives the "
               "recording, run 'jcmd PID Compiler.perfmap' before the end.";
    return python_advice(name);
}
