/* The supervisor's side of a stack trace: keeps an unwinder, and fetches what it asks for. */
#include "supervisor/tracee/stack.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/attachment.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/mutex.h"
#include "supervisor/tracee/code_map.h"
#include "supervisor/tracee/memory.h"

enum {
    MOST_REQUESTS = 256,
    START_SECONDS = 30,
    MOST_LOOKS = 200,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    struct helper helper;
    int memory; /* that holds the findings; -1 once there is to be no unwinder */
    struct backtrace *trace;
} unwinder = {.helper.socket = -1, .memory = -1};

static bool receive(void *message, size_t size, int64_t deadline)
{
    int64_t left = deadline - clock_milliseconds();

    return poll(&(struct pollfd){unwinder.helper.socket, POLLIN, 0}, 1, (int)MAX(left, 0)) > 0 &&
           recv(unwinder.helper.socket, message, size, MSG_DONTWAIT) == (ssize_t)size;
}

static int start_unwinder(struct error *error)
{
    int result = helper_start(&unwinder.helper, UNWINDER_NAME, SOCK_SEQPACKET, unwinder.memory);

    if (result < 0)
        error_system(error, result, "cannot start the unwinder");
    else if (!receive(error, sizeof *error, clock_milliseconds() + START_SECONDS * 1000))
        error_set(error, ECHILD, "the unwinder ended as it started");
    if (!*error->text)
        return 0;
    helper_stop(&unwinder.helper);
    return -ECHILD;
}

int stack_prepare(struct error *error)
{
    unwinder.memory = memfd_create("findings", MFD_CLOEXEC);
    if (unwinder.memory < 0 || ftruncate(unwinder.memory, sizeof *unwinder.trace) < 0 ||
        (unwinder.trace = mmap(NULL, sizeof *unwinder.trace, PROT_READ | PROT_WRITE, MAP_SHARED,
                               unwinder.memory, 0)) == MAP_FAILED)
        return error_system(error, negative_errno(), "cannot share memory with the unwinder");
    return start_unwinder(error);
}

void stack_finish(void)
{
    HOLD(&lock);

    helper_stop(&unwinder.helper);
    close_descriptor(&unwinder.memory);
}

/* With the descriptor, unless that is negative. */
static bool tell(const void *bytes, size_t length, int fd)
{
    union attachment attachment;
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)bytes, length}, .msg_iovlen = 1};

    attachment_add(&attachment, &message, &fd, fd >= 0);
    return sendmsg(unwinder.helper.socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) >= 0;
}

static bool tell_memory(struct thread *thread, uint64_t address)
{
    struct piece piece;

    piece.length = memory_read(thread, address, piece.bytes, MEMORY_PIECE) == 0 ? MEMORY_PIECE : 0;
    while (piece.length < MEMORY_PIECE && memory_read(thread, address + piece.length,
                                                      piece.bytes + piece.length, MEMORY_PAGE) == 0)
        piece.length += MEMORY_PAGE;
    return tell(&piece, offsetof(struct piece, bytes) + piece.length, -1);
}

static bool tell_code(struct code_map *atlas, const struct stack_reader *reader, uint64_t address)
{
    const struct mapping *mapping = code_map_find(atlas, address);
    AUTO_CLOSE int fd = mapping && mapping->inode ? reader->open(mapping, reader->context) : -1;
    struct code code = {0};

    if (mapping)
        code = (struct code){mapping->start, mapping->end, mapping->offset, 0};
    if (mapping && mapping->inode && fd < 0)
        code.base = code_map_base(atlas, mapping);
    return tell(&code, sizeof code, fd);
}

/* A call is announced just before its thread falls asleep, and until then /proc says "running". */
static bool read_sleeping_call(const struct thread *thread, struct buffer *text)
{
    for (int looks = 0; looks < MOST_LOOKS; looks++) {
        buffer_truncate(text, 0);
        if (file_read(thread->proc, "syscall", text) < 0)
            return false;
        if (strchr(buffer_text(text), ' '))
            return true;
        poll(NULL, 0, 1);
    }
    return false;
}

/* Of a thread that could not be stopped, /proc gives the stack pointer and no more. */
static void find_registers(const struct thread *thread, struct frame_registers *registers)
{
    AUTO_BUFFER struct buffer text = {0};

    *registers = (struct frame_registers){0};
    if (thread->snapshot.id == thread->id) {
        *registers = thread->snapshot.registers;
    } else if (read_sleeping_call(thread, &text)) {
        const char *last = strrchr(buffer_text(&text), ' ');
        const char *before = last ? memrchr(text.data, ' ', (size_t)(last - text.data)) : NULL;

        registers->values[FRAME_SP] = before ? strtoull(before, NULL, 16) : 0;
    }
    registers->values[FRAME_PC] = thread->call.instruction_pointer;
}

/* False if the unwinder has died, or must. */
static bool converse(struct thread *thread, struct code_map *atlas,
                     const struct stack_reader *reader)
{
    int64_t deadline = clock_milliseconds() + UNWIND_SECONDS * 1000;
    struct unwinder_request request;

    for (int count = 0; count < MOST_REQUESTS; count++) {
        if (!receive(&request, sizeof request, deadline))
            return false;
        if (request.type == REQUEST_DONE)
            return true;
        if (!(request.type == REQUEST_MEMORY ? tell_memory(thread, request.address)
                                             : tell_code(atlas, reader, request.address)))
            return false;
    }
    return false;
}

static void take_frames(struct code_map *atlas, const struct stack_reader *reader)
{
    uint32_t count = unwinder.trace->count;

    for (size_t i = 0; i < MIN(count, MOST_FRAMES); i++) {
        struct found_frame found = unwinder.trace->frames[i];
        const struct mapping *mapping = code_map_find(atlas, found.address);

        if (!mapping)
            return;
        found.function[FUNCTION_SIZE - 1] = '\0';
        reader->take(&(struct frame){found.function, found.offset & UINT32_MAX,
                                     *mapping->path ? mapping->path : "[anonymous]"},
                     reader->context);
    }
}

static bool begin_job(const struct frame_registers *registers)
{
    struct error ignored;

    if (unwinder.memory < 0)
        return false;
    unwinder.trace->count = 0;
    if (tell(registers, sizeof *registers, -1))
        return true;
    helper_stop(&unwinder.helper);
    return start_unwinder(&ignored) == 0 && tell(registers, sizeof *registers, -1);
}

void stack_read(struct thread *thread, const struct stack_reader *reader)
{
    AS_SUPERVISOR;
    AUTO_CODE_MAP struct code_map atlas = code_map_open(thread->proc);
    struct frame_registers registers;

    find_registers(thread, &registers);

    HOLD(&lock);
    bool unreadable = thread->unreadable;
    if (!begin_job(&registers))
        return;
    if (!converse(thread, &atlas, reader))
        helper_stop(&unwinder.helper);
    thread->unreadable = unreadable; /* that is about the call's own arguments */
    take_frames(&atlas, reader);
}
