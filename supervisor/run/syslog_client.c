/* The connection to a syslog collector. */
#include "supervisor/run/syslog_client.h"

#include <netdb.h>
#include <poll.h>

#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "supervisor/network/address.h"

enum {
    CONNECT_SECONDS = 5
};

static int parse_path(const char *path, const char *cwd, struct syslog_client *out,
                      struct error *error)
{
    out->path = path[0] == '/' ? must_copy(path) : must_format("%s/%s", cwd, path);
    if (strlen(out->path) >= sizeof((struct sockaddr_un *)NULL)->sun_path)
        return error_set(error, ENAMETOOLONG, "--syslog: %s is too long for a socket's path",
                         out->path);

    /* Under systemd /dev/log is a link to this, which is /run/systemd/journal/dev-log. */
    AUTO_FREE char *real = realpath(out->path, NULL);
    out->journal = text_equal(path_base_name(real ?: out->path), "dev-log");
    return 0;
}

static bool parse_host(const char *text, struct syslog_client *out)
{
    const char *colon = strrchr(text, ':');
    char *rest;

    if (!colon || colon[1] < '1' || colon[1] > '9' || strtol(colon + 1, &rest, 10) > UINT16_MAX ||
        *rest)
        return false;

    size_t bracket = text[0] == '[' && colon[-1] == ']';
    size_t length = (size_t)(colon - text) - 2 * bracket;
    out->host = must_copy_bytes(text + bracket, length);
    out->port = must_copy(colon + 1);
    return length > 0 && !strpbrk(out->host, bracket ? "[]/ " : "[]/ :");
}

int syslog_client_parse(const char *target, const char *cwd, struct syslog_client *out,
                        struct error *error)
{
    const char *path = strchr(target, '/') && (target[0] == '/' || !strchr(target, ':'))
                           ? target
                           : text_after(target, "unix:");
    const char *host = text_after(target, "tcp://");

    *out = (struct syslog_client){.fd = -1};
    if (path && *path)
        return parse_path(path, cwd, out, error);
    if (!host)
        host = text_after(target, "tcp:");
    if (parse_host(host ? host : target, out))
        return 0;
    return error_set(error, EINVAL, "--syslog takes unix:PATH or tcp:HOST:PORT, not \"%s\"",
                     target);
}

/* The time limit is for connecting only: a slow collector is waited for. */
static int dial(const struct sockaddr *address, socklen_t length, int type)
{
    AUTO_CLOSE int fd = or_errno(socket(address->sa_family, type | SOCK_CLOEXEC, 0));
    const struct timeval limit = {CONNECT_SECONDS, 0}, none = {0, 0};

    if (fd < 0)
        return fd;
    if (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) < 0 ||
        connect(fd, address, length) < 0 ||
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &none, sizeof none) < 0)
        return errno == EINPROGRESS ? -ETIMEDOUT : negative_errno();
    return take_descriptor(&fd);
}

static int dial_path(struct syslog_client *collector)
{
    struct address address = address_of_path(collector->path);
    int fd = dial(&address.any, address.length, SOCK_DGRAM);

    collector->datagrams = fd != -EPROTOTYPE;
    return collector->datagrams ? fd : dial(&address.any, address.length, SOCK_STREAM);
}

static int dial_host(const struct syslog_client *collector)
{
    const struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found;
    int fd = -EHOSTUNREACH;

    if (getaddrinfo(collector->host, collector->port, &wanted, &found) != 0)
        return fd;
    for (const struct addrinfo *each = found; each && fd < 0; each = each->ai_next)
        fd = dial(each->ai_addr, each->ai_addrlen, SOCK_STREAM);
    freeaddrinfo(found);
    return fd;
}

static int transmit(struct syslog_client *collector, struct span messages)
{
    const char *end = messages.start + messages.length;

    /* TCP would take one more write after the collector has gone, and lose it. */
    if (poll(&(struct pollfd){collector->fd, POLLRDHUP, 0}, 1, 0) > 0)
        return -ECONNRESET;
    for (const char *next = messages.start; next < end;) {
        const char *stop = collector->datagrams ? rawmemchr(next, '\n') : end;
        ssize_t sent =
            TEMP_FAILURE_RETRY(send(collector->fd, next, (size_t)(stop - next), MSG_NOSIGNAL));

        if (sent < 0)
            return negative_errno();
        collector->used = true;
        next += sent + collector->datagrams;
    }
    return 0;
}

static int try_send(struct syslog_client *collector, struct span messages)
{
    if (collector->fd < 0)
        collector->fd = collector->path ? dial_path(collector) : dial_host(collector);

    int result = collector->fd < 0 ? collector->fd : transmit(collector, messages);
    if (result < 0) {
        collector->breaks += collector->used;
        collector->used = false;
        close_descriptor(&collector->fd);
    }
    return result;
}

int syslog_client_send(struct syslog_client *collector, struct span messages)
{
    bool was_connected = collector->fd >= 0;
    int result = try_send(collector, messages);

    /* That an old connection is dead says nothing of whether the collector is back. */
    return result < 0 && was_connected ? try_send(collector, messages) : result;
}
