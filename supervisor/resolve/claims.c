/*
 * The board of claims. Each side posts its own claim and only then reads the others', so of two
 * that clash at least one sees the other. That needs no system call. A run's seat is its own for as
 * long as it holds a lock on it, which the kernel takes back when the run is killed.
 */
#include "supervisor/resolve/claims.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/utsname.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/fold.h"
#include "base/home.h"
#include "base/memory.h"
#include "base/mount_table.h"
#include "base/mutex.h"
#include "supervisor/tracee/identity.h"
#include "supervisor/tracee/status.h"

#define BOARD_NAME "claims-1" /* another layout needs another name */

enum {
    WORD_BITS = 64,
    MOST_SEATS = 1024,
    MOST_CLAIMS = 63, /* of one run at a time */
    KEY_SIZE = 255,
    PAUSE_MICROSECONDS = 50,
    DRAINING_PAUSES = 20,
    MAKING_PAUSES = 10000,
};

struct claim {
    atomic_uchar sort;
    char key[KEY_SIZE];
};

struct seat {
    _Alignas(4096) atomic_ullong posted; /* a bit for each claim */
    _Alignas(128) atomic_ullong moving;  /* the same, of moves; apart, since every call reads it */
    _Alignas(256) struct claim claims[MOST_CLAIMS];
};

struct board {
    atomic_ullong epoch;
    atomic_uint seats_used; /* no later seat has ever been taken */
    _Alignas(128) atomic_ullong seated[MOST_SEATS / WORD_BITS];
    struct seat seats[MOST_SEATS];
};

static struct board *board;
static struct seat *own;
static int board_file = -1;
static atomic_ullong reserved; /* claims that a thread is filling in or has posted */
static _Thread_local uint64_t taken, latest;

static struct flock range_of(const struct seat *seat, short type)
{
    return (struct flock){.l_type = type, .l_start = seat - board->seats, .l_len = 1};
}

static void set_seated(const struct seat *seat, bool seated)
{
    size_t number = (size_t)(seat - board->seats);
    uint64_t bit = UINT64_C(1) << number % WORD_BITS;

    if (seated)
        board->seated[number / WORD_BITS] |= bit;
    else
        board->seated[number / WORD_BITS] &= ~bit;
    board->epoch++;
}

/* The seat of the next other run after `seat`, which is NULL to begin with. */
static struct seat *next_other(const struct seat *seat)
{
    size_t end = MIN(board->seats_used, MOST_SEATS);

    for (size_t number = seat ? (size_t)(seat - board->seats) + 1 : 0; number < end; number++) {
        uint64_t rest = board->seated[number / WORD_BITS] >> number % WORD_BITS;

        if (!rest)
            number |= WORD_BITS - 1;
        else if (rest & 1 && &board->seats[number] != own)
            return &board->seats[number];
    }
    return NULL;
}

static bool lock_seat(const struct seat *seat, short type)
{
    struct flock range = range_of(seat, type);

    return fcntl(board_file, F_SETLK, &range) == 0;
}

static bool clear_if_abandoned(struct seat *seat)
{
    /* The lock on a seat belongs to the process, and so does not keep its threads apart. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    HOLD(&lock);

    if (!lock_seat(seat, F_WRLCK))
        return false;
    set_seated(seat, false);
    lock_seat(seat, F_UNLCK);
    return true;
}

static bool is_stopped(const struct seat *seat)
{
    AS_SUPERVISOR;
    struct flock range = range_of(seat, F_WRLCK);
    struct lineage lineage;

    return fcntl(board_file, F_GETLK, &range) == 0 && range.l_pid > 0 &&
           status_lineage(range.l_pid, &lineage) == 0 &&
           (lineage.state == 'T' || lineage.state == 't');
}

/* Memory is shared within one machine only, and a home on NFS can serve several. */
static char *board_path(const char *state)
{
    struct statfs system;
    struct utsname machine;

    if (statfs(state, &system) == 0 && system.f_type == NFS_SUPER_MAGIC && uname(&machine) == 0)
        return must_format("%s/" BOARD_NAME ".%s", state, machine.nodename);
    return must_format("%s/" BOARD_NAME, state);
}

/* Blocks are set aside before they are touched, or a full disk would be a fatal signal. */
static int take_seat(void)
{
    struct seat *seat = board->seats;

    while (!lock_seat(seat, F_WRLCK))
        if ((errno != EAGAIN && errno != EACCES) || ++seat == board->seats + MOST_SEATS)
            return negative_errno();

    off_t start = (char *)seat - (char *)board;
    int result = posix_fallocate(board_file, start, sizeof *seat)
                     ?: posix_fallocate(board_file, 0, offsetof(struct board, seats));
    if (result != 0)
        return -result;

    unsigned wanted = (unsigned)(seat - board->seats) + 1;
    for (unsigned used = 0; used < wanted;)
        if (atomic_compare_exchange_weak(&board->seats_used, &used, wanted))
            break;
    own = seat;
    own->posted = own->moving = 0;
    set_seated(own, true);
    for (seat = NULL; (seat = next_other(seat));)
        clear_if_abandoned(seat);
    return 0;
}

static int map_board(int flags, int fd)
{
    void *mapping = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, flags, fd, 0);

    if (mapping == MAP_FAILED)
        return negative_errno();
    board = mapping;
    return 0;
}

int claims_join(struct error *error)
{
    AUTO_FREE char *state = home_state_folder();
    AUTO_FREE char *path = state ? board_path(state) : NULL;

    board_file =
        path ? or_errno(open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)) : -ENOENT;

    int result = board_file < 0 ? board_file : map_board(MAP_SHARED, board_file) ?: take_seat();
    if (result == 0)
        return 0;
    close_descriptor(&board_file);
    if (map_board(MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1) < 0) {
        say("out of memory");
        _exit(EXIT_OWN_FAILURE);
    }
    own = board->seats;
    return error_system(error, result, "cannot use %s", path ? path : "the state folder");
}

