/* Finds the agent among the ancestors of sysgate-sh. */
#include "cli/agent_process.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "supervisor/tracee/status.h"

enum {
    MOST_WRAPPERS = 16,
    FORKED_WITHOUT_EXEC = 0x40, /* the kernel's PF_FORKNOEXEC */
};

static const char *const shells[] = {"sh",  "ash",  "dash",    "bash", "zsh",
                                     "ksh", "mksh", "busybox", NULL};
/* Those such as env, nice and nohup become the command, and so are never its parent. */
static const char *const launchers[] = {"timeout", "time", "flock", "setsid", "chronic", NULL};
/* The last two keep many a container alive. */
static const char *const inits[] = {"systemd",   "init",      "tini",      "docker-init",
                                    "dumb-init", "catatonit", "s6-svscan", "runit",
                                    "sleep",     "tail",      NULL};

static bool is_among(const char *name, const char *const *names)
{
    while (*names && !text_equal(*names, name))
        names++;
    return *names;
}

void agent_process_read(pid_t pid, const char *name, struct buffer *out)
{
    AUTO_FREE char *path = must_format("/proc/%d/%s", pid, name);

    file_read(AT_FDCWD, path, out);
}

static bool is_named(pid_t pid, const char *const *names)
{
    AUTO_BUFFER struct buffer name = {0};

    agent_process_read(pid, "comm", &name);
    buffer_truncate(&name, strcspn(buffer_text(&name), "\n"));
    return is_among(buffer_text(&name), names);
}

/* By its program, since it has the name of the script that it runs. */
static bool is_shell(pid_t pid)
{
    AUTO_FREE char *link = must_format("/proc/%d/exe", pid);
    char program[PATH_MAX] = "";

    return readlink(link, program, sizeof program - 1) > 0 &&
           is_among(path_base_name(program), shells);
}

static bool is_bare_fork(pid_t pid)
{
    struct stat_fields fields;

    return status_read_stat(pid, &fields) == 0 && fields.numbers[STAT_FLAGS] & FORKED_WITHOUT_EXEC;
}

static bool ignores(pid_t pid, int signal_number)
{
    AUTO_BUFFER struct buffer status = {0};

    agent_process_read(pid, "status", &status);
    return status_number(&status, "\nSigIgn:", 16) >> (signal_number - 1) & 1;
}

/* Whether the script is one pipeline, at most after a "cd". */
static bool is_one_command(const char *script)
{
    const char *command = script + strspn(script, " \t\n");
    char quote = '\0';

    for (const char *at = command; *at; at++) {
        bool redirects = !quote && strchr("<>|", *at) && at[1] == '&';

        if (redirects || (*at == '\\' && quote != '\'' && at[1]))
            at++;
        else if (*at == quote || (!quote && strchr("'\"", *at)))
            quote = (char)(quote ? '\0' : *at);
        else if (quote)
            continue;
        else if (text_after(at, "&&") && text_after(command, "cd "))
            command = ++at;
        else if (strchr(";\n", *at))
            return !at[strspn(at, "; \t\n")];
        else if ((*at == '&' && at[1] != '>') || text_after(at, "||"))
            return false;
    }
    return true;
}

/* What follows the first `count` words of a command line, which ends with a NUL. */
static const char *after_words(const struct buffer *line, int count)
{
    const char *at = buffer_text(line), *end = at + line->length;

    while (count-- && at < end)
        at += strlen(at) + 1;
    return at < end ? at : end;
}

/* "sh -c 'sysgate-sh ...'", or a script that hands on its own arguments. */
static bool has_only_this_command(pid_t shell)
{
    AUTO_BUFFER struct buffer line = {0}, own = {0};

    agent_process_read(shell, "cmdline", &line);
    agent_process_read(getpid(), "cmdline", &own);

    const char *option = after_words(&line, 1), *rest = after_words(&line, 2);
    if (text_equal(option, "-c") || text_equal(option, "-lc"))
        return (strstr(rest, "sysgate-") || strstr(rest, "SHELL")) && is_one_command(rest);

    const char *arguments = after_words(&own, 1);
    size_t length = own.length - (size_t)(arguments - buffer_text(&own));
    return length && length == line.length - (size_t)(rest - buffer_text(&line)) &&
           memcmp(arguments, rest, length) == 0;
}

/* A subshell that was put in the background has a life of its own, and is told to ignore Ctrl-C. */
static bool is_wrapper(pid_t pid, pid_t parent)
{
    if (!is_shell(pid))
        return is_named(pid, launchers);
    if (is_bare_fork(pid))
        return is_shell(parent) && ignores(pid, SIGINT) == ignores(parent, SIGINT);
    return has_only_this_command(pid);
}

/*
 * Whatever adopts orphans is no agent: it would put strangers in one session, which never ends. A
 * child is in its true parent's session unless it leads one.
 */
static bool has_true_parent(pid_t child, pid_t parent)
{
    pid_t session = getsid(child);

    return parent > 0 && (session == child || session == getsid(parent)) &&
           !is_named(parent, inits);
}

pid_t agent_process_find(void)
{
    pid_t agent = getppid();
    struct lineage lineage;

    if (!has_true_parent(getpid(), agent))
        return 0;
    for (int i = 0; i < MOST_WRAPPERS && status_lineage(agent, &lineage) == 0 &&
                    is_wrapper(agent, lineage.ppid) && has_true_parent(agent, lineage.ppid);
         i++)
        agent = lineage.ppid;
    return agent;
}

/* A shell with job control hangs up those of its jobs that are to end with it. */
pid_t agent_process_waiter(pid_t agent)
{
    bool is_detached = ignores(getpid(), SIGHUP) || ignores(getpid(), SIGINT) ||
                       (is_shell(agent) ? getpgid(agent) != getpgrp() : is_bare_fork(agent));

    return is_detached ? 0 : getppid();
}
