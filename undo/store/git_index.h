/*
 * What git's index stages. "git status" writes the index anew whenever it has learnt a file's time,
 * so two indexes can differ in every entry and yet mean the same.
 */
#pragma once

/* A digest of the paths, modes and objects, which the caller frees; NULL if it is no index. */
char *git_index_digest(int fd);
/* The same for the file `name` in `folder`, if that is where git keeps an index. */
char *git_index_digest_at(int folder, const char *name);
