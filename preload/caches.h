/*
 * Shows calls that are not trapped, such as stat, the same package caches that trapped calls see:
 * the project's own files over the user's. A signal handler may be the caller. It grants nothing.
 */
#pragma once

#include <linux/limits.h>
#include <stdbool.h>

/* A quick test, for a path that the kernel has been able to read. False rules a cache out. */
bool caches_may_hold(int directory, const char *path, bool failed);
/* If the path is a cache's, gives the absolute one by which the kernel finds what it means. */
bool caches_choose(int directory, const char *path, bool follows, char out[static PATH_MAX]);
/* Turns a path among the project's own files into the one that the program knows, in place. */
void caches_unmirror(char *path);
/* After the working directory has changed. */
void caches_note_move(void);
