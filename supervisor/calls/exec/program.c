/* Which program an exec runs. */
#include "supervisor/calls/exec/program.h"

#include "base/memory.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "rules/under.h"
#include "supervisor/calls/exec/launchers.h"

static const char *const endings[] = {".js", ".cjs", ".mjs", ".py", ".rb",
                                      ".sh", ".exe", "-cli", NULL};

/* A shim or an interpreter stands for many programs, so its file says nothing of which is meant. */
static void note_file(struct gate *gate, const char *folder, const char *name)
{
    AUTO_FREE char *path = path_join(folder, name);
    AUTO_FREE char *real = access(path, X_OK) == 0 ? realpath(path, NULL) : NULL;

    if (real && !launcher_is_shim(path_base_name(real)) &&
        !launcher_is_interpreter(path_base_name(real)))
        string_list_add(map_add(&gate->programs, real, strlen(real)), name);
}

void programs_find(struct gate *gate, const char *path)
{
    AUTO_BUFFER struct buffer names = {0};
    AUTO_FREE char *folders = must_copy(path);

    gate->programs = (struct map){.value_size = sizeof(struct buffer)};
    ruleset_under_names(gate->ruleset, &names);
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));)
        if (*folder == '/')
            FOR_EACH_STRING(name, &names)
                note_file(gate, folder, name);
}

/* npm-cli.js goes by "npm-cli" and "npm" too. */
static void add_names(struct buffer *names, const struct gate *gate, const char *real)
{
    const struct buffer *known = map_find(&gate->programs, real, strlen(real));
    AUTO_FREE char *name = must_copy(path_base_name(real));

    string_list_add(names, name);
    for (const char *const *ending = endings; *ending; ending++) {
        size_t length = strlen(name), cut = strlen(*ending);

        if (length > cut && text_equal(name + length - cut, *ending)) {
            name[length - cut] = '\0';
            string_list_add(names, name);
        }
    }
    if (known)
        buffer_add(names, known->data, known->length);
}

static void follow_operand(struct call *call, const char *interpreter, struct program *program)
{
    struct operand operand = launcher_operand(program->argv);
    const struct route route = {AT_FDCWD, program->argv[operand.index], WALK_FOLLOW, 0};
    bool is_file =
        operand.index && !operand.is_module &&
        walk_once(&call->inquiry.gate->files, call->thread, &route, &program->script) == 0 &&
        resolved_is(&program->script, S_IFREG);

    program->interpreter = program->file;
    program->file = is_file ? &program->script : NULL;
    if (!is_file && !operand.is_module)
        return;
    for (size_t i = 1; i < operand.index; i++)
        if (launcher_is_hook_option(interpreter, program->argv[i]))
            string_list_add(&program->hooks, program->argv[i]);
    program->invoked = route.text;
    program->argv += operand.index;
}

void program_identify(struct call *call, const struct plan *plan, struct program *out)
{
    *out = (struct program){
        .invoked = buffer_text(&call->paths[0]),
        .argv = plan->rule ? plan->replaced : plan->argv,
        .file = &call->resolved[0],
        .script = RESOLVED_PATH_EMPTY,
    };

    const char *real = path_base_name(resolved_text(out->file));
    const char *name = text_equal(real, "busybox") ? path_base_name(out->invoked) : real;
    if (!plan->scripted && launcher_is_interpreter(name))
        follow_operand(call, name, out);
    if (launcher_heeds_folder(path_base_name(resolved_text(&plan->image)))) {
        AUTO_FREE char *hook = must_format("--cwd=%s", resolved_text(&plan->cwd));

        string_list_add(&out->hooks, hook);
    }
    if (out->file)
        add_names(&out->names, call->inquiry.gate, resolved_text(out->file));
}

void program_free(struct program *program)
{
    buffer_free(&program->names);
    buffer_free(&program->hooks);
    resolved_clear(&program->script);
}
