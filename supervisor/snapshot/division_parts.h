/* What the saver and the files of division.h share. All of it needs the saver's mutex. */
#pragma once

#include "supervisor/snapshot/division.h"
#include "supervisor/snapshot/saver_parts.h"
#include "undo/store/changes.h"

struct division {
    uint32_t usual_step, step; /* the latter is the latest to have begun */
    struct step_state {
        bool is_command, is_running, has_changed;
    } * steps; /* from step 1 */
    int64_t part;

    pthread_cond_t turned;
    size_t changes_under_way;
    bool is_shut;    /* no further change may begin */
    size_t disputes; /* parts that were ended over a file since the latest step began */

    struct open_file *open_files; /* from the end of one part to the beginning of the next */
    size_t open_file_count;

    int kept_fd; /* or -1 */
    off_t kept_length;
    struct map linked;    /* inode to storage, for what earlier parts saved by link */
    struct map old_state; /* the paths of the agent's state that earlier parts changed */
    struct map far_links; /* inode to the path of a file that was linked out of the scope */
    bool has_lost;
};

/* For the saver. With no division they do nothing. */

/* Before an intent is looked at. It may wait, and may end the part. `other` may be NULL. */
void division_enter(struct saver *saver, struct intent *intent, const char *path,
                    const char *other);
void division_leave(struct saver *saver, struct intent *intent, long result);
/* The note that begins the journal, or its next part. */
struct note division_next_part(struct saver *saver);
uint32_t division_step_of(const struct saver *saver, const struct intent *intent);
/* Where an earlier part has the file by a hard link; or NULL. */
const struct storage *division_find_link(const struct saver *saver, const struct stat *status);
/* Whether an earlier part has saved the agent's state at the slot, or seen it made. */
bool division_knows_state(const struct saver *saver, const struct slot *slot, const char *path);
/* Ends the last part, unless saving has stopped. */
void division_finish(struct saver *saver);

/* Files that stay open for writing from one part to the next. */

/* Before the part's end is taken down. */
void open_files_gather(struct saver *saver);
/* Saves each of them in the next part. */
void open_files_carry(struct saver *saver);

/* Files that have been given a name outside the scope. */

void far_links_note(struct saver *saver, const char *near, const struct stat *status);
/* Without the mutex: brings the near name into this part, before a change by the far one. */
void far_links_recall(struct saver *saver, const struct intent *intent,
                      const struct resolved_path *far);

/* Keeps the text files that the listed part leaves, so that its patch outlasts any later edit. */
void keep_left_files(struct saver *saver, struct changes *changes);
