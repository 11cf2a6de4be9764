/* A run's questions, as forms that the client puts before its user. */
#pragma once

#include "audit/scan.h"
#include "mcp/value.h"

enum elicit_way {
    ELICIT_NEVER,
    ELICIT_BY_REQUEST, /* the server sends one for each question, as it comes */
    ELICIT_BY_RESULT,  /* they wait for a tool call whose result can carry them */
};

/* The questions of one run. */
struct forms {
    enum elicit_way way;
    const char *run;
    int socket;      /* where answers go; not owned */
    json_t *waiting; /* an elicitation/create for each, by its key */
};

/* Takes a line from the run's socket, if it is a question or withdraws one. */
bool forms_take_line(struct forms *forms, struct span line);
/* Anything but a form that was accepted with a known answer denies. An unknown key is ignored. */
void forms_answer(struct forms *forms, const char *key, const json_t *result);
void forms_deny_all(struct forms *forms);
void forms_withdraw_all(struct forms *forms);
