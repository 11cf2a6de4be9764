/* Has the reader search a repository's trusted commits. */
#include "supervisor/guarded/history.h"

#include <fcntl.h>

#include "base/path.h"
#include "base/reach.h"
#include "base/text.h"
#include "supervisor/guarded/git_layout.h"
#include "supervisor/guarded/reader.h"

enum {
    MOST_PACKS = 1000
};

static void add_packs(struct buffer *job, const char *objects)
{
    AUTO_FREE char *folder = path_join(objects, "pack");
    AUTO_CLOSEDIR DIR *listing = opendir(folder);
    size_t count = 0;

    for (const struct dirent *entry; listing && count < MOST_PACKS && (entry = readdir(listing));) {
        const char *suffix = strrchr(entry->d_name, '.');

        if (suffix && text_equal(suffix, ".idx")) {
            message_add(job, entry->d_name, (size_t)(suffix - entry->d_name));
            count++;
        }
    }
}

const char *history_vouches(struct trusted_commits *commits, const char *work_tree,
                            const char *path, const struct version *version,
                            const struct version *old, bool as_program)
{
    AUTO_FREE char *git_folder = git_folder_of(work_tree);
    AUTO_BUFFER struct buffer marks = {0}, job = MESSAGE_EMPTY, reply = MESSAGE_EMPTY;

    if (git_folder)
        trusted_commits_marks(commits, git_folder, &marks);
    if (!git_folder || !strchr(buffer_text(&marks), '+'))
        return NULL;

    AUTO_FREE char *common = git_common_folder(git_folder);
    AUTO_FREE char *objects = path_join(common, "objects");
    AUTO_CLOSE int folder = open(objects, O_PATH | O_DIRECTORY | O_CLOEXEC);
    bool may_merge =
        S_ISREG(old->mode) && S_ISREG(version->mode) && old->bytes.length <= LARGEST_MERGE;

    message_add_text(&job, JOB_HISTORY);
    message_add_text(&job, path_beneath(path, work_tree));
    message_add_text(&job, S_ISLNK(version->mode) ? MODE_LINK
                           : as_program           ? MODE_PROGRAM
                                                  : MODE_PLAIN);
    message_add(&job, buffer_text(&version->bytes), version->bytes.length);
    message_add(&job, buffer_text(&old->bytes), may_merge ? old->bytes.length : 0);
    message_add(&job, marks.data, marks.length);
    add_packs(&job, objects);

    struct field found;
    if (reader_ask(&job, folder, &reply) < 0 || !message_next(&reply, &(size_t){0}, &found))
        return NULL;
    return text_equal(found.data, FOUND_MERGE) ? "it merges the file with a commit's"
                                               : "a commit has this content";
}

bool history_holds(const char *objects, const struct version *version)
{
    AUTO_CLOSE int folder = open(objects, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    AUTO_BUFFER struct buffer job = MESSAGE_EMPTY, reply = MESSAGE_EMPTY;

    message_add_text(&job, JOB_CONTENT);
    message_add(&job, buffer_text(&version->bytes), version->bytes.length);
    add_packs(&job, objects);
    return folder >= 0 && reader_ask(&job, folder, &reply) == 0 && reply.length;
}
