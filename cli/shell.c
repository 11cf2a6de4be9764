/* sysgate-sh: the program under a shell's name, which runs the real shell under "sysgate run". */
#include "cli/shell.h"

#include <sys/prctl.h>
#include <sys/stat.h>

#include "audit/session_life.h"
#include "base/array.h"
#include "base/path.h"
#include "base/process_tag.h"
#include "base/text.h"
#include "cli/agent_process.h"
#include "cli/run.h"
#include "cli/shell_caller.h"
#include "cli/shell_settings.h"
#include "preload/protocol.h"
#include "supervisor/resolve/name.h"

#define DEPTH_VARIABLE "SYSGATE_SHELL_DEPTH"

enum {
    MOST_DEPTH = 64
};

/* The bare names are for a link of the user's own, where an agent will take no other. */
static const char *const names[] = {"sysgate-sh", "sysgate-bash", "sh", "bash"};

/* Login programs put a dash before the base name, or before the whole path. */
static bool is_login(const char *argument_zero)
{
    return argument_zero[0] == '-' || path_base_name(argument_zero)[0] == '-';
}

bool shell_is_invoked(const char *argument_zero)
{
    const char *name = path_base_name(argument_zero);

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal(name + (name[0] == '-'), names[i]))
            return true;
    return false;
}

/* PATH is not searched: it may lead back here, or to a folder that an earlier command wrote. */
static const char *choose_shell(const char *argument_zero)
{
    const char *chosen = getenv(SHELL_VARIABLE);

    if (chosen)
        return chosen;
    if (strstr(path_base_name(argument_zero), "bash") || access("/bin/bash", X_OK) == 0)
        return "/bin/bash";
    return "/bin/sh";
}

static int check_shell(const char *shell, struct error *error)
{
    struct stat file, own;

    if (shell[0] != '/')
        return error_set(error, EINVAL, SHELL_VARIABLE " must be an absolute path, not \"%s\"",
                         shell);
    if (stat(shell, &file) < 0 || access(shell, X_OK) < 0)
        return error_system(error, negative_errno(), "cannot use %s as " SHELL_VARIABLE, shell);
    if (!S_ISREG(file.st_mode))
        return error_set(error, EINVAL, SHELL_VARIABLE " must be a program, and %s is not", shell);
    if (stat("/proc/self/exe", &own) == 0 && same_file(&file, &own))
        return error_set(error, ELOOP,
                         "%s is sysgate itself; set " SHELL_VARIABLE " to a real shell", shell);
    return 0;
}

/* The caller frees the array. */
static char **shell_command(const char *shell, char **argv)
{
    size_t count = 1;

    while (argv[count])
        count++;

    char **command = must_allocate(count + 2, sizeof *command), **next = command;
    *next++ = (char *)shell;
    /* Bash takes no long option after a short one, and dash takes none at all. */
    if (is_login(argv[0]))
        *next++ = argv[1] && text_after(argv[1], "--") && argv[1][2] ? "--login" : "-l";
    memcpy(next, argv + 1, count * sizeof *argv);
    return command;
}

/* A "real" shell that is a copy of sysgate, or a script that calls it, would go round for ever. */
static int count_depth(struct error *error)
{
    const char *text = getenv(DEPTH_VARIABLE);
    unsigned long depth = text ? strtoul(text, NULL, 10) : 0;

    if (depth >= MOST_DEPTH)
        return error_set(error, ELOOP,
                         "shells are nested %d deep; does " SHELL_VARIABLE " lead back to sysgate?",
                         MOST_DEPTH);

    AUTO_FREE char *deeper = must_format("%lu", depth + 1);
    setenv(DEPTH_VARIABLE, deeper, true);
    return 0;
}

static int run_inside(char **command)
{
    struct error error;

    if (count_depth(&error) < 0)
        return error_report(&error);
    execv(command[0], command);
    say("cannot run %s: %s", command[0], strerror(errno));
    return EXIT_NOT_EXECUTABLE;
}

/* NULL if the state folder cannot hold one. The run says what is wrong with that folder. */
static char *make_session(const char *agent)
{
    AUTO_FREE char *name = session_name_for("agent", agent);

    return session_tie(name, agent, &(struct error){0}) < 0 ? NULL : take_pointer(&name);
}

static int run_for_agent(const struct invocation *invocation, const char *agent)
{
    /* Static, as threads use it until the process exits. */
    static struct run_origin origin;
    struct error error;

    origin.session = run_named_session(invocation) ? NULL : make_session(agent);
    origin.agent = agent;
    origin.waiter = process_tag(agent_process_waiter(process_tag_id(agent)));
    origin.caller = shell_caller_fork(&error);
    return origin.caller < 0 ? error_report(&error) : run_from(invocation, &origin);
}

static int run_confined(char **command)
{
    AUTO_SHELL_SETTINGS struct shell_settings settings = {0};
    struct error error;

    if (shell_settings_read(&settings, command, &error) < 0)
        return error_report(&error);

    char *agent = process_tag(agent_process_find());
    return agent ? run_for_agent(&settings.invocation, agent)
                 : command_run.run(&settings.invocation);
}

int shell_main(char **argv)
{
    const char *shell = choose_shell(argv[0]);
    struct error error;

    if (check_shell(shell, &error) < 0)
        return error_report(&error);

    AUTO_FREE char **command = shell_command(shell, argv);
    /* Anyone can set a variable, but only a supervisor gives this answer. */
    bool inside = prctl(SYSGATE_PRCTL, SYSGATE_PRESENT, 0, 0, 0) == 1;
    return inside ? run_inside(command) : run_confined(command);
}
