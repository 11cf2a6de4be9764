/* The socket in a run's folder through which `sysgate attach` takes over its questions. */
#pragma once

#include "audit/writer.h"

/* The gate refuses every path with this base name, so no run can answer for itself or another. */
#define CONTROL_SOCKET_NAME "sysgate-control.sock"

/* If it fails, the run is whole but nobody can attach to it. */
void control_open(const struct audit_writer *audit);
/*
 * Most runs are never attached to, so the socket has no thread until control_serve(). Until then
 * the bell is a descriptor that is readable when somebody waits, and negative after it.
 */
int control_bell(void);
void control_serve(void);
/* Removes the socket; before audit_discard(), if that is called. Harmless if there is none. */
void control_close(void);

/* A socket of that name in the folder at `path`, and a connection to it. */
int control_listen(const char *path);
int control_connect(const char *path);
/* Whether the other end is the user's own, and no part of this run. */
bool control_is_owner_outside(int connection);
