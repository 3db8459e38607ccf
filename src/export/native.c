#include "export/native.h"

#include "base/macros.h"
#include "profile/writer.h"

int rt_export_native(const struct rt_export *export, FILE *file)
{
    RT_SCOPED(rt_writer_free) struct rt_writer writer = {0};
    return rt_writer_flush(&writer, export->profile, fileno(file));
}
