/*
 * The one decision: from a policy and the facts of an act to what becomes of it. A run takes the
 * facts from a call, `explain` from the disk, and `learn` and `check --replay` from a log. Deciding
 * changes nothing, asks nobody, and looks at nothing but its arguments.
 */
#pragma once

#include "rules/policy.h"
#include "rules/request.h"
#include "rules/rewrite.h"

#define RULE_PROTECTED "sysgate:protected"
#define RULE_INHERITED "sysgate:inherited"
#define RULE_OWN "sysgate:own"
#define RULE_FOLLOWED "sysgate:followed"
#define RULE_LOOPBACK "sysgate:loopback"
#define RULE_SSH "sysgate:ssh"
#define MISNAMED_CACHE_REASON "a package cache, by another name than its own"

enum act {
    ACT_NAMES = 1 << 0,     /* makes, moves or removes the name */
    ACT_REMOVES = 1 << 1,   /* only takes the name away */
    ACT_MKDIR = 1 << 2,     /* makes a folder there */
    ACT_FOLDER = 1 << 3,    /* makes something in the folder, or a folder at the name */
    ACT_OPENS = 1 << 4,     /* which an inherited descriptor may grant */
    ACT_LOCKS_OUT = 1 << 5, /* changes who may enter the folder */
    ACT_BINDS = 1 << 6,     /* makes a socket, at which the run has been let listen */
};

/* A fact that is left zero grants nothing, and a caller is then under nothing. */
struct facts {
    enum kind kind;
    unsigned acts;
    const char *name; /* the real path of a file or program; a variable; a call; a request's path */
    struct buffer aliases; /* the path at each link on the way, each with its NUL; borrowed */

    uint64_t under;  /* what the caller is under; see under.h */
    uint64_t inside; /* those of them for which policy_is_inside() holds */
    bool only_under; /* the other rules have had their say, or have none */

    const char *protection; /* why no rule can open it, or NULL */
    bool routine;           /* programs try that as a matter of course, and do without */
    bool own;               /* the run made this pipe, terminal or server */
    bool inherited;         /* the run was started with a descriptor that gives as much */
    bool followed;          /* the user's own settings name it */
    bool for_ssh;           /* an ssh secret needs it, so only the user's own rules can object */

    bool directory, ignores_case, foreign; /* as in struct path_subject */
    bool nameless;                         /* a pipe or memory, which no rule can match */
    bool outside_caches;                   /* caches are in force, and it lies in none */

    const char *granted_by; /* a rewrite or the proxy leads here, so it needs no allow */
    enum target target;     /* of that rewrite */
    char *seen;             /* in a stand-in: the path that the program knows */
    bool top;               /* it is the stand-in itself */

    struct endpoint endpoint; /* for connect, listen and request */
    bool datagram;
    const char *method;        /* of a request, whose connection has been permitted */
    bool any_port;             /* the kernel chose the port of a TCP server */
    char *host;                /* holds the endpoint's name, if nothing else does */
    struct buffer short_names; /* that name without each search domain, each with its NUL */

    const char *value; /* of a variable, or NULL */

    const char *invoked; /* for a command: the path given to exec */
    char *const *argv;
};

#define AUTO_FACTS CLEANUP(facts_free)

void facts_free(struct facts *facts);

struct decision {
    struct ruling ruling;
    const char *name;   /* which of the subject's names the ruling is on; it lies in the facts */
    const char *reason; /* of a denial that holds whatever the rules and the mode; else NULL */
    const char *masked_alias; /* the name that the ruling's mask is on, if not the real one */
    bool yields;        /* it would be allowed if it were `own` (a server) or `followed` (a file) */
    bool loopback_only; /* a server on every address, which must be kept to loopback */
    bool requests_only; /* a connection that is let through only so that its requests can be read */
};

struct decision policy_decide(const struct policy *policy, const struct facts *facts);
/* How far the request rules need to see into a connection to the endpoint. */
enum opening policy_decide_opening(const struct policy *policy, const struct facts *facts);
