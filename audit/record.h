/* One line of the audit log. Members that are NULL or 0 are left out of it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"

enum {
    AUDIT_FORMAT = 1,
    AUDIT_LINE_LIMIT = 32 << 20, /* with its newline */
    AUDIT_TEXT_LIMIT = 64 << 10, /* bytes of one path or name, before escaping */
    AUDIT_ARGV_LIMIT = 2 << 20,  /* bytes of an argument list, with a NUL after each */
};

/* For a member whose 0 or false is worth writing. */
struct stated {
    bool is_set;
    int64_t value;
};

static inline struct stated stated(int64_t value)
{
    return (struct stated){true, value};
}

struct record {
    const char *op;
    pid_t pid;
    pid_t ppid;
    uint32_t step;
    const char *exe;
    const char *path;
    const char *to;
    const char *access;
    char *const *argv; /* ends with NULL */
    const char *cwd;
    const char *host;
    const char *addr;
    int port;             /* written whenever `addr` is an IP address */
    const char *protocol; /* "tcp", "udp" or "unix" */
    const char *name;     /* of a system call, an extended attribute or a limit */
    const char *verdict;
    const char *kind; /* the kind of access that was denied, or would have been */
    const char *rule;
    const char *would;
    const char *asked;
    const char *guard;  /* the rule that would have stopped a call that failed by itself */
    const char *reason; /* why sysgate itself refused, in words */
    bool probe;         /* a routine denial, which got no notice */
    int error;          /* an errno, positive */

    /* Of a file call. */
    const char *seen, *seen_to; /* `path` and `to` before a rewrite */
    const char *target;         /* of a symlink */
    struct stated size, mode;
    bool directory, created, exchange;
    bool draft;               /* the change went to a draft of a guarded file */
    bool masked, would_mask;  /* the caller got a masked copy; or would have, but was observed */
    bool with_authority;      /* it got a bundle of roots with the run's own added */
    bool by_content;          /* the denial went by what is in the file */
    bool foreign, to_foreign; /* another program's, in a temp folder */
    const char *via;          /* who reported a read that the supervisor did not see */

    /* Of a process. */
    char *const *under;            /* the commands of the sections that it is under */
    const struct buffer *withheld; /* the variables that an exec lost, as a string list */
    char *const *to_argv;          /* after a rewrite */
    const char *interpreter;
    const char *exe_hash, *interpreter_hash;
    struct stated confirmed;
    bool ppid_unknown;
    pid_t ancestor;
    struct stated target_pid, exit, signal;

    /* Of a connection or a look-up. */
    struct stated connected, proxy_port, sent, received;
    const char *type, *rcode;
    const struct buffer *answers; /* a string list */

    /* Of a request. The query in `url` is masked as it is written. */
    const char *method, *url;
    int status;
    /* String lists of names: the secrets that it carried, and those that it had no right to. */
    const struct buffer *secrets, *misdirected;

    /* Of a signature by the user's ssh agent. The keys are given as fingerprints. */
    const char *fingerprint, *host_key;
    const char *login, *namespace;

    /* Of a question. */
    const char *answer, *scope;
    struct stated waited_ms;

    const char *value; /* of a limit */
    const char *stack; /* the JSON array that questions show too */
    /* Of a start or an end, which describe a whole run: members as JSON, without braces. */
    const char *summary;
};
