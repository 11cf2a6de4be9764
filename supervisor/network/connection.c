/* What the supervisor remembers of a program's socket between calls. */
#include "supervisor/network/connection.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/mutex.h"

enum {
    GENERATION = 4096
};

#define NO_CONNECTIONS                          \
    {                                           \
        .value_size = sizeof(struct connection) \
    }

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Nothing says when a socket closes, so the older of two generations is dropped to make room. */
static struct map generations[2] = {NO_CONNECTIONS, NO_CONNECTIONS};
static uint32_t inode_at_port[2][UINT16_MAX + 1]; /* a socket's inode number has 32 bits */
static atomic_bool any;

void connection_clear(struct connection *connection)
{
    free(take_pointer(&connection->exe));
}

void connection_copy(struct connection *out, const struct connection *connection)
{
    char *exe = must_copy(connection->exe);

    connection_clear(out);
    *out = *connection;
    out->exe = exe;
}

static bool discard(void *value, void *context)
{
    (void)context;
    connection_clear(value);
    return false;
}

void connection_remember(const struct connection *connection)
{
    HOLD(&lock);

    if (generations[0].count >= GENERATION) {
        map_sweep(&generations[1], discard, NULL);
        map_free(&generations[1]);
        generations[1] = generations[0];
        generations[0] = (struct map)NO_CONNECTIONS;
    }
    connection_copy(map_add(&generations[0], &connection->inode, sizeof(ino_t)), connection);
    any = true;
}

bool connection_recall(ino_t inode, struct connection *out)
{
    HOLD(&lock);
    const struct connection *found = map_find(&generations[0], &inode, sizeof inode);

    if (!found)
        found = map_find(&generations[1], &inode, sizeof inode);
    if (found)
        connection_copy(out, found);
    return found;
}

void connection_forget(ino_t inode)
{
    HOLD(&lock);

    for (int i = 0; i < 2; i++) {
        struct connection *found = map_find(&generations[i], &inode, sizeof inode);

        if (found) {
            connection_clear(found);
            map_remove(&generations[i], &inode, sizeof inode);
        }
    }
}

bool connections_exist(void)
{
    return any;
}

void connection_note_port(const struct connection *connection, int port)
{
    HOLD(&lock);

    inode_at_port[connection->datagram][(uint16_t)port] = (uint32_t)connection->inode;
}

static ino_t inode_at(int port, bool datagram)
{
    HOLD(&lock);

    return inode_at_port[datagram][(uint16_t)port];
}

bool connection_recall_port(int port, bool datagram, struct connection *out)
{
    return connection_recall(inode_at(port, datagram), out);
}

void connection_record_begin(struct connection_record *logged, struct gate *gate,
                             const struct connection *connection, const char *op)
{
    struct endpoint peer = address_endpoint(&connection->peer);

    address_format(&peer.address, logged->address);
    logged->process = (struct thread){.pid = connection->pid,
                                      .exe = connection->exe,
                                      .label = connection->label,
                                      .job = connection->job};
    logged->inquiry = (struct inquiry){.gate = gate, .thread = &logged->process};
    logged->inquiry.record = (struct record){
        .op = op,
        .host = *connection->host ? connection->host : NULL,
        .addr = logged->address,
        .port = peer.port,
        .protocol = connection->datagram ? "udp" : "tcp",
    };
}

int connection_record_end(struct connection_record *logged, long result)
{
    int failure = gate_record(&logged->inquiry, result);

    inquiry_clear(&logged->inquiry);
    return failure;
}
