/* The "[RUN] [PATH...]" of diff, undo and apply. */
#include "cli/changed_run.h"

#include <limits.h>

#include "audit/overview.h"
#include "audit/session.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/reach.h"
#include "base/text.h"
#include "cli/changed_steps.h"
#include "supervisor/resolve/name.h"
#include "tools/log/view.h"
#include "undo/latest.h"

enum {
    COMMAND_WIDTH = 200
};

static bool is_at(const char *path, const struct stat *status)
{
    struct stat found;

    return lstat(path, &found) == 0 && same_file(&found, status);
}

/*
 * Whether the word is the very log or folder of a run. Any run can write a start record or make a
 * link, so a copy does not count, nor another name, nor a symlink that is not the store's own.
 */
static bool is_log(const struct run_list *list, const char *word, struct run_id *out)
{
    AUTO_FREE char *path = must_copy(word);
    struct stat status;
    struct run_id id;

    for (char *end = path + strlen(path) - 1;
         end > path && (*end == '/' || text_equal(end - 1, "/."));)
        *end-- = '\0';
    if (lstat(path, &status) < 0 || (!S_ISDIR(status.st_mode) && status.st_nlink != 1))
        return false;

    AUTO_FREE char *inner = S_ISDIR(status.st_mode) ? path_join(path, STORE_LOG_NAME) : NULL;
    struct stat file;
    if (stat(inner ? inner : path, &file) < 0 || !S_ISREG(file.st_mode) ||
        store_id_in_log(inner ? inner : path, &id) < 0)
        return false;

    AUTO_FREE char *folder = path_join(list->folder, id.text);
    AUTO_FREE char *log = path_join(folder, STORE_LOG_NAME);
    char elsewhere[PATH_MAX] = "";
    if (!is_at(folder, &status) && !is_at(log, &status) &&
        !(readlink(log, elsewhere, sizeof elsewhere - 1) > 0 && is_at(elsewhere, &status)))
        return false;
    *out = id;
    return true;
}

/* Returns 1 if the word names a run, and 0 if it is to be taken as a path. */
static int find_named(const struct run_list *list, const char *word, struct run_id *id,
                      struct error *error)
{
    struct stat status;
    size_t matches = 0;

    if (!*word)
        return error_set(error, EINVAL, "the name of the run is empty");
    if (is_log(list, word, id))
        return 1;
    for (size_t i = 0; i < list->count; i++) {
        if (text_after(list->ids[i].text, word)) {
            *id = list->ids[i];
            matches++;
        }
    }
    if (matches && lstat(word, &status) == 0)
        return error_set(error, EINVAL, "\"%s\" could be a run or a path; write %s or ./%s", word,
                         id->text, word);
    if (matches > 1)
        return error_set(error, EINVAL, "%zu runs start with \"%s\"; the latest is %s", matches,
                         word, id->text);
    return matches == 1;
}

/* Returns how many operands that took. */
static int find_run(const struct run_list *list, const char *word, bool by_steps,
                    struct changed_run *run, struct error *error)
{
    bool last = word && text_equal(word, "last");

    if (session_named_by(word)) {
        run->session = must_copy(session_named_by(word));
        return 1;
    }

    int result = word && !last ? find_named(list, word, &run->id, error) : 0;
    if (result != 0)
        return result;
    result = by_steps ? changed_steps_find_latest(run, error) : latest_run(list, &run->id, error);
    return result < 0 ? result : last;
}

/* Links are resolved as far as the path exists, but for its last name, which may be the change. */
static char *real_path_of(const char *path)
{
    for (const char *slash = strrchr(path, '/'); slash > path;
         slash = memrchr(path, '/', (size_t)(slash - path))) {
        AUTO_FREE char *start = must_copy_bytes(path, (size_t)(slash - path));
        AUTO_FREE char *real = realpath(start, NULL);

        if (real)
            return path_join(real, slash + 1);
    }
    return must_copy(path);
}

static bool is_known(const struct changed_run *run, char *path)
{
    const struct changes *changes = &run->changes;

    for (size_t i = 0; i < run->held.count; i++)
        if (path_beneath(run->held.items[i].path, path))
            return true;
    for (size_t i = 0; i < changes->count; i++)
        if (change_is_within(&changes->all[i], (char *[]){path, NULL}))
            return true;
    return false;
}

