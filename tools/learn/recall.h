/* Reads recorded runs back as what each call needed, for learn and check --replay. */
#pragma once

#include "base/map.h"
#include "tools/learn/need.h"
#include "tools/learn/placement.h"
#include "tools/log/traversal.h"
#include "tools/ruleset/view.h"

enum {
    MOST_NEEDS = 16 /* of one call: a script, its command, its interpreters and their loader */
};

/* One call that the rules had a say in, or one withheld variable. It is valid until the next. */
struct recalled {
    enum verdict verdict; /* of the run's own rules, enforced or not */
    struct need needs[MOST_NEEDS];
    size_t count;
};

struct recall {
    struct traversal traversal;
    struct entry first; /* the first record, until recall_next() is called */
    bool first_pending;
    struct cursor withheld;  /* the variables in it that are still to be recalled */
    const char *workspace;   /* of the rules */
    char *old_workspace;     /* of the run, if paths in it are to move to the other */
    struct map old_rules;    /* "FILE:LINE" -> struct old_rule */
    struct map interpreters; /* a program's path -> the next that the kernel loads */
    struct map ports;        /* that the run has bound */
    struct placement placement;
    struct buffer path, to, exe, host, address, rule, words;
    char **argv;
    uint64_t rewritten; /* calls that a rewrite decided, which are passed over */
    bool as_run;        /* the rules will stay as they are, so one approval may cover another */
    bool limited;       /* the run reached a limit */
};

#define AUTO_RECALL CLEANUP(recall_close)

/* Loads `*rules` if that is still zeroed: by default, for the workspace that the run had. */
int recall_open(struct recall *recall, const char *run, const struct rule_request *request,
                struct rules *rules, struct error *error);
bool recall_next(struct recall *recall, struct recalled *out);
/* As traversal_conclude(), and says what else was not recalled. */
int recall_conclude(const struct recall *recall);
void recall_close(struct recall *recall);
