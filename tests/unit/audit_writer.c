/* What the writer puts in a record, and how it fails. */
#include <criterion/criterion.h>
#include <fnmatch.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/array.h"
#include "tests/unit/audit_fixture.h"

enum {
    THREADS = 100,
    RECORDS_EACH = 100,
};

TestSuite(audit_writer, .init = enter_scratch, .fini = leave_scratch);

static const char *item_in(const json_t *record, const char *key, size_t index)
{
    const char *text = json_string_value(json_array_get(json_object_get(record, key), index));

    return text ? text : "(absent)";
}

static char *repeated(char byte, size_t count)
{
    return memset(must_allocate(count + 1, 1), byte, count);
}

Test(audit_writer, a_record_has_its_members_and_no_others)
{
    struct audit_writer *writer = begin_log("log");
    struct digest first = verified("log").digest;

    cr_assert_str_eq(audit_digest(writer), first.hex);
    APPEND(writer, .op = "bind", .pid = 7, .addr = "::", .error = EACCES, .summary = "\"mode\":1");
    APPEND(writer, .op = "bind", .addr = "unix:@a");
    end_log(writer);

    AUTO_JSON json_t *record = parsed_line("log", 2);
    AUTO_JSON json_t *local = parsed_line("log", 3);
    cr_assert_eq(fnmatch("2*-*-*T??:??:??.??????Z", text_in(record, "time"), 0), 0);
    json_object_del(record, "time");
    AUTO_JSON json_t *wanted =
        json_pack("{si ss si ss si ss si ss}", "seq", 1, "op", "bind", "pid", 7, "addr",
                  "::", "port", 0, "error", "EACCES", "mode", 1, "prev", first.hex);
    cr_assert(json_equal(record, wanted));
    cr_assert_null(json_object_get(local, "port"));
}

Test(audit_writer, bytes_that_are_not_utf8_are_kept_in_hex)
{
    struct audit_writer *writer = begin_log("log");

    APPEND(writer, .op = "exec", .exe = "\xfe", .path = "/a\xff", .to = "/é", .cwd = "\x80",
           .argv = (char *[]){"a", "\xc3", NULL});
    end_log(writer);

    AUTO_JSON json_t *record = parsed_line("log", 2);
    cr_assert_str_eq(text_in(record, "path"), "/a\xef\xbf\xbd");
    cr_assert_str_eq(text_in(record, "path_hex"), "2f61ff");
    cr_assert_str_eq(text_in(record, "exe_hex"), "fe");
    cr_assert_str_eq(text_in(record, "cwd_hex"), "80");
    cr_assert_str_eq(text_in(record, "to_hex"), "(absent)");
    cr_assert_str_eq(item_in(record, "argv_hex", 0), "61");
    cr_assert_str_eq(item_in(record, "argv_hex", 1), "c3");
}

Test(audit_writer, a_record_says_what_was_cut)
{
    struct audit_writer *writer = begin_log("log");
    AUTO_FREE char *text = repeated('\1', AUDIT_ARGV_LIMIT);
    AUTO_FREE char *filler = repeated('x', AUDIT_LINE_LIMIT);
    AUTO_FREE char *more = must_format("\"rules\":\"%s\",\"mode\":\"run\"", filler);

    APPEND(writer, .op = "exec", .path = text, .argv = (char *[]){text, "b", NULL},
           .summary = more);
    end_log(writer);

    AUTO_JSON json_t *record = parsed_line("log", 2);
    cr_assert_eq(strlen(text_in(record, "path")), AUDIT_TEXT_LIMIT);
    cr_assert_eq(strlen(item_in(record, "argv", 0)), AUDIT_ARGV_LIMIT - 1);
    cr_assert_str_eq(text_in(record, "mode"), "run");
    cr_assert_str_eq(item_in(record, "cut", 0), "path");
    cr_assert_str_eq(item_in(record, "cut", 1), "argv");
    cr_assert_str_eq(item_in(record, "cut", 2), "rules");
    cr_assert_eq(verified("log").integrity, LOG_INTACT);
}

Test(audit_writer, a_secret_is_masked_in_every_member_and_in_hex)
{
    struct audit_writer *writer = begin_log("log");
    const char *keys[] = {"exe",  "path", "to",     "cwd",    "host", "addr",
                          "name", "rule", "reason", "target", "user"};
    char text[] = "<se\"cret>";

    audit_mask(writer, "se\"cret");
    APPEND(writer, .op = "exec", .exe = text, .path = text, .to = text, .cwd = text, .host = text,
           .addr = text, .name = text, .rule = text, .reason = text,
           .argv = (char *[]){"\xffse\"cret", NULL}, .target = text,
           .summary = "\"user\":\"<se\\\"cret>\"");
    end_log(writer);

    AUTO_JSON json_t *record = parsed_line("log", 2);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        cr_assert_str_eq(text_in(record, keys[i]), "<[masked]>", "%s", keys[i]);
    cr_assert_str_eq(item_in(record, "argv_hex", 0), "ff5b6d61736b65645d");
}

Test(audit_writer, a_cut_leaves_no_start_of_a_secret)
{
    struct audit_writer *writer = begin_log("log");
    AUTO_FREE char *padding = repeated('x', AUDIT_TEXT_LIMIT - 4);
    AUTO_FREE char *path = must_format("%shunter22", padding);

    audit_mask(writer, "hunter22");
    APPEND(writer, .op = "open", .path = path);
    end_log(writer);

    AUTO_JSON json_t *record = parsed_line("log", 2);
    cr_assert_str_eq(text_in(record, "path") + strlen(padding), "[mas");
}

static void *append_many(void *writer)
{
    for (int i = 0; i < RECORDS_EACH; i++)
        audit_append(writer, &(struct record){.op = "open", .path = "/a"});
    return NULL;
}

Test(audit_writer, many_threads_make_one_chain)
{
    struct audit_writer *writer = begin_log("log");
    pthread_t threads[THREADS];

    for (size_t i = 0; i < THREADS; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, append_many, writer), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    end_log(writer);

    struct verification found = verified("log");
    cr_assert_eq(found.integrity, LOG_INTACT);
    cr_assert_eq(found.records, THREADS * RECORDS_EACH + 2);
}

Test(audit_writer, a_short_write_fails_and_so_does_every_later_one)
{
    struct audit_writer *writer = begin_log("log");
    AUTO_FREE char *path = repeated('x', 2000);
    struct rlimit usual;

    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, usual.rlim_max});
    int result = audit_append(writer, &(struct record){.op = "open", .path = path});
    setrlimit(RLIMIT_FSIZE, &usual);

    cr_assert_eq(result, -EFBIG);
    cr_assert_eq(audit_append(writer, &(struct record){.op = "end"}), -EFBIG);
    cr_assert_eq(audit_count(writer), 1);
    audit_close(writer);
    struct verification found = verified("log");
    cr_assert(found.integrity == LOG_UNFINISHED && found.torn);
}
