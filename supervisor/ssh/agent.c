/* Sets the run's ssh agent up, and takes its connections. */
#include "supervisor/ssh/agent.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/open.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "supervisor/ssh/client.h"
#include "supervisor/ssh/link.h"
#include "supervisor/tracee/identity.h"

#define SOCKET_NAME "ssh"
/* For when the real path does not fit in a socket's address. */
#define SHORT_PATH "/dev/sysgate/ssh"
#define HOW_TO_START "start one with: eval \"$(ssh-agent)\" && ssh-add"

enum {
    MOST_CLIENTS = 128,
    GREETING_SECONDS = 2,
};

struct agent_search {
    struct self_protection *guard;
    struct buffer met; /* the agents so far: a string list */
    bool quiet;
    struct error *error;
};

/* An agent that is slow to say is not held against the run. */
static bool has_no_keys(int link)
{
    static const char none[] = {AGENT_LISTED, 0, 0, 0, 0};
    AUTO_BUFFER struct buffer reply = {0};

    setsockopt(link, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = GREETING_SECONDS},
               sizeof(struct timeval));
    return agent_link_send(link, &(char){AGENT_LIST}, 1) == 0 &&
           agent_link_receive(link, &reply) == 0 && reply.length == sizeof none &&
           memcmp(reply.data, none, sizeof none) == 0;
}

/* The socket is pinned, so that nothing which the run puts at its path is ever spoken to. */
static int find_agent(struct agent_search *search, const char *rule, const char *path)
{
    if (!path)
        return error_set(search->error, ENOENT,
                         "%s: this secret needs your ssh agent, and " SSH_AGENT_VARIABLE
                         " is not set; " HOW_TO_START,
                         rule);

    AUTO_CLOSE int pin = or_errno(open(path, O_PATH | O_CLOEXEC));
    if (pin >= 0 && string_list_has(&search->met, path))
        return take_descriptor(&pin);

    AUTO_CLOSE int link = pin < 0 ? pin : agent_link_open(pin);
    if (link < 0)
        return error_set(search->error, -link, "%s: no ssh agent answers at %s (%s); " HOW_TO_START,
                         rule, path, strerror(-link));
    if (!search->quiet && has_no_keys(link))
        say("%s: your ssh agent has no keys, so nothing can be signed; run ssh-add outside", rule);
    string_list_add(&search->met, path);
    return take_descriptor(&pin);
}

static void hide(struct self_protection *guard, const char *path)
{
    AUTO_FREE char *absolute = path ? file_absolute(path) : NULL;
    struct stat status;

    if (absolute && stat(absolute, &status) == 0 && S_ISSOCK(status.st_mode))
        self_protection_hide(guard, absolute, "your own ssh agent, beside the run's");
}

static int find_agents(struct ssh_agent *agent, struct agent_search *search)
{
    const struct ssh_access *access = agent->gate->ssh;
    const char *variable = getenv(SSH_AGENT_VARIABLE);
    const char *inherited = variable && *variable ? variable : NULL;

    hide(search->guard, inherited);
    hide(search->guard, access->agent);
    agent->by_host = must_allocate(access->host_count + 1, sizeof *agent->by_host);
    for (size_t i = 0; i < access->host_count; i++) {
        const struct ssh_host *host = &access->hosts[i];

        hide(search->guard, host->agent);
        agent->by_host[i] = find_agent(search, host->rule, host->agent ?: inherited);
        if (agent->by_host[i] < 0)
            return agent->by_host[i];
    }
    /* ssh-keygen, which signs for git, goes by the variable alone. */
    agent->usual = access->commits ? find_agent(search, access->commits, inherited ?: access->agent)
                                   : *agent->by_host;
    return agent->usual < 0 ? agent->usual : 0;
}

/* It listens only once it has lost its name, so nobody else can ever be waiting there. */
static int make_listener(struct ssh_agent *agent, const char *path)
{
    AUTO_CLOSE int folder = or_errno(open(path, O_PATH | O_DIRECTORY | O_CLOEXEC));
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    if (folder < 0)
        return folder;
    snprintf(address.sun_path, sizeof address.sun_path, "%s/" SOCKET_NAME, handle_of(folder).path);
    agent->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (agent->listener < 0 ||
        bind(agent->listener, (struct sockaddr *)&address, sizeof address) < 0)
        return negative_errno();
    agent->node = path_join(path, SOCKET_NAME);
    agent->path = strlen(agent->node) < sizeof address.sun_path ? agent->node : SHORT_PATH;
    agent->pin = openat(folder, SOCKET_NAME, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (agent->pin < 0 || unlinkat(folder, SOCKET_NAME, 0) < 0 || listen(agent->listener, 1) < 0)
        return negative_errno();
    return or_errno(mknodat(folder, SOCKET_NAME, S_IFSOCK | S_IRUSR | S_IWUSR, 0));
}

static void warn_of_hosts(const struct ssh_access *access)
{
    for (const struct ssh_host *at = access->hosts; at < access->hosts + access->host_count; at++) {
        AUTO_FREE char *option = at->port == SSH_PORT ? NULL : must_format("-p %d ", at->port);

        if (!at->is_known)
            say("%s: %s is not in your known_hosts, so no log-in to it can be signed; "
                "connect once outside sysgate and check its key: ssh %s%s",
                at->rule, at->known_as, option ?: "", at->typed);
    }
}

int ssh_agent_start(struct gate *gate, struct self_protection *guard, bool quiet,
                    struct error *error)
{
    struct ssh_agent *agent = gate->ssh_agent = must_allocate(1, sizeof *agent);
    struct agent_search search = {guard, .quiet = quiet, .error = error};
    const char *folder = audit_folder(gate->audit);

    *agent = (struct ssh_agent){gate, .helper = SSH_HELPER_IDLE, .lock = PTHREAD_MUTEX_INITIALIZER,
                                .sessions.value_size = 1};
    FOR_EACH_STRING(warning, &gate->ssh->warnings)
        if (!quiet)
            say("%s", warning);

    int result = find_agents(agent, &search);
    buffer_free(&search.met);
    if (result < 0)
        return result;
    result = folder ? make_listener(agent, folder) : -ENOENT;
    if (result < 0)
        return error_system(error, result, "cannot make the run's ssh agent in the state folder");
    if (!quiet)
        warn_of_hosts(gate->ssh);
    return 0;
}

/* Returns the agent's end. A connection that could not be taken before is no part of this call. */
static int join(struct ssh_agent *agent, int socket)
{
    AS_SUPERVISOR;
    HOLD(&agent->lock);

    for (int stale; (stale = accept4(agent->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
        close(stale);
    if (errno != EAGAIN)
        return negative_errno();
    return agent_link_connect(socket, agent->pin)
               ?: or_errno(accept4(agent->listener, NULL, NULL, SOCK_CLOEXEC));
}

int ssh_agent_connect(struct ssh_agent *agent, struct inquiry *inquiry, int socket)
{
    int result = gate_ssh_agent(inquiry, agent->path);

    if (result < 0)
        return result;
    if (++agent->client_count > MOST_CLIENTS)
        result = gate_refuse(inquiry, ECONNREFUSED, RULE_REFUSED,
                             "the run's ssh agent takes 128 connections at a time");
    else if ((result = join(agent, socket)) >= 0)
        result = ssh_client_start(agent, inquiry->thread, result);
    if (result < 0)
        agent->client_count--;
    return result;
}

void ssh_agent_stop(struct ssh_agent *agent)
{
    if (!agent)
        return;
    if (agent->node)
        unlink(agent->node);
    ssh_helper_stop(&agent->helper);
}