/* The path as typed comes first, in case the run left a symlink where one of its folders was. */
static int add_path(struct changed_run *run, const char *typed, char **out, struct error *error)
{
    AUTO_FREE char *cwd = getcwd(NULL, 0);
    struct stat status;

    if (typed[0] != '/' && !cwd)
        return error_set(error, ENOENT, "the current directory is gone, so \"%s\" names nothing",
                         typed);
    *out = must_format("%s/%s", typed[0] == '/' ? "" : cwd, typed);
    path_normalize(*out);
    if (*typed && is_known(run, *out))
        return 0;

    char *real = real_path_of(*out);
    free(*out);
    *out = real;
    if (*typed && (is_known(run, real) || lstat(typed, &status) == 0))
        return 0;
    return error_set(error, ENOENT, "\"%s\" is not a run, a file, or anything that %s changed",
                     typed, run->title);
}

static void give_notices(const struct changed_run *run)
{
    const struct ledger *ledger = &run->changes.journal.ledger;

    if (ledger->stopped)
        say(run->session ? "not all the changes of %s are known: %s"
                         : "%s stopped saving, so its later changes are unknown: %s",
            run->title, ledger->stopped);
    if (run->live && !run->step)
        say("%s is still going", run->title);
    else if (!changes_are_certain(&run->changes))
        say("%s %s, so changes made since cannot be told from its own", run->title,
            run->live      ? "is still going"
            : run->session ? "has a run that has not finished"
                           : "did not finish");
}

/* Returns how many operands name the run. */
static int open_folder(const struct invocation *invocation, bool by_steps, struct changed_run *out,
                       bool *saves, struct error *error)
{
    AUTO_RUN_LIST struct run_list list = {0};
    AUTO_OVERVIEW struct overview overview = {0};
    struct buffer workspace = {0}, command = {0};
    int result = store_list(&list, error);
    int taken =
        result < 0 ? result : find_run(&list, invocation->operands[0], by_steps, out, error);

    if (taken < 0)
        return taken;
    out->operand =
        out->session ? must_format(SESSION_PREFIX "%s", out->session) : must_copy(out->id.text);
    out->title = must_format("%s%s", out->session ? "" : "run ", out->operand);
    if (out->session)
        return taken;
    out->folder = path_join(list.folder, out->id.text);
    if (access(out->folder, F_OK) < 0)
        return error_set(error, ENOENT, "nothing of run %s is kept in %s", out->id.text,
                         list.folder);
    overview_read(&list, &out->id, &overview);
    entry_bytes(&overview.start, "workspace", &workspace);
    entry_command(&overview.start, &command);
    out->workspace = workspace.data;
    out->command = command.data;
    out->live = overview.state == RUN_RUNNING;
    *saves = !span_equal(entry_get(&overview.start, "undo"), "false");
    result = held_read_list(out->folder, &out->held, error);
    return result < 0 ? result : taken;
}

static int add_paths(struct changed_run *run, char *const *typed, size_t most, struct error *error)
{
    int result = 0;

    run->paths = must_allocate(most + 1, sizeof *run->paths);
    for (size_t i = 0; result == 0 && typed[i]; i++)
        result = add_path(run, typed[i], &run->paths[i], error);
    return result;
}

int changed_run_open_held(const struct invocation *invocation, struct changed_run *out,
                          struct error *error)
{
    int taken = open_folder(invocation, false, out, &(bool){false}, error);

    return taken < 0
               ? taken
               : add_paths(out, invocation->operands + taken, invocation->operand_count, error);
}

/* A live run that has steps stands still for an undo. */
static int hold_still(struct changed_run *run, struct error *error)
{
    int result = run->live ? pause_run(&run->paused, &run->id, 0, error)
                           : pause_undone(&run->paused, &run->id, error);

    if (result == 0 && run->live)
        return error_set(error, EBUSY, "run %s is still going; end it first", run->id.text);
    run->live = false;
    return result < 0 ? result : 0;
}

