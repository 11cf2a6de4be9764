/*
 * --tether N: a socket to the program that started the run, which is `sysgate mcp` or a library of
 * sdk/. Once all is ready, the run sends {"run":ID,"rules":DIGEST} and waits for one byte. It sends
 * {"started":true} when its log has begun. Questions may follow, as on the control socket, and last
 * comes the object of --result. A run that does not start ends with
 * {"refused":WHAT,"message":TEXT}. The end of the socket's input kills the run, which still writes
 * its end record. In the order in which a run calls them; without the option they do nothing.
 */
#pragma once

#include "supervisor/run/run.h"

enum {
    PARENT_SOCKET_START = 's',
    PARENT_SOCKET_START_ASKING = 'a', /* and send the questions here */
};

enum refusal {
    REFUSAL_RULES,
    REFUSAL_START,
};

/* As error_report(), and also tells the other end of `tether`, which may be NULL. */
int parent_socket_refuse(const char *tether, enum refusal refusal, const struct error *error);
/* Before the command's inheritance is listed, which this keeps the socket out of. */
int parent_socket_claim(const struct run_options *options, struct error *error);
/* Before the start record. Fails if the other end does not want the run. */
int parent_socket_await_start(const struct run *run, struct error *error);
int parent_socket_hold(const struct run *run);
/* Once the run is over. Makes the socket its result file. */
void parent_socket_release(struct run *run);
