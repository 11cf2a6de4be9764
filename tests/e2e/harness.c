/* A test's own folders, environment and files. */
#include "tests/e2e/harness_internal.h"

#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

#include "base/array.h"
#include "base/file.h"
#include "base/text.h"

/* The distribution's tools only: what a developer installed may be unreadable to another user. */
#define SYSTEM_PATH "/usr/bin:/bin:/usr/sbin:/sbin"

struct folders folders;
static const char *program;
static const char *probes;
static const char *current_wrapper;
static bool has_shells;
static long patience = 1;
static const char *sanitizer_name;

const char *formatted(const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    must_succeed(length, "format text");
    return text;
}

int64_t milliseconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

const char *absolute(const char *path)
{
    if (path[0] == '/')
        return path;
    if (text_after(path, "~/"))
        return formatted("%s%s", folders.home, path + 1);
    return formatted("%s/%s", folders.workspace, text_after(path, "./") ?: path);
}

static const char *make_folder(const char *path)
{
    int result = file_make_folders(path, 0755);

    if (result < 0)
        give_up("cannot make %s: %s", path, strerror(-result));
    return path;
}

void write_bytes(const char *path, const void *bytes, size_t length)
{
    AUTO_FREE char *copy = must_copy(absolute(path));

    make_folder(dirname(copy));
    AUTO_CLOSE int fd = open(absolute(path), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    if (fd < 0 || file_write_all(fd, bytes, length) < 0)
        give_up("cannot write %s: %s", path, strerror(errno));
}

void write_file(const char *path, const char *text)
{
    write_bytes(path, text, strlen(text));
}

void write_script(const char *path, const char *text)
{
    write_file(path, text);
    must_succeed(chmod(absolute(path), 0755), "make a script executable");
}

const char *read_file(const char *path)
{
    struct buffer contents = {0};
    int result = file_read(AT_FDCWD, absolute(path), &contents);

    if (result < 0)
        give_up("cannot read %s: %s", path, strerror(-result));
    return buffer_take(&contents);
}

bool exists(const char *path)
{
    struct stat status;

    return lstat(absolute(path), &status) == 0;
}

int64_t deadline_in(int seconds)
{
    return milliseconds_now() + seconds * patience * 1000;
}

void wait_for_file(const char *path)
{
    int64_t deadline = deadline_in(DEFAULT_SECONDS);

    while (!exists(path)) {
        if (milliseconds_now() > deadline)
            give_up("%s did not appear", path);
        usleep(5000);
    }
}

const char *sanitizer(void)
{
    return sanitizer_name;
}

static void make_folders(void)
{
    static const char *const secrets[] = {"~/.ssh/id_ed25519", "~/.aws/credentials", "~/.netrc",
                                          "~/outside/file"};
    char pattern[] = "/tmp/sysgate-test.XXXXXX";

    if (!mkdtemp(pattern))
        give_up("cannot make a temporary folder: %s", strerror(errno));
    folders.root = realpath(pattern, NULL);
    folders.home = make_folder(formatted("%s/home", folders.root));
    folders.temporary = make_folder(formatted("%s/tmp", folders.root));
    folders.workspace = make_folder(absolute("~/project"));
    folders.outside = make_folder(absolute("~/outside"));
    for (size_t i = 0; i < COUNT_OF(secrets); i++)
        write_file(secrets[i], SECRET);
    write_file("~/.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n");
}

static const char *required_path(const char *variable)
{
    const char *path = realpath(getenv(variable) ?: "", NULL);

    if (!path)
        give_up("%s does not name a file; run these tests with \"make test-e2e\"", variable);
    return path;
}

/* A test may take the probes off PATH. */
static const char *wrapper_command(void)
{
    return text_after(current_wrapper, "outer ") ? formatted("'%s'/%s", probes, current_wrapper)
                                                 : current_wrapper;
}

static void put_on_path(const char *name, const char *target)
{
    const char *path = formatted("%s/bin/%s", folders.root, name);

    unlink(path);
    if (*current_wrapper)
        write_script(path,
                     formatted("#!/bin/sh\nexec %s '%s' \"$@\"\n", wrapper_command(), target));
    else
        must_succeed(symlink(program, path), "link to sysgate");
}

/* The program goes by the name that it is started under, so a wrapper needs a link of that name. */
const char *install_shells(void)
{
    for (const char *const *name = WORDS("sysgate-sh", "sysgate-bash"); *name; name++) {
        const char *link = formatted("%s/%s", folders.root, *name);

        if (!has_shells)
            must_succeed(symlink(program, link), "link to sysgate");
        put_on_path(*name, link);
    }
    has_shells = true;
    return formatted("%s/bin", folders.root);
}

void wrap_sysgate(const char *wrapper)
{
    /* LeakSanitizer needs ptrace. */
    if (strstr(wrapper, "no-ptrace"))
        setenv("LSAN_OPTIONS", "detect_leaks=0", true);
    current_wrapper = must_copy(wrapper);
    put_on_path("sysgate", program);
    if (has_shells)
        install_shells();
}

void keep_ptrace(void)
{
    if (!strstr(current_wrapper, "no-ptrace"))
        return;
    wrap_sysgate("");
    unsetenv("LSAN_OPTIONS");
}

void keep_capabilities(void)
{
    if (geteuid() == 0 && strstr(current_wrapper, "docker"))
        wrap_sysgate("");
}

const char *native_wrapper(void)
{
    return current_wrapper;
}

bool has_protection(const char *name)
{
    const char *log = formatted("%s/protections.jsonl", folders.root);
    const char *start = shell("rm -f %1$s; XDG_STATE_HOME=%1$s.state sysgate run --log %1$s true &&"
                              "head -n 1 %1$s",
                              log)
                            ->out;
    json_t *value = json_object_get(json_object_get(parse_json(start), "protections"), name);

    if (!value)
        give_up("the start record does not mention %s", name);
    return json_is_true(value) || json_integer_value(value) > 0;
}

void require(const char *name)
{
    if (text_equal(name, "root") ? geteuid() != 0 : !has_protection(name))
        cr_skip_test("needs %s", name);
}

static void make_environment(void)
{
    const char *bin = make_folder(formatted("%s/bin", folders.root));

    program = required_path("SYSGATE");
    probes = required_path("SYSGATE_PROBES");
    wrap_sysgate(getenv("SYSGATE_WRAPPER") ?: "");
    patience = strtol(getenv("TEST_PATIENCE") ?: "1", NULL, 10);
    sanitizer_name = must_copy(getenv("SYSGATE_SANITIZER") ?: "");
    clearenv();
    setenv("PATH", formatted("%s:%s:" SYSTEM_PATH, bin, probes), true);
    setenv("HOME", folders.home, true);
    setenv("WORKSPACE", folders.workspace, true);
    setenv("OUTSIDE", folders.outside, true);
    setenv("TMPDIR", folders.temporary, true);
    setenv("TMUX_TMPDIR", folders.temporary, true);
    setenv("LANG", "C.UTF-8", true);
    setenv("TERM", "xterm", true);
    if (*sanitizer_name) {
        const char *options = formatted("log_path=%s/sanitizer:print_stacktrace=1", folders.root);

        setenv("ASAN_OPTIONS", options, true);
        setenv("UBSAN_OPTIONS", options, true);
        setenv("TSAN_OPTIONS", options, true);
    }
}

void harness_set_up(void)
{
    umask(022);
    signal(SIGPIPE, SIG_IGN);
    /* Orphans come to the test, so that it can count them and end them. */
    must_succeed(prctl(PR_SET_CHILD_SUBREAPER, 1), "become a subreaper");
    make_folders();
    make_environment();
    must_succeed(chdir(folders.workspace), "enter the workspace");
}

void harness_tear_down(void)
{
    kill_survivors();
    if (!folders.root)
        return;

    /* These tools cope with folders that have no permissions, and with paths past PATH_MAX. */
    pid_t child = fork();
    if (child == 0) {
        execle("/bin/sh", "sh", "-c", "rm -rf $0 2>&- || { chmod -R u+rwx $0; rm -rf $0; }",
               folders.root, NULL, WORDS("PATH=" SYSTEM_PATH));
        _exit(127);
    }
    waitpid(child, NULL, 0);
}
