/*
 * The project that the caller of sysgate-sh started in. An agent starts each command where the last
 * one ended, so the current directory is the command's choice, and must not become its workspace.
 * The project is worked out at the agent's first call, and kept in the state folder for the rest.
 */
#include "cli/agent_project.h"

#include <fcntl.h>
#include <limits.h>

#include "base/file.h"
#include "base/home.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/process_tag.h"
#include "base/string_list.h"
#include "base/text.h"
#include "cli/agent_process.h"
#include "rules/load.h"
#include "rules/load/checkout.h"
#include "supervisor/tracee/status.h"

struct calling_agent {
    pid_t pid;
    struct buffer environment; /* as it was started with */
    char *home;                /* ours, and real; may be NULL */
    struct trust_list trusted;
};

static void agent_free(struct calling_agent *agent)
{
    buffer_free(&agent->environment);
    free(agent->home);
    trust_list_free(&agent->trusted);
}

/* "" if there is no such variable. */
static const char *value_in(const struct buffer *environment, const char *name_and_sign)
{
    FOR_EACH_STRING(entry, environment)
        if (text_after(entry, name_and_sign))
            return entry + strlen(name_and_sign);
    return "";
}

/*
 * The real path of the folder, or NULL if it cannot be the agent's start. A program that gives its
 * children another HOME sets up their surroundings, and its own folder is no part of those.
 */
static char *possible_start(const struct calling_agent *agent, const char *folder)
{
    AUTO_FREE char *real = *folder == '/' ? realpath(folder, NULL) : NULL;

    if (!real || !real[1] || (agent->home && path_beneath(agent->home, real)))
        return NULL;

    bool shares_home = text_equal(value_in(&agent->environment, "HOME="), getenv("HOME") ?: "");
    return shares_home || (agent->home && path_beneath(real, agent->home)) ? take_pointer(&real)
                                                                           : NULL;
}

/* Only what a command cannot plant marks a project: the user's trust, or a confirmed work tree. */
static char *marked_project(const struct calling_agent *agent, const char *folder)
{
    AUTO_PROJECT struct project project;
    AUTO_CHECKOUT struct checkout checkout = {0};

    project_find(&project, folder);
    FOR_EACH_STRING(step, &project.way) {
        AUTO_FREE char *path = workspace_rules_path(step);

        if (trust_list_find(&agent->trusted, path))
            return must_copy(step);
    }
    return checkout_find(&project, folder, &checkout) ? must_copy(checkout.top) : NULL;
}

/* A shell keeps PWD true. Other programs hand on their own, wherever they start a child. */
static bool was_told_its_folder(const struct calling_agent *agent)
{
    AUTO_BUFFER struct buffer name = {0}, environment = {0};
    struct lineage lineage;

    if (status_lineage(agent->pid, &lineage) < 0)
        return false;
    agent_process_read(lineage.ppid, "comm", &name);
    agent_process_read(lineage.ppid, "environ", &environment);
    return strstr(buffer_text(&name), "sh\n") ||
           !text_equal(value_in(&environment, "PWD="), value_in(&agent->environment, "PWD="));
}

/* An agent that is itself a shell notes in OLDPWD which folder it has left. */
static char *folder_at_start(const struct calling_agent *agent)
{
    const char *left = getenv("OLDPWD") ?: "";
    bool has_left = !text_equal(left, value_in(&agent->environment, "OLDPWD="));
    const char *told = was_told_its_folder(agent) ? value_in(&agent->environment, "PWD=") : "";

    return possible_start(agent, told) ?: possible_start(agent, has_left ? left : "");
}

/* A marked project goes before a plain folder, and of two plain ones the narrower. */
static char *work_out(const struct calling_agent *agent, const char *here)
{
    AUTO_FREE char *link = must_format("/proc/%d/cwd", agent->pid);
    AUTO_FREE char *then = folder_at_start(agent);
    AUTO_FREE char *now = possible_start(agent, link) ?: here ? must_copy(here) : NULL;
    AUTO_FREE char *project_then = then ? marked_project(agent, then) : NULL;
    AUTO_FREE char *project_now = now ? marked_project(agent, now) : NULL;

    if (project_then)
        return take_pointer(&project_then);
    if (project_now)
        return take_pointer(&project_now);
    return take_pointer(then && !(now && path_beneath(now, then)) ? &then : &now);
}

static void forget_ended(const char *folder)
{
    AUTO_CLOSEDIR DIR *listing = opendir(folder);

    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (process_tag_id(entry->d_name) > 0 && !process_tag_is_alive(entry->d_name))
            unlinkat(dirfd(listing), entry->d_name, 0);
}

static char *recall(const char *link)
{
    char target[PATH_MAX];
    ssize_t length = readlink(link, target, sizeof target);

    return length > 0 ? must_copy_bytes(target, (size_t)length) : NULL;
}

/* It is kept as a link, which is made in one step, so that of two first calls one decides. */
static char *settled_project(const struct calling_agent *agent, const char *here)
{
    AUTO_FREE char *state = home_state_folder();
    AUTO_FREE char *name = process_tag(agent->pid);
    if (!state || !name)
        return work_out(agent, here);

    AUTO_FREE char *folder = path_join(state, "agents");
    AUTO_FREE char *link = path_join(folder, name);
    char *project = recall(link);
    if (project || !(project = work_out(agent, here)))
        return project;
    forget_ended(folder);
    if (file_make_folders(folder, 0700) == 0 && symlink(project, link) < 0 && errno == EEXIST) {
        free(project);
        return recall(link);
    }
    return project;
}

/* A shell with job control gives the terminal to what a person types, and a person means "here". */
static bool was_typed(pid_t parent)
{
    AUTO_CLOSE int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

    return terminal >= 0 && tcgetpgrp(terminal) == getpgrp() && getsid(parent) == getsid(0) &&
           getpgid(parent) != getpgrp();
}

int agent_project_find(char **out, struct error *error)
{
    CLEANUP(agent_free) struct calling_agent agent = {.pid = agent_process_find()};
    AUTO_FREE char *home = home_folder();
    AUTO_FREE char *here = NULL;
    int result = trust_list_read(&agent.trusted, error);

    if (result < 0)
        return result;
    agent.home = home ? realpath(home, NULL) : NULL;
    agent_process_read(agent.pid, "environ", &agent.environment);
    result = workspace_choose(NULL, &here, error);
    if (agent.pid > 0 && !was_typed(agent.pid))
        *out = settled_project(&agent, here);
    else if (here)
        *out = marked_project(&agent, here) ?: must_copy(here);
    return *out ? 0 : result ?: error_set(error, EAGAIN, "the program that called has ended");
}
