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

struct made;

/* Touches no file. Both paths must last. */
struct made *made_create(const char *workspace, const char *project);
void made_destroy(struct made *made);
/* Before threads start: adds the list that the runs of a session keep at `path`. */
void made_share(struct made *made, const char *path);
/* Hexadecimal digits that stand for the project. */
const char *made_project_tag(struct made *made);
/* Of `name` in `folder`, or with "" of that descriptor. Follows no link. */
int made_identify(int folder, const char *name, struct birth *out);

void made_add(struct made *made, const struct birth *birth);
/* Its last name has gone. It stays this run's for as long as that has it open. */
void made_remove(struct made *made, const struct birth *birth);
bool made_holds(struct made *made, const struct birth *birth);
