#include "text.h"

#include <sys/ioctl.h>

#include "base/macros.h"

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool locale_is_unicode(void)
{
    const char *locale = setting("LC_ALL");
    locale = locale ? locale : setting("LC_CTYPE");
    locale = locale ? locale : setting("LANG");
    return locale && (strcasestr(locale, "UTF-8") || strcasestr(locale, "utf8"));
}

bool is_smart_terminal(FILE *file)
{
    const char *terminal = setting("TERM");
    return isatty(fileno(file)) && !(terminal && rt_equal(terminal, "dumb"));
}

struct style style_of(FILE *file)
{
    struct style style = {"", "", "", ""};
    if (is_smart_terminal(file) && !setting("NO_COLOR"))
        style = (struct style){"\033[1m", "\033[2m", "\033[33m", "\033[0m"};
    struct winsize size;
    if (isatty(fileno(file)) && ioctl(fileno(file), TIOCGWINSZ, &size) == 0) {
        style.columns = size.ws_col;
        style.rows = size.ws_row;
    }
    style.unicode = locale_is_unicode();
    return style;
}
