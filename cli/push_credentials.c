#include "push_credentials.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/macros.h"

#define VARIABLE "RINGTAIL_PUSH_CREDENTIALS"

static void encode_base64(char *to, const char *text)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const size_t length = strlen(text);
    for (size_t at = 0; at < length; at += 3) {
        uint32_t bits = 0;
        for (size_t i = 0; i < 3; i++)
            bits = bits << 8 | (at + i < length ? (unsigned char)text[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            *to++ = at + i <= length ? digits[bits >> (18 - 6 * i) & 63] : '=';
    }
    *to = '\0';
}

/* False, with nothing changed, unless the text is one line. A second would be another header. */
static bool take(struct credentials *credentials, const char *text)
{
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    for (size_t i = 0; i < length; i++)
        if (iscntrl((unsigned char)text[i]))
            return false;
    if (length == 0 || length >= sizeof credentials->secret)
        return false;
    memcpy(credentials->secret, text, length);
    credentials->secret[length] = '\0';
    if (strchr(credentials->secret, ':'))
        encode_base64(stpcpy(credentials->header, "Authorization: Basic "), credentials->secret);
    else
        snprintf(credentials->header, sizeof credentials->header, "Authorization: Bearer %s",
                 credentials->secret);
    return true;
}

static int take_file(struct credentials *credentials, const char *path)
{
    RT_SCOPED_FREE char *text = NULL;
    RT_TRY(rt_file_read_at(AT_FDCWD, path, &text));
    return take(credentials, text) ? 0 : -EBADMSG;
}

int credentials_load(struct credentials *credentials, const char *path,
                     struct ringtail_error *error)
{
    char *value = getenv(VARIABLE);
    int result = path                                           ? take_file(credentials, path)
                 : value && *value && !take(credentials, value) ? -EBADMSG
                                                                : 0;
    /* A command would inherit them, and /proc/PID/environ shows the original bytes. */
    if (value)
        explicit_bzero(value, strlen(value));
    unsetenv(VARIABLE);
    if (result == -EBADMSG)
        return rt_fail(error, result, "%s must be one line: USER:PASSWORD, or a token",
                       path ? path : VARIABLE);
    if (result < 0)
        return rt_fail(error, result, "cannot read the file of --credentials: %s",
                       rt_strerror(result));
    struct stat status;
    credentials->path = path && stat(path, &status) == 0 && S_ISREG(status.st_mode) ? path : NULL;
    return 0;
}

void credentials_refresh(struct credentials *credentials)
{
    if (credentials->path)
        take_file(credentials, credentials->path);
}

static void hide(char *text, const char *secret)
{
    for (char *at = text; *secret && (at = strstr(at, secret)); at += strlen(secret))
        memset(at, '*', strlen(secret));
}

void credentials_hide(const struct credentials *credentials, char *text)
{
    if (!credentials->header[0])
        return;
    const char *colon = strchr(credentials->secret, ':');
    hide(text, strrchr(credentials->header, ' ') + 1);
    hide(text, credentials->secret);
    hide(text, colon ? colon + 1 : "");
}
