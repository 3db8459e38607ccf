#include "base/privileges.h"

#include "base/file.h"
#include "base/macros.h"

static uint64_t status_field(const char *status, const char *label)
{
    const char *line = status ? strstr(status, label) : NULL;
    return line ? strtoull(line + strlen(label), NULL, 16) : 0;
}

static bool in_first_user_namespace(void)
{
    RT_SCOPED_FREE char *map = NULL;
    return rt_file_read(&map, "/proc/self/uid_map") < 0 || strstr(map, " 4294967295");
}

struct rt_privileges rt_privileges_read(void)
{
    RT_SCOPED_FREE char *status = NULL;
    rt_file_read(&status, "/proc/thread-self/status");
    return (struct rt_privileges){
        .capabilities = in_first_user_namespace() ? status_field(status, "\nCapEff:") : 0,
        .has_seccomp_filter = status_field(status, "\nSeccomp:") != 0,
    };
}
