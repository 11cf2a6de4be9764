/* Whether a program that execs is still itself afterwards. */
#include "supervisor/calls/exec/restart.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "rules/match/links.h"
#include "supervisor/resolve/temp.h"
#include "supervisor/resolve/view.h"

#define NOT_ITSELF "it counts as a program that the caller started, and not as the caller's own: "

enum {
    ROUNDED_US = 2000000
};

static const char writable[] = NOT_ITSELF "the run can write its file, or a link to it";
static const char writable_interpreter[] =
    NOT_ITSELF "the run can write its interpreter, or a link to that";
static const char hooked[] =
    NOT_ITSELF "it has a new variable, option or folder that can load code";

/* No process has fewer rights than the caller's program yet, so none can have set a trap for it. */
static bool is_early(const struct call *call)
{
    return !(labels_entered() & call->thread->label->opens);
}

/* Some file systems round a time down to the second, and FAT to an even one. */
static bool is_older_than_run(const struct gate *gate, const char *path)
{
    struct stat status;

    return lstat(path, &status) == 0 &&
           clock_us_of(status.st_ctim) + (status.st_ctim.tv_nsec ? 0 : ROUNDED_US) < gate->began_us;
}

static bool is_fixed(const struct call *call, const char *path)
{
    const struct gate *gate = call->inquiry.gate;
    const struct facts facts = {
        KIND_WRITE, ACT_NAMES, path,
        .foreign = temp_is_foreign(temp_standing_of(gate->files.temp, path), KIND_WRITE, true)};
    struct ruling ruling = policy_decide(gate->policy, &facts).ruling;
    struct stat status;

    if (view_scratch(gate->files.views, path))
        return false;
    if (ruling.verdict == VERDICT_DENY)
        return true;
    if (links_out_of_reach(path) && lstat(path, &status) == 0 && status.st_uid == 0 &&
        (S_ISLNK(status.st_mode) || !(status.st_mode & (S_IWGRP | S_IWOTH))))
        return true;
    return (ruling.verdict == VERDICT_ASK || (ruling.by_default && is_early(call))) &&
           is_older_than_run(gate, path);
}

static bool file_is_fixed(const struct call *call, const struct resolved_path *file)
{
    return !file->nameless && !file->unlinked && is_fixed(call, resolved_text(file));
}

static bool way_is_fixed(const struct call *call, const struct resolved_path *file)
{
    FOR_EACH_STRING(alias, &file->aliases)
        if (!is_fixed(call, alias))
            return false;
    return file_is_fixed(call, file);
}

/* By where its link lies, an interpreter may load more, as Python does in a virtualenv. */
static bool interpreter_is_trusted(const struct call *call, const struct resolved_path *image)
{
    const char *original = call->thread->label->program;

    return way_is_fixed(call, image) ||
           (file_is_fixed(call, image) && is_early(call) && original && !is_fixed(call, original));
}

/* npx and a project's own install put a wrapper and its binary in one tree, which runs can write.
 */
static bool is_installed_with(const char *path, const char *original)
{
    static const char tree[] = "/node_modules/";
    const char *inside = strstr(original, tree);

    return text_equal(path, original) ||
           (inside && strncmp(path, original, (size_t)(inside - original) + strlen(tree)) == 0);
}

/* An interpreter opens its script by name, later, so ".." could by then lead somewhere else. */
static bool files_are_trusted(const struct call *call, const struct plan *plan,
                              const struct program *program)
{
    const char *original = call->thread->label->program;
    bool by_name = plan->scripted || program->interpreter;

    /* That is the image which the caller runs already, and the kernel lets nobody write it. */
    if (!by_name && text_equal(program->invoked, "/proc/self/exe"))
        return true;
    if (is_early(call) && original && is_installed_with(resolved_text(program->file), original))
        return true;
    return way_is_fixed(call, program->file) && !(by_name && strstr(program->invoked, "../"));
}

/* A search path such as NODE_PATH=/a:/b loads nothing of the run's if the run can write neither. */
static bool names_fixed_paths(const struct call *call, const char *hook)
{
    const char *sign = *hook == '-' ? NULL : strchr(hook, '=');
    bool is_search_path = sign && sign - hook > 4 && text_after(sign - 4, "PATH=");
    AUTO_FREE char *list = is_search_path ? must_copy(sign + 1) : NULL;

    if (!list || strpbrk(list, " \t\n$;"))
        return false;
    for (char *rest = list, *path; (path = strsep(&rest, ":"));) {
        AUTO_FREE char *real = *path == '/' ? realpath(path, NULL) : NULL;

        if (*path != '/' || strstr(path, "/..") || path_beneath(path, "/proc") ||
            path_beneath(path, "/dev") || (real && !text_equal(real, path)) ||
            !is_fixed(call, path) || policy_write_allow_beneath(call->inquiry.gate->policy, path))
            return false;
    }
    return true;
}

static bool has_new_hook(const struct call *call, const struct buffer *hooks)
{
    FOR_EACH_STRING(hook, hooks)
        if (!string_list_has(&call->thread->label->hooks, hook) && !names_fixed_paths(call, hook))
            return true;
    return false;
}

/* With the links that led to it. */
static const struct resolved_path *image_of(const struct call *call, const struct plan *plan)
{
    return plan->scripted ? &plan->image : &call->resolved[0];
}

const char *restart_doubt(const struct call *call, const struct plan *plan,
                          const struct program *program)
{
    if (!files_are_trusted(call, plan, program))
        return writable;
    if ((plan->scripted || program->interpreter) &&
        !interpreter_is_trusted(call, image_of(call, plan)))
        return writable_interpreter;
    return has_new_hook(call, &plan->hooks) || has_new_hook(call, &program->hooks) ? hooked : NULL;
}

/* Only shims have run so far, so what they add to the arguments and variables is the program's. */
const char *restart_doubt_of_launcher(const struct call *call, const struct plan *plan,
                                      const struct program *program)
{
    bool runs_other_script = program->interpreter && program->file &&
                             !text_equal(program->invoked, call->thread->label->awaited);

    if (!interpreter_is_trusted(call, image_of(call, plan)) ||
        (plan->scripted && !way_is_fixed(call, &call->resolved[0])) ||
        (runs_other_script && !way_is_fixed(call, program->file)))
        return writable_interpreter;
    return NULL;
}
