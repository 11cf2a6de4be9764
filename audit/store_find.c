/* Finds the log of the run that the user means. */
#include <sys/stat.h>

#include "audit/session.h"
#include "audit/store.h"
#include "base/memory.h"
#include "base/text.h"

/* A path given to --log can have been removed since, or used again by another run. */
int store_log_of(const struct run_list *list, const struct run_id *id, char **path,
                 struct error *error)
{
    AUTO_FREE char *name = must_format("%s/%s/" STORE_LOG_NAME, list->folder, id->text);
    AUTO_FREE char *real = realpath(name, NULL);
    struct run_id written;
    struct stat status;

    if (!real || stat(real, &status) < 0)
        return error_system(error, negative_errno(), "cannot find the log of run %s", id->text);
    if (!S_ISREG(status.st_mode))
        return error_set(error, ENOENT, "the log of run %s is gone: %s is not a file", id->text,
                         real);
    if (lstat(name, &status) == 0 && S_ISLNK(status.st_mode) &&
        store_id_in_log(real, &written) == 0 && !text_equal(written.text, id->text))
        return error_set(error, ENOENT, "the log of run %s is gone: %s now holds run %s", id->text,
                         real, written.text);
    *path = take_pointer(&real);
    return 0;
}

static int log_at(const char *run, char **path)
{
    struct stat status;
    bool is_folder = stat(run, &status) == 0 && S_ISDIR(status.st_mode);

    *path = is_folder ? must_format("%s/" STORE_LOG_NAME, run) : must_copy(run);
    return 0;
}

/* After --revert-on-failure, the log that "last" is after is the command's and not the undo's. */
static void drop_trailing_undos(struct run_list *list)
{
    for (; list->count > 1; list->count--) {
        AUTO_FREE char *mark =
            must_format("%s/%s/" STORE_UNDOES_NAME, list->folder, list->ids[list->count - 1].text);
        struct stat status;

        if (lstat(mark, &status) < 0)
            break;
    }
}

int store_find(const char *run, char **path, struct error *error)
{
    AUTO_RUN_LIST struct run_list list = {0};
    bool wants_last = !run || text_equal(run, "last");

    if (!wants_last && !*run)
        return error_set(error, EINVAL, "the name of the run is empty");
    if (session_named_by(run))
        return error_set(error, EINVAL, "%s names a session, and this takes one run", run);
    if (!wants_last && run[strspn(run, RUN_ID_DIGITS)] &&
        (strchr(run, '/') || access(run, F_OK) == 0))
        return log_at(run, path);

    int result = store_list(&list, error);
    if (result < 0)
        return result;

    if (wants_last)
        drop_trailing_undos(&list);

    const struct run_id *newest = NULL;
    size_t matches = 0;
    for (size_t i = 0; i < list.count; i++) {
        if (wants_last || text_after(list.ids[i].text, run)) {
            newest = &list.ids[i];
            matches++;
        }
    }
    if (newest && (wants_last || matches == 1))
        return store_log_of(&list, newest, path, error);
    if (newest)
        return error_set(error, EINVAL, "%zu runs start with \"%s\"; the latest is %s", matches,
                         run, newest->text);
    if (wants_last)
        return error_set(error, ENOENT, "there are no runs in %s yet", list.folder);
    if (access(run, F_OK) == 0)
        return log_at(run, path);
    return error_set(error, ENOENT, "no run or file is called \"%s\"; see \"sysgate runs\"", run);
}
