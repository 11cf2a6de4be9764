/*
 * Where the state folder keeps what each project's runs have written to package caches:
 *
 *     caches/ID/            for one project; each of its runs holds a shared lock on it
 *         project           the project's path; its time is that of the latest use
 *         files/PATH        the project's own version of the absolute PATH
 *         removed/PATH      an empty file for each real entry that a run has removed
 *         synced/           when each of the trees in files/ last caught up with the real one
 */
#pragma once

#define CACHE_STORE "caches"
#define CACHE_PROJECT "project"
#define CACHE_FILES "files"
#define CACHE_REMOVED "removed"
#define CACHE_SYNCED "synced"

/*
 * The workspace's project, or a nearer folder that has been one and still has its files. `state`
 * may be NULL. The caller frees it.
 */
char *cache_store_project(const char *state, const char *workspace, const char *project);
/* The path of the project's folder, which need not exist. The caller frees it. */
char *cache_store_name(const char *state, const char *project);
/* Returns the project's folder, made if need be and locked. The caller frees `*path`, a real one.
 */
int cache_store_open(const char *state, const char *project, char **path);
