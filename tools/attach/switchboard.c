/* The questions of all of a session's runs. */
#include "tools/attach/switchboard.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/socket.h>

#include "audit/session_life.h"
#include "base/array.h"
#include "base/file.h"
#include "base/string_list.h"
#include "base/text.h"
#include "supervisor/prompt/control.h"
#include "supervisor/prompt/control_protocol.h"
#include "supervisor/prompt/decider_protocol.h"
#include "supervisor/prompt/queue.h"
#include "tools/attach/attach.h"

enum {
    TICK_MS = 200,
    FIRST_RUN = 2, /* among what is polled */
};

struct open_question {
    int64_t ours, theirs;
};

struct seat {
    struct seat *next;
    struct run_id id;
    struct reader control; /* closed if the run's questions are not ours, or no longer */
    struct open_question open[MOST_QUESTIONS];
    size_t open_count;
};

static struct switchboard {
    const char *session;
    char *path;
    int folder; /* locked */
    int listener;
    int client;
    struct line_reader replies;
    struct seat *seats;
    size_t seat_count;
    int64_t last_id;
    pthread_t thread;
} board;

/* Sends the message with `text` in place of a part of it. */
static void send_replacing(int fd, struct span message, struct span part, const char *text)
{
    AUTO_BUFFER struct buffer out = {0};
    const char *rest = part.start + part.length;

    buffer_add(&out, message.start, (size_t)(part.start - message.start));
    buffer_add_text(&out, text);
    buffer_add(&out, rest, (size_t)(message.start + message.length - rest));
    buffer_add_byte(&out, '\n');
    file_write_all(fd, out.data, out.length);
}

static void send_whole(int fd, struct span message)
{
    send_replacing(fd, message, (struct span){message.start, 0}, "");
}

static void withdraw(struct seat *seat, size_t index)
{
    AUTO_BUFFER struct buffer out = {0};

    control_add_withdrawal(&out, (uint64_t)seat->open[index].ours);
    file_write_all(board.client, out.data, out.length);
    seat->open[index] = seat->open[--seat->open_count];
}

static void pass_message(struct seat *seat, struct span message)
{
    struct span id = scan_find(scan_find(message, "question"), "id");
    int64_t theirs;

    if (scan_integer(id, &theirs) && seat->open_count < COUNT_OF(seat->open)) {
        AUTO_FREE char *ours =
            must_format("%" PRId64 ",\"run\":\"%s\"", ++board.last_id, seat->id.text);

        seat->open[seat->open_count++] = (struct open_question){board.last_id, theirs};
        send_replacing(board.client, message, id, ours);
    } else if (scan_integer(scan_find(message, "withdrawn"), &theirs)) {
        for (size_t i = seat->open_count; i-- > 0;)
            if (seat->open[i].theirs == theirs)
                withdraw(seat, i);
    } else if (!id.start) {
        send_whole(board.client, message);
    }
}

static void hang_up(struct seat *seat)
{
    reader_close(&seat->control);
    while (seat->open_count)
        withdraw(seat, 0);
}

static void pass_messages(struct seat *seat)
{
    struct span message;
    int result = -EAGAIN;

    while (seat->control.fd >= 0 && (result = reader_next(&seat->control, &message)) > 0)
        pass_message(seat, message);
    if (result != -EAGAIN)
        hang_up(seat);
}

/* A run judges whether a reply is well formed, so one that names no question goes to them all. */
static void pass_reply(struct span reply)
{
    struct span id = scan_find(reply, "id");
    int64_t ours;
    bool is_addressed = scan_integer(id, &ours) && ours > 0;

    for (struct seat *seat = board.seats; seat; seat = seat->next) {
        if (!is_addressed && seat->open_count)
            send_whole(seat->control.fd, reply);
        for (size_t i = seat->open_count; is_addressed && i-- > 0;) {
            if (seat->open[i].ours != ours)
                continue;

            AUTO_FREE char *theirs = must_format("%" PRId64, seat->open[i].theirs);
            send_replacing(seat->control.fd, reply, id, theirs);
            seat->open[i] = seat->open[--seat->open_count];
        }
    }
}

/* A malformed reply has denied every open question, and no run says so. */
static void forget_open(void)
{
    for (struct seat *seat = board.seats; seat; seat = seat->next)
        seat->open_count = 0;
}

static void take_reply(struct span reply)
{
    struct answer answer;
    uint64_t id;
    size_t blanks = 0;

    while (blanks < reply.length && strchr(" \t\r", reply.start[blanks]))
        blanks++;
    if (blanks == reply.length)
        return;
    pass_reply(reply);
    if (decider_parse_reply(reply, true, &id, &answer) && !id)
        forget_open();
}

