/*
 * Where git finds things, by gitrepository-layout(5). Git takes any folder for a repository that
 * has the right names in it, whatever it is called, so these functions look at the disk.
 */
#pragma once

#include <limits.h>
#include <stddef.h>

#include "base/map.h"
#include "supervisor/guarded/guarded.h"

enum {
    /* Beyond this, the paths of a repository's settings may be too long for the kernel. */
    LONGEST_REPOSITORY = PATH_MAX - 1024
};

/* Whether anything is at `name` in the folder, or will be after the `move`, which may be NULL. */
bool folder_has(const char *folder, const char *name, const struct relocation *move);
/* Whether the folder is missing, or has nothing in it but `name`. */
bool folder_has_only(const char *folder, const char *name);
uint32_t path_depth(const char *path);

bool git_is_folder(const char *folder, const struct relocation *move);
/* Whether the path ends in one of the names that make a folder a git folder. */
bool git_is_sign(const char *path);
/* Whether making `path` would turn the folder that holds it into one. */
bool git_is_completed_by(const char *path);

/*
 * Fails if the path is in a repository that lies beyond LONGEST_REPOSITORY, where a run could move
 * one to be rid of what its settings name. `cleared` is a set of the folders that are no such.
 */
int git_none_too_deep(const char *path, struct map *cleared);

/* What the path is to git. Unless that is nothing, `*folder_length` is that of its git folder. */
struct guarded git_role(const char *path, bool is_link, const struct relocation *move,
                        size_t *folder_length);

/* The caller frees each of these. They are NULL where there is none. */

/* The git folder that keeps refs at or above `path`, or of which `path` is the HEAD. */
char *git_folder_of_ref(const char *path);
/* The real path of the git folder that the work tree's .git is, or leads to. */
char *git_folder_of(const char *work_tree);
/* For a .git file that leads nowhere: where it would, if what has been moved were put back. */
char *git_folder_meant_by(const char *work_tree);
/* Where the refs, objects and settings are: for a linked work tree, in the main one's folder. */
char *git_common_folder(const char *git_folder);
/* The nearest folder above `path` that has a .git. */
char *git_work_tree_of(const char *path);
/* Where `named` leads from the folder, provided that no link has a say in that. */
char *path_without_links(const char *folder, const char *named);
/* The path that the text of a .git file gives. */
char *git_pointer_target(const char *text);
