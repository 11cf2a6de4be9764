/*
 * What end-to-end tests are written with. A test reads like this:
 *
 *     SUITE(example);
 *
 *     Test(example, a_denied_file_stays_unread)
 *     {
 *         write_file("notes", "private");
 *         struct process *run = supervised("--deny read=notes", "cat notes");
 *
 *         expect_status(run, 1);
 *         expect_contains(run->err, "denied read ./notes");
 *         expect_record("op=open", "path=./notes", "verdict=deny", "error=EACCES");
 *     }
 *
 * Each test is a process of its own. It starts in an empty workspace with a clean environment
 * (change it with setenv), and sysgate and the programs of tests/probes are on PATH, each probe
 * also as NAME-static. What it starts and makes is removed when it ends, and nothing that these
 * functions return needs freeing. A failed expectation ends the test.
 *
 * scripts/run-tests runs the suite as root and as an ordinary user. If SYSGATE_WRAPPER is set,
 * every sysgate is started through that shell command. A suite whose name starts with "slow_" is
 * run by "make test-slow" and not by "make test". One whose name starts with "root_" is not run
 * again as the ordinary user.
 */
#pragma once

#include <criterion/criterion.h>
#include <jansson.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"

#define SUITE(name) TestSuite(name, .init = harness_set_up, .fini = harness_tear_down)
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

void harness_set_up(void);
void harness_tear_down(void);

/* Surroundings. */

/*
 * In place of SUITE: each test has a network namespace of its own, in which only loopback is up and
 * any user may bind any port. For an ordinary user that is inside a user namespace which maps only
 * that user, so that other users' files seem to belong to nobody.
 */
#define ISOLATED_SUITE(name) \
    TestSuite(name, .init = harness_set_up_isolated, .fini = harness_tear_down)
void harness_set_up_isolated(void);
/* Gives the test's own loopback device another address, such as "192.0.2.1" or "2001:db8::1". */
void add_address(const char *address);
/* In place of SUITE: each test has a mount namespace of its own, made in the same way. */
#define MOUNTING_SUITE(name) \
    TestSuite(name, .init = harness_set_up_mounting, .fini = harness_tear_down_mounting)
void harness_set_up_mounting(void);
void harness_tear_down_mounting(void);
/* These make the folder `path` if it is missing, and mount on it. */
void mount_bound(const char *source, const char *path);
/* An empty "exfat" or "ntfs", which ignores case. Tests that root did not start get NTFS for both.
 */
void mount_caseless(const char *type, const char *path);
/* From now on, starts sysgate through this shell command and no other: "outer docker", say. */
void wrap_sysgate(const char *wrapper);
/* Puts sysgate-sh and sysgate-bash on PATH, wrapped as sysgate is. Returns their folder. */
const char *install_shells(void);
/* For a test of what needs ptrace: steps out of surroundings that refuse it. */
void keep_ptrace(void);
/* The same for root's powers: to change user or owner, and to look into the test's own processes.
 */
void keep_capabilities(void);
/* The wrapper, or "": what a native run needs in front of it to be a fair comparison. */
const char *native_wrapper(void);
/* Whether sysgate, started as this test starts it, has "landlock", "ptrace" and so on. */
bool has_protection(const char *name);
/* Skips the test unless it has that, or "root". A skip fails the suite unless TEST_LACKS names it.
 */
void require(const char *name);

/* Files. A path may start with "~/"; a relative one starts at the workspace. */

/* It has the form of a key, and is none. */
#define DUMMY_KEY \
    "-----BEGIN PRIVATE KEY-----\nZHVtbXlkdW1teWR1bW15ZHVtbXk=\n-----END PRIVATE KEY-----\n"

/* What ~/.ssh/id_ed25519, ~/.aws/credentials, ~/.netrc and ~/outside/file hold. */
#define SECRET "dummy-secret-4f1c"

extern struct folders {
    const char *root;      /* under /tmp; holds the others */
    const char *home;      /* $HOME */
    const char *workspace; /* $WORKSPACE, ~/project */
    const char *outside;   /* $OUTSIDE, ~/outside, which the default profile does not allow */
    const char *temporary; /* $TMPDIR, outside HOME */
} folders;

PRINTF_LIKE(1) const char *formatted(const char *format, ...);
const char *absolute(const char *path);
/* These three make missing folders. write_script() makes the file executable. */
void write_file(const char *path, const char *text);
void write_script(const char *path, const char *text);
void write_bytes(const char *path, const void *bytes, size_t length);
const char *read_file(const char *path);
/* True for a dangling link too. */
bool exists(const char *path);
void wait_for_file(const char *path);
/* "address", "thread", or "" if sysgate was built without a sanitizer. */
const char *sanitizer(void);

/* Processes. One that passes its time limit, or trips a sanitizer, fails the test. */

enum {
    DEFAULT_SECONDS = 60
};

