#include "push_http.h"

#include "base/error.h"
#include "base/macros.h"

#ifdef RINGTAIL_HAS_CURL

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>

#define LIBRARY "libcurl.so.4"
/* Debian's other build of the same, which git and libdebuginfod bring. */
#define OTHER_LIBRARY "libcurl-gnutls.so.4"

#define FUNCTIONS(X)       \
    X(global_init)         \
    X(global_cleanup)      \
    X(easy_init)           \
    X(easy_setopt)         \
    X(easy_getinfo)        \
    X(easy_strerror)       \
    X(easy_cleanup)        \
    X(multi_init)          \
    X(multi_add_handle)    \
    X(multi_perform)       \
    X(multi_wait)          \
    X(multi_info_read)     \
    X(multi_remove_handle) \
    X(multi_cleanup)       \
    X(slist_append)        \
    X(slist_free_all)

struct http {
#define DECLARE(name) __typeof__(curl_##name) *name;
    FUNCTIONS(DECLARE)
    /* It keeps the connection from one request to the next. */
    CURLM *multi;
};

static bool load(struct http *http)
{
    /* Its TLS library does not survive being unloaded. */
    const int flags = RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE;
    void *library = dlopen(LIBRARY, flags);
    library = library ? library : dlopen(OTHER_LIBRARY, flags);
    bool whole = library;
#define FIND(name) whole = whole && (http->name = dlsym(library, "curl_" #name));
    FUNCTIONS(FIND)
    return whole;
}

int http_open(struct http **http, struct ringtail_error *error)
{
    *http = calloc(1, sizeof **http);
    if (!*http)
        return rt_fail_memory(error);
    if (!load(*http)) {
        rt_error_set(error, -ELIBACC, "--push needs libcurl: %s", dlerror());
        rt_error_remedy(error, "Install " LIBRARY " (libcurl4 on Debian and Ubuntu).");
        return -ELIBACC;
    }
    if ((*http)->global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK)
        (*http)->multi = (*http)->multi_init();
    return (*http)->multi ? 0 : rt_fail(error, -ELIBACC, "libcurl did not start");
}

void http_close(struct http *http)
{
    if (http && http->multi) {
        http->multi_cleanup(http->multi);
        http->global_cleanup();
    }
    free(http);
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    struct http_reply *reply = context;
    const size_t length = strlen(reply->text);
    memcpy(reply->text + length, bytes, RT_MIN(size * count, sizeof reply->text - 1 - length));
    return size * count;
}

static CURLcode configure(struct http *http, CURL *easy, const struct http_post *post,
                          struct curl_slist **headers)
{
    for (const char *const *line = post->headers; *line; line++) {
        struct curl_slist *longer = **line ? http->slist_append(*headers, *line) : *headers;
        if (**line && !longer)
            return CURLE_OUT_OF_MEMORY;
        *headers = longer;
    }
    http->easy_setopt(easy, CURLOPT_HTTPHEADER, *headers);
    http->easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)post->size);
    http->easy_setopt(easy, CURLOPT_POSTFIELDS, post->body);
    http->easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)post->timeout_ms);
    http->easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    http->easy_setopt(easy, CURLOPT_WRITEFUNCTION, receive);
#if LIBCURL_VERSION_NUM >= 0x075700
    /* Otherwise a time-out still waits for a name server that does not answer. */
    http->easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
#endif
    if (post->ca_path) {
        http->easy_setopt(easy, CURLOPT_CAPATH, NULL);
        const CURLcode code = http->easy_setopt(easy, CURLOPT_CAINFO, post->ca_path);
        if (code != CURLE_OK)
            return code;
    }
    return http->easy_setopt(easy, CURLOPT_URL, post->url);
}

static CURLcode perform(struct http *http, const struct http_post *post)
{
    for (int running, left; http->multi_perform(http->multi, &running) == CURLM_OK;) {
        const CURLMsg *message = http->multi_info_read(http->multi, &left);
        if (message)
            return message->data.result;
        struct curl_waitfd wake = {post->wake_fd, CURL_WAIT_POLLIN, 0};
        if (http->multi_wait(http->multi, &wake, 1, 1000, NULL) != CURLM_OK)
            break;
        if (wake.revents && !post->wake(post->context))
            return CURLE_ABORTED_BY_CALLBACK;
    }
    return CURLE_OUT_OF_MEMORY;
}

void http_post(struct http *http, const struct http_post *post, struct http_reply *reply)
{
    *reply = (struct http_reply){0};
    char cause[CURL_ERROR_SIZE] = "";
    struct curl_slist *headers = NULL;
    CURL *easy = http->easy_init();
    CURLcode code = easy ? configure(http, easy, post, &headers) : CURLE_OUT_OF_MEMORY;
    if (code == CURLE_OK) {
        http->easy_setopt(easy, CURLOPT_WRITEDATA, reply);
        http->easy_setopt(easy, CURLOPT_ERRORBUFFER, cause);
        code = http->multi_add_handle(http->multi, easy) == CURLM_OK ? perform(http, post)
                                                                     : CURLE_OUT_OF_MEMORY;
        curl_off_t seconds = 0;
        http->easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &reply->status);
        http->easy_getinfo(easy, CURLINFO_RETRY_AFTER, &seconds);
        reply->retry_seconds = seconds > 0 ? (uint64_t)seconds : 0;
        http->multi_remove_handle(http->multi, easy);
    }
    /* A final status stands, even if the rest of the reply never came. */
    if (code != CURLE_OK && reply->status < 200) {
        reply->status = -(long)code;
        reply->distrusted =
            code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
        snprintf(reply->text, sizeof reply->text, "%s", *cause ? cause : http->easy_strerror(code));
    }
    http->easy_cleanup(easy);
    http->slist_free_all(headers);
}

#else

int http_open(struct http **http, struct ringtail_error *error)
{
    *http = NULL;
    rt_error_set(error, -ENOSYS, "--push needs libcurl, and this ringtail was built without it");
    rt_error_remedy(error, "Install its headers (libcurl4-openssl-dev), and build again.");
    return -ENOSYS;
}

void http_close(struct http *http)
{
    (void)http;
}

void http_post(struct http *http, const struct http_post *post, struct http_reply *reply)
{
    (void)http, (void)post;
    *reply = (struct http_reply){.status = -1};
}

#endif
