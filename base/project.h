/* Which project a workspace belongs to. Runs in one project share caches, temp files and `last`. */
#pragma once

#define PROJECT_RULES_NAME "sysgate.ini"

/*
 * The nearest folder, from the real path `workspace` up to but not including HOME, that has a
 * sysgate.ini; else the nearest that has a .git; else the workspace. The caller frees it.
 */
char *project_of(const char *workspace);
