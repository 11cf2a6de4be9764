/* A run's part in its session. */
#include "supervisor/run/session.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "audit/session_life.h"
#include "base/array.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/mutex.h"
#include "base/path.h"
#include "base/process_tag.h"
#include "base/text.h"
#include "supervisor/gate/answer_file.h"
#include "supervisor/gate/peers.h"
#include "supervisor/network/held_ports.h"
#include "supervisor/prompt/control.h"
#include "supervisor/resolve/temp.h"
#include "supervisor/tracee/tree.h"
#include "supervisor/workers/task.h"

enum {
    FOLLOWER_PATIENCE_MS = 5000,
    AGENT_CHECK_MS = 100, /* where there is no pidfd to wait on */
    RETRY_PAUSE_MS = 100,
};

/* A peer's signal may end this run, which must not be gone before it has replied. */
static pthread_mutex_t replying = PTHREAD_MUTEX_INITIALIZER;

bool session_is_followed(const struct run *run)
{
    AUTO_FREE char *folder = run->options->session ? session_folder(run->options->session) : NULL;
    AUTO_FREE char *socket = folder ? path_join(folder, CONTROL_SOCKET_NAME) : NULL;

    return socket && access(socket, F_OK) == 0;
}

static int share(struct run *run, const char *folder)
{
    struct gate *gate = &run->gate;
    const struct login *user = run->options->user;
    struct peers *peers = must_allocate(1, sizeof *peers);

    *peers = (struct peers){path_join(folder, SESSION_LIVE_NAME), audit_id(gate->audit),
                            peers_digest_sections(gate->ruleset)};
    gate->peers = peers;

    AUTO_FREE char *own = path_join(peers->folder, peers->own_id);
    AUTO_FREE char *answers = path_join(folder, SESSION_ANSWERS_NAME);
    AUTO_FREE char *temp_list = path_join(folder, SESSION_TEMP_LIST_NAME);
    run->peer_socket = file_make_folders(own, 0700) ?: control_listen(own);
    if (run->peer_socket < 0)
        return run->peer_socket;
    made_share(gate->files.temp->made, temp_list);
    gate->answers.file =
        answer_file_open(answers, gate->ruleset->project, user ? user->identity.uid : getuid());
    return gate->answers.file ? 0 : negative_errno();
}

int session_prepare(struct run *run, struct error *error)
{
    (void)error;
    if (run->options->session)
        session_renew(run->options->session);
    return 0;
}

int session_join(struct run *run, struct error *error)
{
    const char *name = run->options->session;

    if (!name)
        return 0;

    int result =
        run->options->is_housekeeping ? 0 : session_add_run(name, audit_id(run->gate.audit), error);
    if (result < 0)
        return result;

    AUTO_FREE char *folder = session_folder(name);
    result = share(run, folder);
    return result < 0 ? error_system(error, result, "cannot join the session in %s", folder) : 0;
}

static bool send_signal(const struct peer_request *request)
{
    AUTO_FREE char *path = must_format("/proc/%d", request->pid);
    struct stat process;

    return stat(path, &process) == 0 && (!request->sender || request->sender == process.st_uid) &&
           tree_contains(request->pid) == 1 && kill(request->pid, request->signal) == 0;
}

static enum peer_reply judge(const struct gate *gate, const struct peer_request *request,
                             int *passed)
{
    bool is_comparable = !request->rank || request->sections == gate->peers->sections;
    uint64_t rank = is_comparable ? request->rank : UNDER_EVERYTHING;
    const struct stat file = {.st_dev = request->device, .st_ino = request->inode};
    const ino_t *inode = &file.st_ino;

    switch (request->topic) {
    case PEER_SOCKET:
        if (grants_own(gate->grants, CREATION_PORT_HOLD, inode, sizeof *inode, 0))
            return PEER_HOLDS_PORT;
        return grants_own(gate->grants, CREATION_SOCKET, inode, sizeof *inode, rank);
    case PEER_FILE:
        return grants_own_file(gate->grants, &file, rank);
    case PEER_PORT:
        *passed =
            held_ports_lend(&(struct endpoint){.address = request->address, .port = request->port});
        return *passed >= 0;
    case PEER_SIGNAL:
        return send_signal(request);
    case PEER_END:
        say("the run was stopped, as its session was ended");
        tree_kill_all();
    }
    return PEER_NO;
}

static void serve_peers(void *context)
{
    const struct run *run = context;

    for (;;) {
        AUTO_CLOSE int connection = accept4(run->peer_socket, NULL, NULL, SOCK_CLOEXEC);
        AUTO_CLOSE int passed = -1;
        struct peer_request request;

        if (connection < 0) {
            poll(NULL, 0, RETRY_PAUSE_MS);
        } else if (control_is_owner_outside(connection) && peer_receive(connection, &request)) {
            HOLD(&replying);
            enum peer_reply reply = judge(&run->gate, &request, &passed);

            peer_send_reply(connection, reply, passed);
        }
    }
}

/* A wrapper that has ended before the agent did not wait for the command. */
static bool is_detached(const struct run_options *options)
{
    return !options->waiter ||
           !(text_equal(options->waiter, options->agent) || process_tag_is_alive(options->waiter));
}

/* The tag is checked after the pidfd has been opened, so that is not of a later process. */
static void end_with_agent(void *context)
{
    const struct run *run = context;
    const char *agent = run->options->agent;
    AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, process_tag_id(agent), 0);
    struct pollfd sources[] = {{pidfd, POLLIN, 0}, {run->options->caller, 0, 0}};

    while (!sources[0].revents && process_tag_is_alive(agent)) {
        poll(sources, COUNT_OF(sources), pidfd < 0 ? AGENT_CHECK_MS : -1);
        if (sources[1].revents && !run->has_returned) {
            tree_kill_all();
            return;
        }
        if (sources[1].revents)
            sources[1].fd = -1;
    }
    /* Such a command goes on, as under any shell. What it leaves has no agent to serve. */
    if (is_detached(run->options))
        TEMP_FAILURE_RETRY(poll(&(struct pollfd){run->options->caller, 0, 0}, 1, -1));
    else
        say("the run was stopped, as the program that started it has ended");
    tree_kill_all();
}

/* The follower hangs up once it has attached to every live run. */
void session_await_follower(const struct run *run)
{
    AUTO_FREE char *folder = run->options->session ? session_folder(run->options->session) : NULL;
    AUTO_CLOSE int connection = control_connect(folder);

    if (connection < 0)
        return;
    control_serve();
    poll(&(struct pollfd){connection, POLLIN, 0}, 1, FOLLOWER_PATIENCE_MS);
}

int session_serve(struct run *run)
{
    int result = run->options->agent ? task_start(end_with_agent, run) : 0;

    if (result < 0 || !run->options->session)
        return result;
    return task_start(serve_peers, run);
}

void session_leave(struct run *run)
{
    HOLD(&replying);
    const struct peers *peers = run->gate.peers;
    AUTO_FREE char *own = peers ? path_join(peers->folder, peers->own_id) : NULL;

    if (own)
        folder_remove(own);
}
