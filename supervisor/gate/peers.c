/* Asks the other live runs of a session. */
#include "supervisor/gate/peers.h"

#include <poll.h>
#include <sodium.h>
#include <sys/socket.h>

#include "audit/store.h"
#include "base/attachment.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "supervisor/prompt/control.h"
#include "supervisor/tracee/identity.h"

enum {
    PATIENCE_MS = 2000
};

uint64_t peers_digest_sections(const struct ruleset *ruleset)
{
    AUTO_BUFFER struct buffer commands = {0};
    unsigned char hash[crypto_generichash_BYTES_MIN];
    uint64_t digest;

    for (size_t i = 0; i < ruleset->under_count; i++)
        string_list_add(&commands, ruleset->unders[i].command);
    crypto_generichash(hash, sizeof hash, (const unsigned char *)buffer_text(&commands),
                       commands.length, NULL, 0);
    memcpy(&digest, hash, sizeof digest);
    return digest;
}

static bool becomes_readable(int connection)
{
    return TEMP_FAILURE_RETRY(poll(&(struct pollfd){connection, POLLIN, 0}, 1, PATIENCE_MS)) > 0;
}

bool peer_receive(int connection, struct peer_request *request)
{
    return becomes_readable(connection) &&
           recv(connection, request, sizeof *request, MSG_DONTWAIT) == sizeof *request;
}

void peer_send_reply(int connection, enum peer_reply reply, int passed)
{
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){(char)reply}, 1}, .msg_iovlen = 1};
    union attachment attachment;

    attachment_add(&attachment, &message, &passed, passed >= 0);
    sendmsg(connection, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static enum peer_reply ask_one(const char *folder, const struct peer_request *request, int *passed)
{
    AUTO_CLOSE int connection = control_connect(folder);
    unsigned char reply;
    struct msghdr message = {.msg_iov = &(struct iovec){&reply, 1}, .msg_iovlen = 1};
    union attachment attachment;

    attachment_expect(&attachment, &message, passed != NULL);
    if (connection < 0 ||
        send(connection, request, sizeof *request, MSG_NOSIGNAL) != sizeof *request ||
        !becomes_readable(connection) || recvmsg(connection, &message, MSG_CMSG_CLOEXEC) != 1)
        return PEER_NO;
    if (passed && attachment_at(&attachment, 0) >= 0)
        *passed = attachment_at(&attachment, 0);
    return reply;
}

/* Until one says other than no. */
static enum peer_reply ask(const struct peers *peers, struct peer_request request, int *passed)
{
    if (!peers)
        return PEER_NO;

    AS_SUPERVISOR;
    AUTO_CLOSEDIR DIR *listing = opendir(peers->folder);
    enum peer_reply reply = PEER_NO;

    request.sections = peers->sections;
    for (const struct dirent *item; reply == PEER_NO && listing && (item = readdir(listing));) {
        AUTO_FREE char *folder = path_join(peers->folder, item->d_name);

        if (store_is_id(item->d_name) && !text_equal(item->d_name, peers->own_id))
            reply = ask_one(folder, &request, passed);
    }
    return reply;
}

enum peer_reply peers_own_socket(const struct peers *peers, ino_t inode, uint64_t rank)
{
    return ask(peers, (struct peer_request){PEER_SOCKET, .inode = inode, .rank = rank}, NULL);
}

bool peers_own_file(const struct peers *peers, const struct stat *file, uint64_t rank)
{
    return ask(peers, (struct peer_request){PEER_FILE, file->st_dev, file->st_ino, .rank = rank},
               NULL) == PEER_YES;
}

int peers_borrow_port(const struct peers *peers, const struct endpoint *endpoint)
{
    int hold = -ENOENT;

    ask(peers,
        (struct peer_request){PEER_PORT, .address = endpoint->address, .port = endpoint->port},
        &hold);
    return hold;
}

bool peers_signal(const struct peers *peers, pid_t pid, int signal_number, uid_t sender)
{
    const struct peer_request request = {PEER_SIGNAL, .pid = pid, .signal = signal_number,
                                         .sender = sender};

    return ask(peers, request, NULL) == PEER_YES;
}

void peers_end(const struct peers *peers)
{
    ask(peers, (struct peer_request){.topic = PEER_END}, NULL);
}
