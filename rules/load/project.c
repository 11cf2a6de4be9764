/*
 * Changes the project's sysgate.ini without a gap in its trust. The file and the trust list
 * cannot be replaced in one step, so the list first takes the new seal beside the old one. Wherever
 * a crash falls, the file is whole and trusted, and no bytes but these two versions are.
 */
#include "rules/load/project.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/home.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/load/loader.h"
#include "rules/trust.h"

enum {
    NEW_FILE_MODE = 0644
};

void project_file_close(struct project_file *file)
{
    free(file->path);
    free(file->real);
    free(file->draft);
    free(file->seal);
    buffer_free(&file->text);
}

static char *folder_of(const char *path)
{
    return must_copy_bytes(path, (size_t)(path_base_name(path) - path));
}

static int read_text(struct project_file *file, struct error *error)
{
    file->real = realpath(file->path, NULL);
    if (!file->real || stat(file->real, &file->status) < 0)
        return error_system(error, negative_errno(), "cannot find it");
    if (!S_ISREG(file->status.st_mode))
        return error_set(error, EINVAL, "it is not a regular file");

    int result = file_read(AT_FDCWD, file->real, &file->text);
    return result < 0 ? error_system(error, result, "cannot read it") : 0;
}

static int read_trusted(struct project_file *file, struct error *error)
{
    AUTO_BUFFER struct buffer seal = {0};
    int result = read_text(file, error);

    if (result < 0)
        return result;
    trust_seal_add(&seal, file->path, buffer_text(&file->text), file->text.length);
    if (!text_after(file->seal, buffer_text(&seal)))
        return error_set(error, EPERM,
                         "it has changed since it was trusted; review it, then run: sysgate trust");
    return 0;
}

struct sharing {
    const struct project_file *file;
    bool shared;
};

static void note_sharing(const char *path, void *context)
{
    struct sharing *sharing = context;
    AUTO_FREE char *real = text_equal(path, sharing->file->path) ? NULL : realpath(path, NULL);

    sharing->shared |= real && text_equal(real, sharing->file->real);
}

/* An answer is for one project, and a change would stop the others until they are trusted anew. */
static int check_unshared(const struct project_file *file, struct error *error)
{
    struct sharing sharing = {.file = file};
    int result = trust_each(note_sharing, &sharing, error);

    if (result == 0 && sharing.shared)
        return error_set(error, EPERM, "another project uses the same file through a link");
    return result;
}

static int check_writable(const struct project_file *file, struct error *error)
{
    AUTO_FREE char *folder = folder_of(file->draft);
    AUTO_FREE char *state = home_state_folder();

    if (!state)
        return error_set(error, ENOENT, "there is no folder for the trust list");
    /* The folder for the user's file is made when the first rule is added. */
    if ((access(folder, W_OK) < 0 && errno != ENOENT) ||
        (file->real && access(file->real, W_OK) < 0))
        return error_system(error, negative_errno(), "cannot write to it or its folder");
    return 0;
}

static int open_trusted(struct project_file *file, const char *borrowed_seal, struct error *error)
{
    int result = trust_find(file->path, &file->seal, error);

    if (result < 0)
        return result;
    if (borrowed_seal && !file->seal)
        file->seal = must_copy(borrowed_seal);
    if (!file->seal && lstat(file->path, &file->status) == 0)
        return error_set(error, EPERM, "it is not trusted; review it, then run: sysgate trust");
    if (file->seal)
        result = read_trusted(file, error);
    if (file->seal && result == 0)
        result = check_unshared(file, error);
    return result;
}

int project_file_open(struct project_file *file, const struct ruleset *ruleset,
                      enum source_role role, struct error *error)
{
    int result = 0;

    file->needs_trust = role == SOURCE_PROJECT;
    if (!file->needs_trust && !ruleset->user_rules)
        return error_set(error, ENOENT, "it has no folder; set HOME or XDG_CONFIG_HOME");
    file->path = file->needs_trust ? workspace_rules_path(ruleset->rules_folder)
                                   : must_copy(ruleset->user_rules);
    file->draft = rules_draft_path(file->path);
    file->text.limit = TEXT_LIMIT;
    if (file->needs_trust)
        result = open_trusted(file, ruleset->borrowed_seal, error);
    else if (lstat(file->path, &file->status) == 0)
        result = read_text(file, error);
    return result < 0 ? result : check_writable(file, error);
}

static int copy_owner_and_mode(int fd, const struct stat *from)
{
    /* Only root can give a file away, while a member can keep its group. */
    bool kept =
        fchown(fd, from->st_uid, from->st_gid) == 0 || fchown(fd, (uid_t)-1, from->st_gid) == 0;

    return or_errno(fchmod(fd, from->st_mode & (kept ? ALLPERMS : ACCESSPERMS)));
}

static int write_draft(const struct project_file *file)
{
    unlink(file->draft);

    AUTO_CLOSE int fd = or_errno(open(file->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    int result = fd < 0 ? fd : file_write_all(fd, file->text.data, file->text.length);

    if (result == 0)
        result = file->real ? copy_owner_and_mode(fd, &file->status)
                            : or_errno(fchmod(fd, NEW_FILE_MODE));
    return result < 0 ? result : or_errno(fsync(fd));
}

static bool is_untouched(const struct project_file *file)
{
    const struct stat *then = &file->status;
    struct stat now;

    if (lstat(file->real ? file->real : file->path, &now) < 0)
        return !file->real;
    return file->real && now.st_ino == then->st_ino && now.st_size == then->st_size &&
           now.st_ctim.tv_sec == then->st_ctim.tv_sec &&
           now.st_ctim.tv_nsec == then->st_ctim.tv_nsec;
}

/* Editors take no lock, so the last look is as close to the rename as it can be. */
static int put_in_place(const struct project_file *file, struct error *error)
{
    AUTO_FREE char *folder = folder_of(file->draft);
    int result = file_make_folders(folder, 0700) ?: write_draft(file);

    if (result < 0)
        return error_system(error, result, "cannot write %s", file->draft);
    if (!is_untouched(file))
        return error_set(error, EBUSY, "something else is changing it");
    if (rename(file->draft, file->real ? file->real : file->path) < 0)
        return error_system(error, negative_errno(), "cannot replace it");

    AUTO_CLOSE int directory = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory >= 0)
        fsync(directory);
    return 0;
}

static int save_trusted(const struct project_file *file, struct error *error)
{
    AUTO_BUFFER struct buffer next = {0};
    struct error ignored;

    /* The includes keep the digests under which they were trusted, whatever they hold now. */
    trust_seal_add(&next, file->path, buffer_text(&file->text), file->text.length);
    if (file->seal)
        buffer_add_text(&next, strchrnul(file->seal, ','));

    int result = trust_set(file->path, file->seal, buffer_text(&next), error);
    if (result < 0)
        return result;
    result = put_in_place(file, error);
    if (result == 0)
        trust_keep_copy(file->path, buffer_text(&file->text));
    /* This only tidies up: the list is right for either outcome already. */
    trust_set(file->path, result < 0 ? file->seal : buffer_text(&next), NULL, &ignored);
    return result;
}

int project_file_save(const struct project_file *file, struct error *error)
{
    int result = file->needs_trust ? save_trusted(file, error) : put_in_place(file, error);

    if (result < 0)
        unlink(file->draft);
    return result;
}
