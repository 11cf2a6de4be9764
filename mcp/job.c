/* The server's children: a run, from its start to the list of its changes, or a look-up. */
#include "mcp/job.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/text.h"
#include "mcp/settings.h"
#include "supervisor/run/parent_socket.h"

enum {
    GRACE_MS = 2000,
    LONGEST_RESULT = 64 << 20,
    DIFF_LIMIT = 32 << 20,
    REMEMBERED_RUNS = 4096,
};

static struct mcp_job *jobs;
/* The only runs whose logs a client can reach. */
static struct run_id started[REMEMBERED_RUNS];
static size_t started_count;

static int check_room(enum job_kind kind, struct error *error)
{
    AUTO_BUFFER struct buffer ids = {0};
    size_t count = 0;

    for (const struct mcp_job *job = jobs; job; job = job->next) {
        if ((job->kind == JOB_PROCESS) != (kind == JOB_PROCESS) ||
            (job_is_over(job) && !job->listed))
            continue;
        buffer_format(&ids, "%s%s", count++ ? ", " : "", job->id.text);
    }
    if (kind == JOB_PROCESS && count >= MOST_PROCESSES)
        return error_set(error, EAGAIN,
                         "there are %d processes, which is the limit; stop one of them: %s",
                         MOST_PROCESSES, buffer_text(&ids));
    if (kind != JOB_PROCESS && count >= MOST_OTHER_JOBS)
        return error_set(error, EAGAIN,
                         "%d calls are running, which is the limit; try again when one has ended",
                         MOST_OTHER_JOBS);
    return 0;
}

static struct mcp_job *start(enum job_kind kind, const struct words *words, struct error *error)
{
    int ends[2] = {-1, -1};

    if (check_room(kind, error) < 0)
        return NULL;

    struct mcp_job *job = must_allocate(1, sizeof *job);
    int result =
        kind == JOB_LOOKUP ? 0 : or_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
    AUTO_CLOSE int theirs = ends[1];
    *job = (struct mcp_job){
        .next = jobs,
        .kind = kind,
        .child = CHILD_NONE,
        .socket = ends[0],
        .forms = {.run = job->id.text, .socket = ends[0], .waiting = json_object()},
        .cut_at = NEVER,
        .diff = CHILD_NONE,
    };
    jobs = job;
    if (result == 0)
        result = child_start(&job->child, words, theirs, mcp_settings.output_limit);
    if (result < 0) {
        error_system(error, result, "cannot start a process");
        return NULL;
    }
    job->holders = 1;
    return job;
}

struct mcp_job *job_start_lookup(const struct words *words, struct error *error)
{
    return start(JOB_LOOKUP, words, error);
}

/* The client's text comes after "--", so only the shell inside the run ever reads it. */
struct mcp_job *job_start_run(const struct run_plan *plan, struct error *error)
{
    int64_t time_limit = MIN(plan->time_limit ?: NEVER, mcp_settings.time_limit ?: NEVER);
    AUTO_WORDS struct words words = {0};

    words_add(&words, "run");
    words_add_all(&words, &mcp_settings.rule_options);
    words_add_all(&words, &mcp_settings.run_options);
    words_take(&words, must_format("--tether=%d", CHILD_PARENT_SOCKET));
    if (time_limit != NEVER)
        words_take(&words, must_format("--limit=time=%" PRId64 "ms", time_limit));
    /* The result comes too late to tell of what a process is denied, so that has the notices. */
    if (plan->kind != JOB_PROCESS)
        words_add(&words, "--quiet");
    for (const char *const *word = (const char *[]){"--", mcp_settings.shell, "-c", "--", NULL};
         *word; word++)
        words_add(&words, *word);
    words_add(&words, plan->script);

    struct mcp_job *job = start(plan->kind, &words, error);
    if (job) {
        job->time_limit = time_limit;
        job->listed = plan->kind == JOB_PROCESS;
        job->forms.way = mcp_settings.has_decider ? ELICIT_NEVER : plan->way;
    }
    return job;
}

bool job_is_over(const struct mcp_job *job)
{
    return !job->child.pid && !job->diff.pid;
}

void job_stop(struct mcp_job *job)
{
    if (!job->child.pid || job->stopped)
        return;
    job->stopped = true;
    job->cut_at = clock_milliseconds() + GRACE_MS;
    child_signal(&job->child, SIGTERM);
}

/* A supervisor that was itself killed could not finish its log, or take back the run's changes. */
void job_kill(struct mcp_job *job)
{
    job->stopped |= job->child.pid != 0;
    job->cut_at = NEVER;
    if (job->kind == JOB_LOOKUP && !job->is_undo)
        child_signal(&job->child, SIGKILL);
    else if (job->socket >= 0)
        shutdown(job->socket, SHUT_WR);
}

