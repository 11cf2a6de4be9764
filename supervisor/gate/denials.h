/* The distinct denials of a run: one notice each, and the list for the summary and --result. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    MOST_DENIALS = 1000
};

struct denial {
    const char *kind;    /* "read", or "syscall" */
    const char *subject; /* a path is absolute */
    const char *rule;
    const char *why; /* the rule's own reason, or NULL; it must outlive the run */
    const char *program;
    const char *remedy; /* what would permit it, or NULL */
    const char *reason; /* why, where no rule says, or what to know of the remedy; or NULL */
    bool enforced;
    bool noticed;
    uint64_t count;            /* of calls; a routine probe adds none */
    pid_t pid;                 /* that met it last */
    const struct label *label; /* of that process, or NULL */
    uint64_t order;            /* of that, among all denials */
    uint64_t call;             /* how many calls the run had made by then */
};

/* Paths beneath the workspace and home are shown short. Both must outlive the run. */
void denials_prepare(const char *workspace, const char *home, bool notices);
bool denials_are_noticed(void);
/*
 * Copies the denial, and prints a notice if it is new and there have not just been many. One that
 * goes to a process's own standard error, as tell.h has it, leaves the denial for the summary too.
 */
void denials_add(const struct denial *denial);
/* Keeps a copy of a routine probe's denial, while it is among the latest. */
void denials_add_probe(const struct denial *denial);
/* A process, or for 0 the run, has failed after so many calls: its last probes become denials. */
void denials_blame_probes(pid_t pid, uint64_t calls);

bool denials_include(const char *kind, const char *subject);
/* In order of first occurrence, or NULL past the last. For when the run is over. */
const struct denial *denials_at(size_t index);
/* "read ./.env (default:14, it may hold secrets) for node; to permit it: ...". The caller frees it.
 */
char *denial_describe(const struct denial *denial);
/* The subject, with the workspace as "./" and home as "~/". The caller frees it. */
char *denials_shorten(const char *subject);
/* "read ./.env": the latest denial of any of these processes, or NULL. The caller frees it. */
char *denials_latest(const pid_t *pids, size_t count);
