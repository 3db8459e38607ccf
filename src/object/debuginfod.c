#include "object/debuginfod.h"

#include <dlfcn.h>

#include "base/error.h"
#include "base/macros.h"

#define LIBRARY "libdebuginfod.so.1"

typedef int find_function(void *session, const unsigned char *id, int size, char **path);

struct rt_debuginfod {
    void *library;
    void *session;
    void (*end)(void *session);
    find_function *find_debug_file;
    find_function *find_binary;
};

static bool start(struct rt_debuginfod *client)
{
    /* It brings libcurl and a TLS library, which do not survive being unloaded. */
    client->library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (!client->library)
        return false;
    void *(*begin)(void) = dlsym(client->library, "debuginfod_begin");
    client->end = dlsym(client->library, "debuginfod_end");
    client->find_debug_file = dlsym(client->library, "debuginfod_find_debuginfo");
    client->find_binary = dlsym(client->library, "debuginfod_find_executable");
    if (begin && client->end && client->find_debug_file && client->find_binary)
        client->session = begin();
    return client->session;
}

int rt_debuginfod_open(struct rt_debuginfod **client, struct ringtail_error *error)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !servers[strspn(servers, " ")]) {
        rt_error_set(error, -EINVAL, "debuginfod was asked for, but no server is named");
        rt_error_remedy(error, "Set DEBUGINFOD_URLS.");
        return -EINVAL;
    }
    *client = calloc(1, sizeof **client);
    if (!*client)
        return rt_fail_memory(error);
    if (start(*client))
        return 0;
    const char *cause = dlerror();
    rt_error_set(error, -ELIBACC, "cannot use debuginfod: %s",
                 cause ? cause : "its client did not start");
    rt_error_remedy(error, "Install " LIBRARY " (libdebuginfod1 on Debian and Ubuntu).");
    rt_debuginfod_close(RT_TAKE(*client));
    return -ELIBACC;
}

void rt_debuginfod_close(struct rt_debuginfod *client)
{
    if (client && client->session)
        client->end(client->session);
    if (client && client->library)
        dlclose(client->library);
    free(client);
}

int rt_debuginfod_fetch(struct rt_debuginfod *client, const struct rt_build_id *id, bool binary,
                        char **path)
{
    find_function *find = binary ? client->find_binary : client->find_debug_file;
    RT_SCOPED_CLOSE int fd = find(client->session, id->bytes, (int)id->size, path);
    return RT_MIN(fd, 0);
}