struct mcp_job *job_find_process(const char *id)
{
    struct mcp_job *job = jobs;

    while (job && !(job->listed && *id && text_equal(job->id.text, id)))
        job = job->next;
    return job;
}

static char *log_path_of(const struct run_id *id)
{
    AUTO_FREE char *folder = store_folder(id);

    return folder ? must_format("%s/" STORE_LOG_NAME, folder) : NULL;
}

char *job_log_path(const char *run)
{
    for (size_t back = 1; back <= MIN(started_count, REMEMBERED_RUNS); back++) {
        const struct run_id *id = &started[(started_count - back) % REMEMBERED_RUNS];

        if (text_equal(run, "last") || text_equal(run, id->text))
            return log_path_of(id);
    }
    return NULL;
}

/* Each run reads the rules anew, so it is what it has read that is compared, with no gap after. */
static void take_announcement(struct mcp_job *job, const json_t *announcement)
{
    char order = job->forms.way == ELICIT_NEVER ? PARENT_SOCKET_START : PARENT_SOCKET_START_ASKING;

    snprintf(job->id.text, sizeof job->id.text, "%s", value_text(announcement, "run"));
    job->other_rules = !value_is(announcement, "rules", mcp_settings.rules_digest.hex);
    if (job->other_rules || job->kind == JOB_TRIAL)
        job_kill(job);
    else if (send(job->socket, &order, 1, MSG_DONTWAIT | MSG_NOSIGNAL) == 1)
        started[started_count++ % REMEMBERED_RUNS] = job->id;
}

static void take_line(struct mcp_job *job, struct span line)
{
    if (forms_take_line(&job->forms, line))
        return;

    AUTO_JSON json_t *object = json_loadb(line.start, line.length, 0, NULL);
    if (value_text(object, "run"))
        take_announcement(job, object);
    else if (json_object_get(object, "exit") && !job->result)
        job->result = take_pointer(&object);
}

static void hear(struct mcp_job *job)
{
    while (job->socket >= 0 && poll(&(struct pollfd){job->socket, POLLIN, 0}, 1, 0) > 0) {
        long length = line_reader_fill(&job->heard, job->socket, LONGEST_RESULT);

        if (length <= 0) {
            close_descriptor(&job->socket);
            job->forms.socket = -1;
        }
        for (struct span line; line_reader_next(&job->heard, &line);)
            if (line.length <= LONGEST_RESULT)
                take_line(job, line);
    }
}

/* By its log's path, since a bare id could also be the name of a file that the run has made. */
static void start_diff(struct mcp_job *job)
{
    AUTO_WORDS struct words words = {0};
    AUTO_FREE char *log = log_path_of(&job->id);

    words_add(&words, "diff");
    words_add(&words, "--json");
    words_add(&words, log ?: "");
    child_start(&job->diff, &words, -1, DIFF_LIMIT);
}

static void tend(struct mcp_job *job)
{
    bool was_running = job->child.pid;

    child_tend(&job->child);
    child_tend(&job->diff);
    hear(job);
    if (clock_milliseconds() >= job->cut_at)
        job_kill(job);
    if (!was_running || job->child.pid)
        return;
    forms_withdraw_all(&job->forms);
    if (job->result && mcp_settings.lists_changes && (job->holders || job->listed))
        start_diff(job);
}

void jobs_answer(const char *key, const json_t *result)
{
    for (struct mcp_job *job = jobs; job; job = job->next)
        if (job->forms.way == ELICIT_BY_REQUEST)
            forms_answer(&job->forms, key, result);
}

void jobs_kill(void)
{
    for (struct mcp_job *job = jobs; job; job = job->next) {
        job->listed = false;
        job_kill(job);
    }
}

bool jobs_are_over(void)
{
    for (const struct mcp_job *job = jobs; job; job = job->next)
        if (!job_is_over(job))
            return false;
    return true;
}

void jobs_watch(struct watch *watch)
{
    for (const struct mcp_job *job = jobs; job; job = job->next) {
        child_watch(&job->child, watch);
        child_watch(&job->diff, watch);
        watch_descriptor(watch, job->socket, POLLIN);
        watch_time(watch, job->cut_at);
    }
}

void jobs_tend(void)
{
    for (struct mcp_job *job = jobs; job; job = job->next)
        tend(job);
}

void jobs_sweep(void)
{
    for (struct mcp_job **link = &jobs, *job; (job = *link);) {
        if (job->holders || job->listed || !job_is_over(job)) {
            link = &job->next;
            continue;
        }
        *link = job->next;
        child_free(&job->child);
        child_free(&job->diff);
        close_descriptor(&job->socket);
        line_reader_free(&job->heard);
        json_decref(job->forms.waiting);
        json_decref(job->result);
        free(job);
    }
}
