/* The server's children: a run, from its start to the list of its changes, or a look-up. */
#pragma once

#include "audit/store.h"
#include "base/line_reader.h"
#include "mcp/child.h"
#include "mcp/elicit.h"

enum {
    MOST_PROCESSES = 8,
    MOST_OTHER_JOBS = 16,
};

enum job_kind {
    JOB_COMMAND, /* a run that lasts for one tool call */
    JOB_PROCESS, /* a run that outlasts the call that starts it */
    JOB_TRIAL,   /* a run that is called off once it is ready */
    JOB_LOOKUP,  /* another subcommand */
};

struct mcp_job {
    struct mcp_job *next;
    enum job_kind kind;
    size_t holders; /* it is freed once it is over and has none */
    bool listed;    /* a process whose end the client has yet to hear of, which holds it too */
    bool is_undo;   /* a look-up that changes files, and so is never cut short */
    struct child child;

    struct run_id id; /* empty until the run is ready */
    int64_t time_limit;
    int socket;
    struct line_reader heard; /* from the socket */
    struct forms forms;
    bool other_rules; /* it was called off, because its rules are not those of the server's start */
    bool stopped;     /* by the server */
    int64_t cut_at;
    json_t *result;    /* as from --result; NULL if it never got that far */
    struct child diff; /* started once the run has ended */
};

struct run_plan {
    enum job_kind kind;
    const char *script;
    int64_t time_limit; /* or 0; that of the rules holds if it is less */
    enum elicit_way way;
};

/* The caller is the job's one holder. NULL if it cannot start. */
struct mcp_job *job_start_run(const struct run_plan *plan, struct error *error);
struct mcp_job *job_start_lookup(const struct words *words, struct error *error);
bool job_is_over(const struct mcp_job *job);
/* Sends SIGTERM, and kills what is left a little later. */
void job_stop(struct mcp_job *job);
void job_kill(struct mcp_job *job);

/* The listed process with that id, or NULL. */
struct mcp_job *job_find_process(const char *id);
/* The log of a run that this server started, by its id or as "last"; or NULL. The caller frees it.
 */
char *job_log_path(const char *run);

/* Passes a client's response on to the run that it answers, if any does wait for it. */
void jobs_answer(const char *key, const json_t *result);
void jobs_kill(void);
bool jobs_are_over(void);
void jobs_watch(struct watch *watch);
void jobs_tend(void);
/* Frees those that are over and that nothing holds. */
void jobs_sweep(void);