/* False once the client has detached. */
static bool take_replies(void)
{
    long length = line_reader_fill(&board.replies, board.client, REPLY_LIMIT);

    for (struct span reply; line_reader_next(&board.replies, &reply);)
        take_reply(reply);
    if (length == 0)
        take_reply(line_reader_rest(&board.replies));
    return length > 0;
}

static void add_seat(const char *id)
{
    struct seat *seat = must_allocate(1, sizeof *seat);

    memcpy(seat->id.text, id, sizeof seat->id.text);

    AUTO_FREE char *folder = store_folder(&seat->id);
    seat->control = (struct reader){.fd = control_connect(folder)};
    if (attach_hear_seat(&seat->control))
        reader_close(&seat->control);
    seat->next = board.seats;
    board.seats = seat;
    board.seat_count++;
}

static void drop_seat(struct seat **link)
{
    struct seat *seat = *link;

    hang_up(seat);
    *link = seat->next;
    board.seat_count--;
    free(seat);
}

static void follow_live_runs(void)
{
    AUTO_BUFFER struct buffer live = {0}, known = {0};

    session_live_runs(board.session, &live);
    for (struct seat **link = &board.seats; *link;) {
        if (!string_list_has(&live, (*link)->id.text)) {
            drop_seat(link);
            continue;
        }
        string_list_add(&known, (*link)->id.text);
        link = &(*link)->next;
    }
    FOR_EACH_STRING(id, &live)
        if (!string_list_has(&known, id))
            add_seat(id);
}

/* False once the client has detached, or the session has ended. */
static bool take_turn(void)
{
    AUTO_FREE struct pollfd *sources = must_allocate(FIRST_RUN + board.seat_count, sizeof *sources);
    size_t count = 0;

    sources[count++] = (struct pollfd){board.client, POLLIN, 0};
    sources[count++] = (struct pollfd){board.listener, POLLIN, 0};
    for (struct seat *seat = board.seats; seat; seat = seat->next) {
        pass_messages(seat);
        sources[count++] = (struct pollfd){seat->control.fd, POLLIN, 0};
    }
    poll(sources, count, TICK_MS);
    if (sources[0].revents && !take_replies())
        return false;

    /* Closed only when the run that waits on it has been found. */
    AUTO_CLOSE int newcomer =
        sources[1].revents ? accept4(board.listener, NULL, NULL, SOCK_CLOEXEC) : -1;
    follow_live_runs();
    return newcomer >= 0 || session_state(board.session) != SESSION_ENDED;
}

static void *operate(void *unused)
{
    while (take_turn())
        continue;
    unlinkat(board.folder, CONTROL_SOCKET_NAME, 0);
    rmdir(board.path); /* if no run ever came */
    close_descriptor(&board.listener);
    close_descriptor(&board.folder);
    while (board.seats)
        drop_seat(&board.seats);
    close_descriptor(&board.client);
    line_reader_free(&board.replies);
    free(board.path);
    return unused;
}

static int take_session(void)
{
    int result = file_make_folders(board.path, 0700);

    board.folder = result ?: or_errno(open(board.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (board.folder < 0)
        return board.folder;
    if (flock(board.folder, LOCK_EX | LOCK_NB) < 0)
        return errno == EWOULDBLOCK ? -EBUSY : negative_errno();
    unlinkat(board.folder, CONTROL_SOCKET_NAME, 0);
    board.listener = control_listen(board.path);
    return board.listener < 0 ? board.listener : 0;
}

int switchboard_start(const char *session, struct error *error)
{
    sigset_t all, mask;
    int ends[2] = {-1, -1};

    board = (struct switchboard){session, .path = session_folder(session)};
    if (!board.path)
        return error_set(error, ENOENT, "there is no folder for sessions: set HOME");

    int result =
        take_session() ?: or_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
    if (result < 0)
        return error_system(error, result, "cannot follow session %s", session);

    AUTO_CLOSE int theirs = ends[1];
    board.client = ends[0];
    fcntl(theirs, F_SETFL, O_NONBLOCK);
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &mask);
    follow_live_runs();
    result = -pthread_create(&board.thread, NULL, operate, NULL);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return result < 0 ? error_system(error, result, "cannot start a thread")
                      : take_descriptor(&theirs);
}

void switchboard_stop(void)
{
    pthread_join(board.thread, NULL);
}
