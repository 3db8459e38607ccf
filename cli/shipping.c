#include "shipping.h"

int shipping_open(const struct shipping_options *options, const char *path,
                  const struct ringtail_session_options *target, struct shipping **shipping,
                  struct ringtail_error *error)
{
    (void)path, (void)target;
    *shipping = NULL;
    return options->keep || options->url
               ? rt_fail(error, -ENOSYS, "--keep and --push are not built yet")
               : 0;
}

void shipping_interval_begun(struct shipping *shipping, const char *path)
{
    (void)shipping, (void)path;
}

void shipping_process_seen(struct shipping *shipping, int pid)
{
    (void)shipping, (void)pid;
}

void shipping_interval_finished(struct shipping *shipping, const char *path)
{
    (void)shipping, (void)path;
}

bool shipping_close(struct shipping *shipping)
{
    return !shipping;
}

void shipping_free(struct shipping **shipping)
{
    *shipping = NULL;
}