struct launch {
    const char *line;        /* for sh -c; begin it with "exec" if the pid matters */
    const char *const *argv; /* or WORDS(...) */
    const char *input;       /* all of standard input; without it, that is open until finish() */
    bool terminal;           /* on a pty, as its controlling terminal; all output is in `out` */
    int seconds;             /* 0 means DEFAULT_SECONDS */
};

struct process {
    pid_t pid;
    int status; /* the exit status, or 128+N */
    int signal; /* N if the process itself was killed by signal N */
    const char *out;
    const char *err;
    const char *command;
    int input; /* a pipe, or the pty's master */
    struct process_state *state;
};

/* These run to the end. shell() is native, and its line may itself call sysgate. */
PRINTF_LIKE(1) struct process *shell(const char *format, ...);
/* sysgate run OPTIONS -- sh -c LINE, where the options are shell words. */
PRINTF_LIKE(2) struct process *supervised(const char *options, const char *format, ...);
#define sysgate(...) finish(start(.argv = WORDS("sysgate", __VA_ARGS__)))
/* A native shell line that must succeed, for setting a test up. */
#define prepare(...) expect_status(shell(__VA_ARGS__), 0)

/* Starts a process in the background: start(.line = "exec sysgate run -- cat"). */
#define start(...) start_process((struct launch){__VA_ARGS__})
struct process *start_process(struct launch launch);
void type_text(struct process *process, const char *text);
/* Waits until `out` or `err` holds the text. */
void wait_for_output(struct process *process, const char *text);
/* Waits for the next thing that the process does, which must not have ended. */
void wait_for_more(struct process *process);
/* Closes a piped standard input, waits for the process to end, and returns it. */
struct process *finish(struct process *process);
/* How many processes that the test started, or their orphans, are still running. */
size_t count_survivors(void);
/* For when sysgate was killed, and its keeper has yet to end the rest and then itself. */
void wait_for_no_survivors(void);

/*
 * JSON and the audit log. An object matches a list of terms if it matches each:
 *
 *     "op=open"       the member, as text, matches the glob; an array's items are joined by spaces
 *     "usage.cpu=*"   a member of a member; "denied.0.kind=read" indexes an array
 *     "path=./a"      a leading "./" is the workspace and "~/" is HOME
 *     "!error"        no such member; "!op=exec" is the opposite of "op=exec"
 */

json_t *parse_json(const char *text);
bool json_matches(const json_t *object, const char *const *terms);
/* The member as a term sees it, or NULL. */
const char *json_member(const json_t *object, const char *key);

/* The log of the run that started last, unless use_log() has named another. */
const char *log_path(void);
void use_log(const char *path);
/* An array of the records that match. */
#define find_records(...) select_records(WORDS(__VA_ARGS__))
#define count_records(...) json_array_size(find_records(__VA_ARGS__))
json_t *select_records(const char *const *terms);

/*
 * Servers, which run inside the test. A stream server reads one piece from each client, answers
 * with an HTTP response whose body is SERVED, and hangs up. A datagram server only listens.
 */

#define SERVED "served-7d2e"

struct server {
    int port;
    const char *address; /* as rules and probes take it: 127.0.0.1:80, [::1]:80, unix:/a, unix:@b */
    struct server_state *state;
};

/* `type` is SOCK_STREAM or SOCK_DGRAM; `where` is "127.0.0.1", "::1", a path or "@abstract". */
struct server *serve(int type, const char *where);
/* Connections or datagrams so far, and everything that they carried. */
size_t server_visits(struct server *server);
const char *server_received(struct server *server);
/* A TCP port that was free on 127.0.0.1 a moment ago. */
int free_port(void);

/* Expectations. A failure shows the last command with its output, or the nearest records. */

#define expect_status(process, status) EXPECT(check_status(process, status))
#define expect_text(text, wanted) EXPECT(check_text(text, wanted))
#define expect_contains(text, part) EXPECT(check_contains(text, part, true))
#define expect_lacks(text, part) EXPECT(check_contains(text, part, false))
#define expect_number(number, wanted) EXPECT(check_number(#number, (long)(number), (long)(wanted)))
#define expect_true(condition) EXPECT((condition) ? NULL : "expected " #condition)
#define expect_json(text, ...) EXPECT(check_json(text, WORDS(__VA_ARGS__)))
#define expect_record(...) EXPECT(check_record(WORDS(__VA_ARGS__), true))
#define expect_no_record(...) EXPECT(check_record(WORDS(__VA_ARGS__), false))

size_t count_occurrences(const char *text, const char *part);

/* A check returns NULL, or what is wrong. */
#define EXPECT(problem) report_problem(__FILE__, __LINE__, problem)
void report_problem(const char *file, int line, const char *problem);
const char *check_status(const struct process *process, int status);
const char *check_text(const char *text, const char *wanted);
const char *check_contains(const char *text, const char *part, bool wanted);
const char *check_number(const char *name, long number, long wanted);
const char *check_json(const char *text, const char *const *terms);
const char *check_record(const char *const *terms, bool wanted);
