#include "push.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/system.h"
#include "push_profile.h"

#define FIRST_BACK_OFF (500 * RT_MILLISECOND)
#define LONGEST_BACK_OFF (60 * RT_SECOND)
#define LONGEST_RETRY_AFTER_SECONDS 600
/* After this many failures, an interval lets others go first, in case the fault is its own. */
#define TRIES_IN_A_TURN 3
#define LAST_TRIES 4
/* How much of a server's words is repeated. */
#define WORDS_LIMIT 400

enum verdict {
    ACCEPTED,
    /* The server is away or busy. */
    LATER,
    /* It would refuse any interval, until someone mends the credentials, the address or TLS. */
    BARRED,
    /* It refuses this one. */
    REFUSED,
};

static uint64_t now(void)
{
    return rt_system_now(CLOCK_MONOTONIC);
}

static bool is_loopback(const char *host)
{
    const size_t length = *host == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":/");
    return (rt_after(host, "127.") && strspn(host, "0123456789.") == length) ||
           rt_after(host, "[::1]") || rt_after(host, "localhost") == host + length;
}

int pusher_open(struct pusher *pusher, struct ringtail_error *error)
{
    const struct shipping_options *options = pusher->options;
    RT_TRY(credentials_load(&pusher->credentials, options->credentials_path, error));
    const int code = options->ca_path && access(options->ca_path, R_OK) < 0 ? rt_errno() : 0;
    if (code < 0)
        return rt_fail(error, code, "cannot read %s: %s", options->ca_path, rt_strerror(code));
    const char *host = rt_after(options->url, "http://");
    if (host && !is_loopback(host) && pusher->credentials.header[0])
        say("warning: over http, the credentials travel unencrypted");
    return http_open(&pusher->http, error);
}

void pusher_free(struct pusher *pusher)
{
    http_close(RT_TAKE(pusher->http));
}

/* The caller frees it. NULL for lack of memory. */
static char *make_url(const char *base, const struct push_request *request)
{
    char *url = NULL;
    size_t size;
    FILE *file = open_memstream(&url, &size);
    if (!file)
        return NULL;
    size_t length = strlen(base);
    length -= base[length - 1] == '/';
    const size_t ending = strlen("/ingest");
    const bool is_whole = length > ending && base[length - ending - 1] != '/' &&
                          rt_after(base + length - ending, "/ingest");
    fprintf(file, "%.*s%s?name=", (int)length, base, is_whole ? "" : "/ingest");
    for (const unsigned char *at = (const void *)request->name; *at; at++)
        fprintf(file, isalnum(*at) || strchr("-._", *at) ? "%c" : "%%%02X", *at);
    fprintf(file, "&from=%" PRIu64 "&until=%" PRIu64 "&format=pprof&spyName=ringtail",
            request->from, request->until);
    if (request->rate)
        fprintf(file, "&sampleRate=%" PRIu64, request->rate);
    if (ferror(file) | fclose(file))
        free(RT_TAKE(url));
    return url;
}

static void post(struct pusher *pusher, const struct push_request *request,
                 struct http_reply *reply)
{
    const struct shipping_options *options = pusher->options;
    char tenant[256] = "";
    if (options->tenant)
        snprintf(tenant, sizeof tenant, "X-Scope-OrgID: %s", options->tenant);
    credentials_refresh(&pusher->credentials);
    static const char agent[] = "User-Agent: ringtail/" RINGTAIL_VERSION;
    const char *const headers[] = {"Content-Type: application/octet-stream",
                                   agent,
                                   "Expect:",
                                   tenant,
                                   pusher->credentials.header,
                                   NULL};
    const uint64_t timeout =
        pusher->deadline ? rt_subtract_or_zero(pusher->deadline, now()) : options->timeout_ns;
    RT_SCOPED_FREE char *url = make_url(options->url, request);
    http_post(pusher->http,
              &(struct http_post){url, headers, options->ca_path, request->body, request->size,
                                  timeout / RT_MILLISECOND + 1, pusher->wake_fd, pusher->wake,
                                  pusher->context},
              reply);
}

static enum verdict judge(const struct http_reply *reply)
{
    const long status = reply->status;
    if (reply->distrusted)
        return BARRED;
    if (status >= 200 && status < 300)
        return ACCEPTED;
    if (status < 200 || status == 408 || status == 429 || status >= 500)
        return LATER;
    return status == 400 || status == 413 || status == 422 ? REFUSED : BARRED;
}

