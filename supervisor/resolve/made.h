/*
 * What this run, and the other runs of its project or session, have made in temp folders. Files are
 * known by identity and not by name, so a stranger's file gains nothing by taking a name, or an
 * inode number, that was once the run's.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

struct birth {
    uint64_t device, inode;
    uint64_t stamp; /* of its time of birth and its generation; 0 if the file system has neither */
    mode_t mode;
    nlink_t links;
};

/* Before threads start. Touches no file. */
void made_prepare(const char *workspace, const char *project);
/* The same: adds the list that the runs of a session keep at `path`. */
void made_share(const char *path);
/* Hexadecimal digits that stand for the project. */
const char *made_project_tag(void);
/* Of `name` in `folder`, or with "" of that descriptor. Follows no link. */
int made_identify(int folder, const char *name, struct birth *out);

void made_add(const struct birth *birth);
/* Its last name has gone. It stays this run's for as long as that has it open. */
void made_remove(const struct birth *birth);
bool made_holds(const struct birth *birth);
