/*
 * The packet filter of a UDP socket. Its head copies the packet's addresses into scratch words, in
 * IPv6 form. Then comes one clause for each thing that is admitted, and what none admits is
 * dropped.
 */
#include "supervisor/network/senders.h"

#include <errno.h>
#include <linux/filter.h>
#include <string.h>
#include <sys/socket.h>

#include "base/array.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/mutex.h"

enum {
    ADDRESS_WORDS = 4,
    SOURCE = 0,
    DESTINATION = SOURCE + ADDRESS_WORDS,
    SOURCE_PORT = DESTINATION + ADDRESS_WORDS,

    MOST_CLAUSES = 200,
};

#define LOAD(size, offset) BPF_STMT(BPF_LD | (size) | BPF_ABS, (uint32_t)(offset))
#define STORE(word) BPF_STMT(BPF_ST, word)
#define COPY(offset, word) LOAD(BPF_W, SKF_NET_OFF + (offset)), STORE(word)
#define RETURN(length) BPF_STMT(BPF_RET | BPF_K, length)

/* clang-format off */
static const struct sock_filter head[] = {
    LOAD(BPF_H, 0), STORE(SOURCE_PORT),
    LOAD(BPF_B, SKF_NET_OFF), BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, 6 << 4, 13, 0),

    BPF_STMT(BPF_LD | BPF_IMM, 0),
    STORE(SOURCE), STORE(SOURCE + 1), STORE(DESTINATION), STORE(DESTINATION + 1),
    BPF_STMT(BPF_LD | BPF_IMM, 0xffff), STORE(SOURCE + 2), STORE(DESTINATION + 2),
    COPY(12, SOURCE + 3), COPY(16, DESTINATION + 3),
    BPF_STMT(BPF_JMP | BPF_JA, 16),

    COPY(8, SOURCE), COPY(12, SOURCE + 1), COPY(16, SOURCE + 2), COPY(20, SOURCE + 3),
    COPY(24, DESTINATION), COPY(28, DESTINATION + 1), COPY(32, DESTINATION + 2),
    COPY(36, DESTINATION + 3),
};
/* clang-format on */

struct clause {
    struct comparison {
        struct sock_filter load, mask, jump;
    } comparisons[ADDRESS_WORDS + 1];
    struct sock_filter accept;
};

struct socket_filter {
    struct sock_filter head[COUNT_OF(head)];
    struct clause clauses[MOST_CLAUSES + 1]; /* the last instruction follows the last one in use */
    size_t count;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void compare(struct clause *clause, size_t index, uint32_t word, uint32_t mask,
                    uint32_t value)
{
    struct comparison *comparison = &clause->comparisons[index];
    uint8_t to_next_clause = (uint8_t)(&clause->accept - &comparison->jump);

    *comparison = (struct comparison){
        BPF_STMT(BPF_LD | BPF_MEM, word),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, mask),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value & mask, 0, to_next_clause),
    };
}

static struct clause clause_for(uint32_t side, const struct in6_addr *address, int port)
{
    struct clause clause = {.accept = RETURN(UINT32_MAX)};
    uint32_t fixed_words = !address_is_unspecified(address) ? ADDRESS_WORDS
                           : IN6_IS_ADDR_V4MAPPED(address)  ? ADDRESS_WORDS - 1
                                                            : 0;

    for (uint32_t i = 0; i < ADDRESS_WORDS; i++)
        compare(&clause, i, side + i, i < fixed_words ? UINT32_MAX : 0,
                ntohl(address->s6_addr32[i]));
    if (side == DESTINATION && IN6_IS_ADDR_V4MAPPED(address) && address_is_loopback(address))
        compare(&clause, ADDRESS_WORDS - 1, side + ADDRESS_WORDS - 1, IN_CLASSA_NET,
                INADDR_LOOPBACK);
    compare(&clause, ADDRESS_WORDS, SOURCE_PORT, port ? UINT16_MAX : 0, (uint32_t)port);
    return clause;
}

/* NULL if the socket has no filter, or one that is not of this making. */
static struct socket_filter *fetch(int fd)
{
    AUTO_FREE struct socket_filter *program = must_resize(NULL, 1, sizeof *program);
    socklen_t length = offsetof(struct socket_filter, count) / sizeof *head; /* in instructions */

    if (getsockopt(fd, SOL_SOCKET, SO_GET_FILTER, program, &length) < 0 ||
        length <= COUNT_OF(head) || memcmp(program->head, head, sizeof head) != 0)
        return NULL;
    program->count = (length - COUNT_OF(head)) * sizeof *head / sizeof(struct clause);
    return program->count <= MOST_CLAUSES ? take_pointer(&program) : NULL;
}

static int attach(int fd, struct socket_filter *program)
{
    size_t size = sizeof head + program->count * sizeof(struct clause);
    struct sock_fprog code = {(unsigned short)(size / sizeof *head + 1), program->head};

    program->clauses[program->count].comparisons[0].load = (struct sock_filter)RETURN(0);
    return or_errno(setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &code, sizeof code));
}

static bool has_clause(const struct socket_filter *program, const struct clause *clause)
{
    for (size_t i = 0; i < program->count; i++)
        if (memcmp(&program->clauses[i], clause, sizeof *clause) == 0)
            return true;
    return false;
}

/* Drops the senders among the earlier half. False if there are none. */
static bool make_room(struct socket_filter *program)
{
    size_t count = program->count;

    program->count = 0;
    for (size_t i = 0; i < count; i++)
        if (i >= count / 2 || program->clauses[i].comparisons[0].load.k == DESTINATION)
            program->clauses[program->count++] = program->clauses[i];
    return program->count < count;
}

static int admit(int fd, struct clause clause)
{
    HOLD(&lock);
    AUTO_FREE struct socket_filter *program = fetch(fd);

    if (!program || has_clause(program, &clause))
        return 0;
    if (program->count == MOST_CLAUSES && !make_room(program))
        return -ENOBUFS;
    program->clauses[program->count++] = clause;

    /* The kernel has a cap of its own on what a socket's options may take. */
    int result = attach(fd, program);
    while (result == -ENOMEM && make_room(program))
        result = attach(fd, program);
    return result;
}

int senders_restrict(int fd)
{
    AUTO_FREE struct socket_filter *program = must_resize(NULL, 1, sizeof *program);

    memcpy(program->head, head, sizeof head);
    program->count = 0;
    return attach(fd, program);
}

bool senders_are_restricted(int fd)
{
    AUTO_FREE struct socket_filter *program = fetch(fd);

    return program;
}

int senders_admit(int fd, const struct endpoint *sender)
{
    return admit(fd, clause_for(SOURCE, &sender->address, sender->port));
}

int senders_admit_to(int fd, const struct in6_addr *destination)
{
    return admit(fd, clause_for(DESTINATION, destination, 0));
}

int senders_admit_all(int fd)
{
    HOLD(&lock);

    return senders_are_restricted(fd)
               ? or_errno(setsockopt(fd, SOL_SOCKET, SO_DETACH_FILTER, &(int){0}, sizeof(int)))
               : 0;
}

bool senders_include(int fd, const struct endpoint *sender)
{
    AUTO_FREE struct socket_filter *program = fetch(fd);
    const struct clause exact = clause_for(SOURCE, &sender->address, sender->port);
    const struct clause any_port = clause_for(SOURCE, &sender->address, 0);

    return !program || has_clause(program, &exact) || has_clause(program, &any_port);
}