static void say_reply(struct pusher *pusher, const char *name, struct http_reply *reply)
{
    const enum verdict verdict = judge(reply);
    if (verdict == ACCEPTED && pusher->said)
        say("the server has accepted %s", name);
    const bool is_news = reply->status != pusher->said || verdict == REFUSED;
    pusher->said = verdict == ACCEPTED ? 0 : reply->status;
    if (verdict == ACCEPTED || !is_news)
        return;
    credentials_hide(&pusher->credentials, reply->text);
    size_t length = 0;
    for (const char *at = reply->text; *at && length < WORDS_LIMIT; at++)
        if (!isspace((unsigned char)*at) || (length && at[1] && !isspace((unsigned char)at[1])))
            reply->text[length++] = isspace((unsigned char)*at) ? ' ' : *at;
    reply->text[length] = '\0';
    if (reply->status < 0)
        say("cannot push %s: %s", name, reply->text);
    else
        say("the server %s %s: HTTP %ld%s%s", verdict == LATER ? "did not take" : "refused", name,
            reply->status, length ? ": " : "", reply->text);
}

static void settle(struct interval *interval)
{
    interval->mark.unsent = false;
    free(RT_TAKE(interval->mark.labels));
}

static enum verdict fail_to_read(struct pusher *pusher, struct interval *interval, int code,
                                 const char *cause)
{
    say("cannot push %s: %s", interval->name, cause);
    if (code != -ENOENT && code != -ESTALE && code != -EBADMSG)
        return LATER;
    pusher->unreadable++;
    settle(interval);
    return ACCEPTED;
}

static enum verdict send_interval(struct pusher *pusher, struct interval *interval)
{
    struct ringtail_error error = {.size = sizeof error};
    RT_SCOPED(push_profile_free) struct push_profile pushed = {0};
    RT_SCOPED(push_request_free) struct push_request request = {0};
    struct mark *mark = &interval->mark;
    int result = push_profile_open(&pushed, pusher->keep->folder.fd, interval->name, mark, &error);
    if (result < 0)
        return fail_to_read(pusher, interval, result, error.cause);
    while ((result = push_profile_request(&pushed, mark->position, &request)) > 0) {
        struct http_reply reply;
        post(pusher, &request, &reply);
        say_reply(pusher, interval->name, &reply);
        if (judge(&reply) != ACCEPTED) {
            pusher->not_before =
                now() + RT_MIN(reply.retry_seconds, LONGEST_RETRY_AFTER_SECONDS) * RT_SECOND;
            return judge(&reply);
        }
        /* So that no part is sent twice, even after a restart. */
        mark->position = request.next;
        keep_note(pusher->keep, interval);
    }
    if (result < 0)
        return fail_to_read(pusher, interval, result, rt_strerror(result));
    pusher->accepted++;
    settle(interval);
    keep_note(pusher->keep, interval);
    return ACCEPTED;
}

static struct interval *choose(const struct keep *keep)
{
    struct interval *best = NULL;
    rt_vector_each(each, &keep->intervals)
        if ((*each)->mark.unsent && !(*each)->refused &&
            (!best || (*each)->failures / TRIES_IN_A_TURN < best->failures / TRIES_IN_A_TURN))
            best = *each;
    return best;
}

/* Between a half and the whole, so that a fleet does not return to a server all at once. */
static uint64_t back_off(unsigned failures)
{
    const uint64_t whole = RT_MIN(FIRST_BACK_OFF << RT_MIN(failures - 1, 10), LONGEST_BACK_OFF);
    return whole / 2 + whole / 2 / 1024 * (now() % 1021);
}

uint64_t pusher_work(struct pusher *pusher)
{
    struct interval *interval = choose(pusher->keep);
    const uint64_t due = RT_MAX(pusher->retry_at, pusher->not_before);
    if (!interval || (pusher->deadline &&
                      (pusher->failures >= LAST_TRIES || RT_MAX(due, now()) >= pusher->deadline)))
        return UINT64_MAX;
    if (due > now())
        return due;
    interval->in_flight = true;
    const enum verdict verdict = send_interval(pusher, interval);
    interval->in_flight = false;
    interval->refused = verdict == REFUSED;
    if (verdict == ACCEPTED || verdict == REFUSED) {
        pusher->failures = 0;
        return 0;
    }
    interval->failures++;
    pusher->failures = verdict == BARRED && pusher->deadline ? LAST_TRIES : pusher->failures + 1;
    pusher->retry_at = now() + back_off(pusher->failures);
    return 0;
}

/* A back-off longer than an interval could let --keep remove what the server would now take. */
void pusher_hurry(struct pusher *pusher)
{
    pusher->retry_at = 0;
}

void pusher_begin_last_try(struct pusher *pusher)
{
    pusher->deadline = now() + pusher->options->timeout_ns;
    pusher->failures = 0;
    pusher->retry_at = 0;
}
