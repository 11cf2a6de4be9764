/* sysgate init: starts a project's rules file, and trusts it. */
#include <fcntl.h>

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "rules/trust.h"
#include "tools/ruleset/secret_hints.h"
#include "tools/ruleset/view.h"

static const char first_rules[] =
    "; sysgate's rules for this project. They add to the built-in profile \"default\", which\n"
    "; 'sysgate check --profile default' prints. The strictest rule that matches wins.\n"
    "; After each change, run 'sysgate trust'.\n"
    "\n"
    "[allow]\n"
    "; read    = ~/datasets\n"
    "; connect = 127.0.0.1:5432\n"
    "\n"
    "[ask]\n"
    "; command = git push\n"
    "; delete  = src\n"
    "\n"
    "[deny]\n"
    "; read  = certs/*.pem\n"
    "; read  = !certs/public.pem\n"
    "; write = **/.github/workflows\n";

static int create(const char *path, const struct buffer *rules, struct error *error)
{
    AUTO_CLOSE int fd = or_errno(open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));

    if (fd == -EEXIST)
        return error_set(error, EEXIST,
                         "%s already exists; to use it, review it and run: sysgate trust", path);
    if (fd < 0)
        return error_system(error, fd, "cannot create %s", path);

    AUTO_TRUST_VERSION struct trust_version version = {0};
    int result = file_write_all(fd, rules->data, rules->length);

    trust_version_add(&version, path, rules->data, rules->length);
    result = result < 0 ? error_system(error, result, "cannot write %s", path)
                        : trust_grant(path, &version, error);
    if (result < 0)
        unlink(path);
    return result;
}

static int run_init(const struct invocation *invocation)
{
    AUTO_FREE char *workspace = NULL;
    AUTO_BUFFER struct buffer out = {0}, rules = {0};
    struct error error;

    if (workspace_choose(option_value(invocation, "workspace"), &workspace, &error) < 0)
        return error_report(&error);

    AUTO_FREE char *path = workspace_rules_path(workspace);
    buffer_add_text(&rules, first_rules);
    secret_hints_add(&rules, workspace);
    if (create(path, &rules, &error) < 0)
        return error_report(&error);
    view_mention_outer_rules(workspace);
    if (option_given(invocation, "json")) {
        json_begin_object(&out, NULL);
        json_add_text(&out, "path", path);
        json_add_boolean(&out, "trusted", true);
        json_end_object(&out);
    } else {
        buffer_add_text(&out, "wrote and trusted ");
        text_escape(&out, path);
    }
    buffer_add_byte(&out, '\n');
    return view_print(&out, 0);
}

const struct command command_init = {
    .name = "init",
    .operands = "",
    .summary = "write a sysgate.ini for this project, and trust it",
    .example = "sysgate init",
    .options =
        (const struct option_row[]){
            {"workspace", 'w', "DIR", "the project's folder; default: the current directory"},
            {"json", 0, NULL, "print JSON"},
            {0},
        },
    .run = run_init,
};