void claims_leave(void)
{
    /* A worker that is stuck in the kernel may yet use its path. */
    if (own && !own->posted)
        set_seated(own, false);
}

uint64_t claims_epoch(void)
{
    return board ? board->epoch : 0;
}

bool claims_stirred_since(uint64_t epoch)
{
    for (const struct seat *seat = NULL; (seat = next_other(seat));)
        if (seat->moving)
            return true;
    return board->epoch != epoch;
}

bool claims_have_company(void)
{
    return board && next_other(NULL);
}

/* All spellings of a path have one key. A long one is cut off, and so clashes with more. */
static void write_key(const char *path, char key[KEY_SIZE])
{
    AUTO_FREE char *widest = mount_table_widest_path(path);
    char folded[FOLDED_SIZE];
    size_t size = 0;

    for (path = widest ? widest : path; *path == '/' && path[1] && size < KEY_SIZE - 1;) {
        size_t length = (size_t)(strchrnul(path + 1, '/') - path) - 1;
        size_t kept = fold_name(path + 1, length, folded);

        key[size++] = '/';
        kept = MIN(kept, KEY_SIZE - 1 - size);
        memcpy(key + size, folded, kept);
        size += kept;
        path += 1 + length;
    }
    key[size] = '\0';
}

/* Another run's key can change as it is read, but that run then finds this one's claim itself. */
static bool covers(const char *folder, const char *key)
{
    size_t length = strnlen(folder, KEY_SIZE - 1);

    return strncmp(key, folder, length) == 0 && (!key[length] || key[length] == '/');
}

static const struct claim *find_clash(const struct seat *seat, const struct claim *mine)
{
    uint64_t bits = mine->sort == CLAIM_MOVE ? seat->posted : seat->moving;

    for (size_t i = 0; i < MOST_CLAIMS && bits >> i; i++) {
        const struct claim *other = &seat->claims[i];

        if (bits >> i & 1 && ((mine->sort == CLAIM_MOVE && covers(mine->key, other->key)) ||
                              (other->sort == CLAIM_MOVE && covers(other->key, mine->key))))
            return other;
    }
    return NULL;
}

/* A move stays posted while plain uses end, or a busy folder could never be moved. */
static enum claim_outcome contend(struct seat *seat, const struct claim *mine)
{
    for (int pauses = 0;; pauses++) {
        const struct claim *other = find_clash(seat, mine);

        if (!other)
            return CLAIM_TAKEN;
        if (other->sort == CLAIM_MOVE || pauses == DRAINING_PAUSES)
            return clear_if_abandoned(seat) ? CLAIM_TAKEN
                   : is_stopped(seat)       ? CLAIM_STALLED
                                            : CLAIM_BUSY;
        usleep(PAUSE_MICROSECONDS);
    }
}

static struct claim *reserve(void)
{
    for (int i = 0; i < MOST_CLAIMS; i++) {
        latest = UINT64_C(1) << i;
        if (!(atomic_fetch_or(&reserved, latest) & latest)) {
            taken |= latest;
            return &own->claims[i];
        }
    }
    latest = 0;
    return NULL;
}

enum claim_outcome claims_take(const char *path, enum claim_sort sort)
{
    struct claim *mine = reserve();
    enum claim_outcome outcome = mine ? CLAIM_TAKEN : CLAIM_BUSY;

    if (!mine)
        return outcome;
    write_key(path, mine->key);
    atomic_store_explicit(&mine->sort, sort, memory_order_relaxed);
    own->posted |= latest;
    if (sort == CLAIM_MOVE)
        own->moving |= latest;
    for (struct seat *seat = NULL; outcome == CLAIM_TAKEN && (seat = next_other(seat));)
        outcome = contend(seat, mine);
    if (outcome != CLAIM_TAKEN)
        claims_drop_latest();
    return outcome;
}

/* The epoch changes first, so that whoever no longer sees the move sees that. */
static void drop(uint64_t bits)
{
    if (!bits)
        return;
    if (own->moving & bits) {
        board->epoch++;
        own->moving &= ~bits;
    }
    own->posted &= ~bits;
    reserved &= ~bits;
    taken &= ~bits;
    latest = 0;
}

void claims_drop_latest(void)
{
    drop(latest);
}

void claims_drop_all(void)
{
    drop(taken);
}

bool claims_are_held(void)
{
    return taken;
}

/* Keys are read as their owners replace them, which at worst costs one more pause. */
__attribute__((no_sanitize("thread"))) static bool is_making(const struct seat *seat, uint64_t bits,
                                                             const char *key)
{
    for (size_t i = 0; i < MOST_CLAIMS && bits >> i; i++) {
        const char *other = seat->claims[i].key;
        size_t same = 0;

        if (!(bits >> i & 1) || seat->claims[i].sort != CLAIM_MAKE)
            continue;
        while (key[same] && key[same] == other[same])
            same++;
        if (key[same] == other[same])
            return true;
    }
    return false;
}

void claims_await_maker(const char *path)
{
    char key[KEY_SIZE];
    int pauses = 0;

    if (!board)
        return;
    write_key(path, key);
    while (is_making(own, own->posted & ~taken, key) && pauses++ < MAKING_PAUSES)
        usleep(PAUSE_MICROSECONDS);
    for (const struct seat *seat = NULL; (seat = next_other(seat));)
        while (is_making(seat, seat->posted, key) && pauses++ < MAKING_PAUSES)
            usleep(PAUSE_MICROSECONDS);
}
