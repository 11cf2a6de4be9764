/* What --sign, --syslog and --events-fd add to a run. */
#include "supervisor/run/evidence.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/utsname.h>

#include "audit/key.h"
#include "audit/syslog.h"
#include "base/file.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "supervisor/resolve/name.h"
#include "supervisor/run/log_follower.h"
#include "supervisor/run/syslog_client.h"
#include "supervisor/workers/task.h"

enum {
    CHECKPOINT_SECONDS = 2
};

static int send_to_syslog(struct log_follower *feed, struct span line);
static int write_event(struct log_follower *feed, struct span line);

/* Static, because a thread that a receiver has blocked outlasts the run. */
static struct evidence_options given;

static struct {
    struct key *key;
    bool exposed;               /* to other users, by its mode */
    char *named, *real;         /* absolute paths; a pipe has no real one */
    pthread_mutex_t lock;       /* guards `audit` */
    struct audit_writer *audit; /* while checkpoints may be added to it */
} signing = {.lock = PTHREAD_MUTEX_INITIALIZER};

static struct {
    struct log_follower feed;
    struct syslog_client collector;
    struct utsname system;
    char *run;
    struct buffer messages;
} copying = {.feed = {send_to_syslog, .retries = true, .idle_ms = 2000, .most_ms = 5000}};

static struct {
    struct log_follower feed;
    int fd;
    char *path; /* if the descriptor is of a file that has a name */
    struct buffer line;
} events = {.feed = {write_event, .idle_ms = 5000}};

/* Closes what would be inherited of `file`. Returns false if a standard stream is that file. */
static bool withhold(struct inheritance *inheritance, const struct stat *file)
{
    bool withheld = true;
    size_t kept = 0;

    for (size_t i = 0; i < inheritance->count; i++) {
        int fd = inheritance->fds[i];
        struct stat other;
        bool same = fstat(fd, &other) == 0 && same_file(file, &other);

        if (same && fd > STDERR_FILENO) {
            close(fd);
            continue;
        }
        withheld &= !same;
        inheritance->fds[kept++] = fd;
    }
    inheritance->count = kept;
    return withheld;
}

