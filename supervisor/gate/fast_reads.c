/* Under --fast: the reads that the program reports of itself. Every byte of the ring is hostile. */
#include "supervisor/gate/fast_reads.h"

#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/mutex.h"
#include "base/path.h"
#include "base/text.h"
#include "preload/ring.h"
#include "supervisor/workers/task.h"

enum {
    SHORTEST_PAUSE = 500, /* microseconds */
    LONGEST_PAUSE = 100 * 1000,
};

static int memory = -1;
static struct ring *ring;
static atomic_uint collected; /* what `ring->published` was, as of the last whole pass */
static atomic_uint pause_length = SHORTEST_PAUSE;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Reports come in runs from one process and folder, so a pass keeps the last of each. */
struct recent {
    struct buffer named, real;
    struct thread process; /* a stand-in */
};

int fast_reads_open(void)
{
    /* Sealed, or the program could shrink it and have the supervisor fault. */
    AUTO_CLOSE int fd = memfd_create("sysgate-ring", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0 || ftruncate(fd, sizeof *ring) < 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) < 0)
        return negative_errno();

    void *mapped = mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mapped == MAP_FAILED)
        return negative_errno();
    ring = mapped;
    memory = take_descriptor(&fd);
    return 0;
}

int fast_reads_share(void)
{
    return ring ? or_errno(fcntl(memory, F_DUPFD_CLOEXEC, 0)) : -ENOENT;
}

/* A folder that is gone by now keeps its spelling. */
static void resolve_folder(const struct caches *caches, struct recent *recent, const char *named)
{
    if (text_equal(buffer_text(&recent->named), named))
        return;

    AUTO_RESOLVED_PATH struct resolved_path resolved = RESOLVED_PATH_EMPTY;
    int fd = open_resolving(AT_FDCWD, named, O_PATH | O_DIRECTORY, 0, RESOLVE_NO_MAGICLINKS);
    bool found = fd >= 0 && resolved_adopt(caches, &resolved, fd) == 0;

    buffer_truncate(&recent->named, 0);
    buffer_add_text(&recent->named, named);
    buffer_truncate(&recent->real, 0);
    buffer_add_text(&recent->real, found ? resolved_text(&resolved) : named);
}

static void record(struct gate *gate, struct fast_read *report, struct recent *recent)
{
    AUTO_BUFFER struct buffer path = {0};

    report->path[sizeof report->path - 1] = '\0';
    if (report->path[0] != '/' || report->pid <= 0)
        return;

    char *slash = strrchr(report->path, '/');
    *slash = '\0';
    resolve_folder(gate->files.caches, recent, slash == report->path ? "/" : report->path);
    buffer_add(&path, recent->real.data, recent->real.length);
    *slash = '/';
    buffer_add_text(&path, slash);
    path_normalize(path.data);

    struct thread *process = &recent->process;
    if (process->pid != report->pid) {
        free(process->exe);
        process->exe = process_name(process->pid = report->pid, &process->label, &process->job);
    }
    gate_record_reported(gate, process, path.data, report->error ? ENOENT : 0);
}

/* One pass, oldest first. What is newer than `newest` waits, or it would come before the oldest. */
static void collect(struct gate *gate)
{
    HOLD(&lock);
    unsigned published = ring->published, newest = ring->tickets;
    struct recent recent = {0};

    for (unsigned i = 0; i < RING_SLOTS; i++) {
        unsigned slot = (newest + i) % RING_SLOTS;

        if (ring->states[slot] != SLOT_READY)
            continue;

        struct fast_read report = ring->reports[slot];
        if (report.ticket - newest < RING_SLOTS)
            continue;
        ring->states[slot] = SLOT_FREE;
        record(gate, &report, &recent);
    }
    collected = published;
    buffer_free(&recent.named);
    buffer_free(&recent.real);
    free(recent.process.exe);
}

void fast_reads_collect(struct gate *gate)
{
    if (ring && ring->published != collected) {
        collect(gate);
        pause_length = SHORTEST_PAUSE;
    }
}

/* A program that finds the ring full makes a trapped call instead, and that collects too. */
static void keep_collecting(void *gate)
{
    for (;;) {
        usleep(pause_length);
        pause_length = MIN(pause_length * 2, LONGEST_PAUSE);
        fast_reads_collect(gate);
    }
}

int fast_reads_start(struct gate *gate)
{
    return ring ? task_start(keep_collecting, gate) : 0;
}
