/* One thing that a recorded call needed leave for, which can be judged again by other rules. */
#pragma once

#include "rules/decision.h"

struct need {
    enum kind kind;
    const char *path;         /* of a file, a unix socket or a command's program; else NULL */
    struct endpoint endpoint; /* for connect, listen and request */
    char *const *argv;        /* for a command */
    const char *name;         /* of a variable or a system call; a request's path */
    const char *method;
    const char *program;        /* the base name of what made the call */
    uint64_t under;             /* what that was under, of the sections in these rules */
    const char *const *folders; /* in which it came under each, by number; any may be NULL */
    bool directory;             /* known to be one; if not, the disk is asked where it matters */
    bool creates;               /* the call makes the name */
    bool binds;                 /* for a socket, and the approval of that may cover it */
    bool removes;               /* the call takes the name away */
    bool renames;               /* and does so by moving it */
    bool foreign;               /* the path is another program's, in a temp folder */
    bool datagram;
    bool any_port;   /* the kernel chose the port, and will choose another next time */
    bool own;        /* the run's own server or its proxy, which only a deny closes */
    bool followed;   /* the user's own settings name the file */
    bool probe;      /* the call only asked whether it could, or does without */
    bool unanswered; /* the call was let through to a unix socket, and failed */
    bool refused;    /* in the run, a rule or a person said no to this very thing */
    bool by_content; /* and that was for what is in the file */
};

struct ruling need_judge(const struct policy *policy, const struct need *need);
/* Adds the narrowest pattern that names the subject. */
void need_pattern(const struct policy *policy, const struct need *need, struct buffer *out);
/* As request_format(). */
void need_format_request(const struct need *need, struct buffer *out);
/* By what is at the path now. */
bool need_is_folder(const char *path);
