/* What the tests of the log share. */
#include "tests/unit/audit_fixture.h"

#include <criterion/criterion.h>
#include <ftw.h>

#include "base/memory.h"

static char scratch[] = "/tmp/sysgate-unit.XXXXXX";

void enter_scratch(void)
{
    cr_assert(mkdtemp(scratch) && chdir(scratch) == 0);
    setenv("HOME", scratch, 1);
    unsetenv("XDG_STATE_HOME");
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

void leave_scratch(void)
{
    nftw(scratch, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

struct audit_writer *begin_log(const char *path)
{
    struct audit_writer *writer;
    struct error error = {""};

    cr_assert_eq(audit_create(path, &writer, &error), 0, "%s", error.text);

    AUTO_FREE char *more = must_format("\"format\":1,\"id\":\"%s\"", audit_id(writer));
    APPEND(writer, .op = "start", .summary = more);
    return writer;
}

void end_log(struct audit_writer *writer)
{
    APPEND(writer, .op = "end");
    audit_close(writer);
}

json_t *parsed_line(const char *path, size_t number)
{
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    json_error_t error;

    while (number-- > 0)
        cr_assert(file && getline(&line, &capacity, file) > 0);

    json_t *record = json_loads(line, JSON_REJECT_DUPLICATES, &error);
    cr_assert(record, "%s", error.text);
    return record;
}

const char *text_in(const json_t *record, const char *key)
{
    const char *text = json_string_value(json_object_get(record, key));

    return text ? text : "(absent)";
}

struct verification verified(const char *path)
{
    AUTO_READER struct reader reader = READER_CLOSED;
    struct verification found;
    struct error error;

    cr_assert_eq(reader_open(&reader, path, &error), 0);
    cr_assert_eq(verify_log(&reader, path, NULL, &found), 0);
    return found;
}