static int claim_key(const char *cwd, struct inheritance *inheritance, struct error *error)
{
    AUTO_CLOSE int fd = open(given.key, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct stat file;

    if (fd < 0 || fstat(fd, &file) < 0)
        return error_system(error, negative_errno(), "cannot open it");
    if (!S_ISREG(file.st_mode) && !S_ISFIFO(file.st_mode))
        return error_set(error, EINVAL, "it is not a file");
    if (file.st_nlink > 1)
        return error_set(error, EMLINK, "it has another name, by which the run could read it");
    signing.named = must_format("%s/%s", given.key[0] == '/' ? "" : cwd, given.key);
    signing.real = realpath(given.key, NULL);
    /* A pipe is empty by the time that the command could read it. */
    if (!withhold(inheritance, &file) && S_ISREG(file.st_mode))
        return error_set(error, EINVAL, "it is also the command's input or output");
    signing.exposed = S_ISREG(file.st_mode) && file.st_mode & S_IROTH;
    return key_read(fd, &signing.key, error);
}

/* Takes the number out of the list. False if it is not there. */
static bool disinherit(struct inheritance *inheritance, long fd)
{
    for (size_t i = 0; i < inheritance->count; i++) {
        if (inheritance->fds[i] == fd) {
            inheritance->fds[i] = inheritance->fds[--inheritance->count];
            return true;
        }
    }
    return false;
}

static int claim_events(struct inheritance *inheritance, struct error *error)
{
    char *rest;
    long number = strtol(given.events_fd, &rest, 10);
    struct stat file;

    if (*rest || number <= STDERR_FILENO)
        return error_set(error, EINVAL, "--events-fd takes a descriptor from 3 up, not \"%s\"",
                         given.events_fd);
    events.fd = (int)number;
    if (!disinherit(inheritance, number) || (fcntl(events.fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return error_set(error, EBADF, "--events-fd: descriptor %s is not open for writing",
                         given.events_fd);
    if (fcntl(events.fd, F_SETFD, FD_CLOEXEC) < 0 || fstat(events.fd, &file) < 0)
        return error_system(error, negative_errno(), "--events-fd %d", events.fd);
    if (S_ISCHR(file.st_mode))
        return 0;

    /* A shell's >(...) leaves a second descriptor of the same pipe open. */
    AUTO_FREE char *link = must_format("/proc/self/fd/%d", events.fd);
    if (withhold(inheritance, &file))
        events.path = realpath(link, NULL);
    else
        say("--events-fd %d is also the command's input or output, so it can forge events",
            events.fd);
    return 0;
}

int evidence_claim(const struct evidence_options *options, const char *cwd,
                   struct inheritance *inheritance, struct error *error)
{
    given = *options;

    int result =
        given.syslog ? syslog_client_parse(given.syslog, cwd, &copying.collector, error) : 0;
    if (result == 0 && given.events_fd)
        result = claim_events(inheritance, error);
    if (result == 0 && given.key && (result = claim_key(cwd, inheritance, error)) < 0)
        error_wrap(error, result, "cannot sign with %s", given.key);
    return result;
}

void evidence_guard(struct self_protection *guard)
{
    if (signing.real) {
        self_protection_hide(guard, signing.named, "the signing key");
        self_protection_hide(guard, signing.real, "the signing key");
    }
    if (copying.collector.path)
        self_protection_keep(guard, copying.collector.path, "the syslog socket");
    if (events.path)
        self_protection_keep(guard, events.path, "the run's events");
}

/* A checkpoint that cannot be written fails the next record too, which ends the run. */
static bool add_checkpoint(bool last)
{
    HOLD(&signing.lock);

    if (signing.audit)
        audit_checkpoint(signing.audit);
    if (last)
        signing.audit = NULL;
    return signing.audit;
}

const struct key *evidence_key(void)
{
    return signing.key;
}

void evidence_abandon(void)
{
    add_checkpoint(true);
}

static void seal_by_time(void *context)
{
    (void)context;
    do
        sleep(CHECKPOINT_SECONDS);
    while (add_checkpoint(false));
}

static int start_signing(struct audit_writer *audit, struct error *error)
{
    int result = key_decode(signing.key, error);

    if (result < 0)
        return result;
    if (!key_is_private(signing.key))
        return error_set(error, EINVAL, "it is a public key, and signing takes the private one");
    if (signing.exposed)
        say("other users may read the signing key %s; \"chmod 600\" stops that", given.key);
    audit_sign(audit, signing.key);
    signing.audit = audit;
    result = task_start(seal_by_time, NULL);
    return result < 0 ? error_system(error, result, "cannot start a thread") : 0;
}

static int send_to_syslog(struct log_follower *feed, struct span line)
{
    struct buffer *messages = &copying.messages;

    (void)feed;
    buffer_truncate(messages, 0);
    if (copying.collector.journal)
        syslog_add_journal_messages(messages, getpid(), line);
    else
        syslog_add_messages(messages, copying.system.nodename, copying.run, line);
    return syslog_client_send(&copying.collector,
                              (struct span){buffer_text(messages), messages->length});
}

/* The descriptor's flags are shared with whoever passed it, so it is left to block. */
static int write_event(struct log_follower *feed, struct span line)
{
    struct buffer *text = &events.line;
    int result = 0;

    buffer_truncate(text, 0);
    buffer_add(text, line.start, line.length);
    buffer_add_byte(text, '\n');
    for (size_t done = 0; done < text->length && result == 0; done += PIPE_BUF) {
        if (done)
            log_follower_progress(feed);
        result = file_write_all(events.fd, text->data + done, MIN(text->length - done, PIPE_BUF));
    }
    return result;
}

int evidence_sign(struct audit_writer *audit, struct error *error)
{
    int result = given.key ? start_signing(audit, error) : 0;

    return result < 0 ? error_wrap(error, result, "cannot sign with %s", given.key) : 0;
}

int evidence_start(struct audit_writer *audit, struct error *error)
{
    int result = 0;

    if (given.syslog) {
        uname(&copying.system);
        copying.run = must_copy(audit_id(audit));
        result = log_follower_start(&copying.feed, audit_path(audit), error);
    }
    if (result == 0 && given.events_fd)
        result = log_follower_start(&events.feed, audit_path(audit), error);
    return result;
}

void evidence_settle(struct audit_writer *audit, struct buffer *end)
{
    /* With a seal just before it, a change to the end record is told from one to the rest. */
    add_checkpoint(true);
    if (!given.syslog)
        return;

    uint64_t count = audit_count(audit);
    uint64_t sent = log_follower_drain(&copying.feed, count).delivered;
    json_begin_object(end, "syslog");
    json_add_text(end, "target", given.syslog);
    json_add_integer(end, "sent", (int64_t)sent);
    json_add_integer(end, "lost", (int64_t)(count - sent));
    json_add_integer(end, "gaps", copying.collector.breaks + (sent < count));
    json_end_object(end);
}

static void drain_and_tell(struct log_follower *feed, uint64_t count, const char *option,
                           const char *value)
{
    struct log_follower_outcome outcome = log_follower_drain(feed, count);

    if (outcome.delivered < count)
        say("%s %s missed the last %" PRIu64 " of %" PRIu64 " records (%s); the log has them all",
            option, value, count - outcome.delivered, count,
            outcome.failure == -ETIME ? "it was too slow" : strerror(-outcome.failure));
}

void evidence_finish(struct audit_writer *audit)
{
    if (given.syslog)
        drain_and_tell(&copying.feed, audit_count(audit), "--syslog", given.syslog);
    if (given.events_fd)
        drain_and_tell(&events.feed, audit_count(audit), "--events-fd", given.events_fd);

    unsigned breaks = copying.collector.breaks;
    if (breaks)
        say("the connection to %s broke %u time%s, so its copy of the log may have %s",
            given.syslog, breaks, breaks == 1 ? "" : "s", breaks == 1 ? "a gap" : "gaps");
}