static int load(struct changed_run *run, const char *step, bool for_undo, struct error *error)
{
    int result = step ? changed_steps_choose(run, step, error) : 0;

    if (result == 0 && step) {
        AUTO_FREE char *whole = run->title;

        run->title =
            must_format(for_undo ? "step %zu and later of %s" : "step %zu of %s", run->step, whole);
    }
    run->paused.first_step = run->step;
    if (result == 0 && for_undo && !run->session)
        result = hold_still(run, error);
    if (result < 0)
        return result;
    return step || run->session ? changed_steps_load(run, for_undo, error)
                                : changes_load(run->folder, for_undo, &run->changes, error);
}

int changed_run_open(const struct invocation *invocation, bool for_undo, struct changed_run *out,
                     struct error *error)
{
    const char *step = option_value(invocation, for_undo ? "to" : "step");
    bool saves = true;
    int taken = open_folder(invocation, step, out, &saves, error);

    if (taken < 0)
        return taken;
    out->paused.forced = for_undo && option_given(invocation, "force");
    if (!saves)
        return error_set(error, ENOENT, "run %s saved nothing: it was given --no-undo",
                         out->id.text);

    int result = load(out, step, for_undo, error);
    /* The log can be lost, and can have a part of the path masked. */
    if (out->changes.journal.ledger.workspace) {
        free(out->workspace);
        out->workspace = must_copy(out->changes.journal.ledger.workspace);
    }
    if (result == 0)
        result = add_paths(out, invocation->operands + taken, invocation->operand_count, error);
    if (result == 0)
        give_notices(out);
    return result;
}

void changed_run_close(struct changed_run *run)
{
    for (char **path = run->paths; path && *path; path++)
        free(*path);
    free(run->paths);
    free(run->folder);
    free(run->workspace);
    held_list_free(&run->held);
    free(run->command);
    free(run->session);
    free(run->operand);
    free(run->title);
    changes_free(&run->changes);
    resume_runs(&run->paused);
    *run = CHANGED_RUN_EMPTY;
}

void changed_run_introduce(const struct changed_run *run)
{
    AUTO_BUFFER struct buffer command = {0};

    view_add_within(&command, run->command ?: "its log is gone", COMMAND_WIDTH);
    if (run->session && !run->step)
        say("%s in %s", run->title, run->workspace ?: "an unknown folder");
    else
        say("%s in %s: %s", run->title, run->workspace ?: "an unknown folder",
            buffer_text(&command));
}

void changed_run_begin_json(struct buffer *out, const struct changed_run *run)
{
    json_begin_object(out, NULL);
    json_add_text(out, "run", run->session && !run->step ? NULL : run->id.text);
    if (run->session)
        json_add_text(out, "session", run->session);
    if (run->step)
        json_add_integer(out, "step", (int64_t)run->step);
    json_add_text(out, "workspace", run->workspace);
    json_add_text(out, "command", run->command);
    json_add_boolean(out, "certain", changes_are_certain(&run->changes));
    json_add_text(out, "stopped", run->changes.journal.ledger.stopped);
}

bool changed_run_asks_for(const struct changed_run *run, const char *path)
{
    for (char *const *named = run->paths; *named; named++)
        if (path_beneath(path, *named))
            return true;
    return !*run->paths;
}

void changed_run_show_held(struct buffer *out, const struct changed_run *run,
                           const struct held *held)
{
    const char *inside = run->workspace ? path_beneath(held->path, run->workspace) : NULL;
    AUTO_FREE char *line =
        must_format("held     %s%s  by %s; %s", inside ? "./" : "", inside ?: held->path,
                    path_base_name(held->exe), held->reason);

    text_escape(out, line);
    buffer_add_byte(out, '\n');
}

bool changed_run_confirm(const char *question, const char *verb)
{
    char answer[16];

    fprintf(stderr, "%s [y/N] ", question);

    bool answered = fgets(answer, sizeof answer, stdin);
    if (!answered || !isatty(STDIN_FILENO))
        fputc('\n', stderr);
    if (answered && (strcasecmp(answer, "y\n") == 0 || strcasecmp(answer, "yes\n") == 0))
        return true;
    if (answered)
        say("nothing was changed");
    else
        say("nothing was changed; to %s with no question, give --yes", verb);
    return false;
}
