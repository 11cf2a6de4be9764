/* Reads what /proc says of a thread. */
#include "supervisor/tracee/status.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/array.h"
#include "base/error.h"
#include "base/file.h"

/* The kernel escapes newlines in a thread's name, so no name can forge a label. */
static char *field(const struct buffer *text, const char *label)
{
    char *found = text->data ? strstr(text->data, label) : NULL;

    return found ? found + strlen(label) : "";
}

uint64_t status_number(const struct buffer *text, const char *label, int base)
{
    return strtoull(field(text, label), NULL, base);
}

static unsigned next_number(char **cursor)
{
    return (unsigned)strtol(*cursor, cursor, 10);
}

static void read_ids(char *cursor, unsigned *real, unsigned *effective, unsigned *file)
{
    *real = next_number(&cursor);
    *effective = next_number(&cursor);
    next_number(&cursor);
    *file = next_number(&cursor);
}

static void read_identity(const struct buffer *text, struct identity *identity)
{
    free(identity->groups);
    *identity = (struct identity){
        .effective = status_number(text, "\nCapEff:", 16),
        .permitted = status_number(text, "\nCapPrm:", 16),
    };
    read_ids(field(text, "\nUid:"), &identity->uid, &identity->euid, &identity->fsuid);
    read_ids(field(text, "\nGid:"), &identity->gid, &identity->egid, &identity->fsgid);

    for (char *cursor = field(text, "\nGroups:");;) {
        cursor += strspn(cursor, " \t");
        if (*cursor < '0' || *cursor > '9')
            break;
        identity->groups = array_grow(identity->groups, identity->group_count, sizeof(gid_t));
        identity->groups[identity->group_count++] = next_number(&cursor);
    }
}

int status_read(int proc, struct status *status, struct identity *identity)
{
    AUTO_BUFFER struct buffer text = {0};
    int result = file_read(proc, "status", &text);

    if (result < 0)
        return result;
    /* A missing field would read as 0, which as a user is root. */
    if (!*field(&text, "\nCapEff:"))
        return -EIO;

    uint64_t blocked = status_number(&text, "\nSigBlk:", 16);
    *status = (struct status){
        .state = *field(&text, "\nState:\t"),
        .pid = (pid_t)status_number(&text, "\nTgid:", 10),
        .ppid = (pid_t)status_number(&text, "\nPPid:", 10),
        .umask = (mode_t)status_number(&text, "\nUmask:", 8),
        .threads = (unsigned)status_number(&text, "\nThreads:", 10),
        .own_signals = status_number(&text, "\nSigPnd:", 16) & ~blocked,
        .shared_signals = status_number(&text, "\nShdPnd:", 16) & ~blocked,
    };
    if (identity)
        read_identity(&text, identity);
    return 0;
}

int status_read_stat(pid_t pid, struct stat_fields *out)
{
    char text[STAT_FIELD_COUNT * sizeof "-9223372036854775808" + NAME_MAX];

    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    AUTO_CLOSE int fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, text, sizeof text - 1);
    if (length < 0)
        return errno == ENOENT ? -ESRCH : negative_errno();
    text[length] = '\0';

    /* The name may hold anything, but only numbers follow its closing bracket. */
    char *cursor = strrchr(text, ')');
    if (!cursor || strlen(cursor) < 4)
        return -EIO;
    out->state = cursor[2];
    cursor += 3;
    for (int field = STAT_PARENT; field < STAT_FIELD_COUNT; field++)
        out->numbers[field] = (int64_t)strtoull(cursor, &cursor, 10);
    return 0;
}

int status_lineage(pid_t pid, struct lineage *lineage)
{
    struct stat_fields fields = {0};
    const int64_t *numbers = fields.numbers;
    int result = status_read_stat(pid, &fields);

    if (result == 0)
        *lineage = (struct lineage){fields.state,
                                    (pid_t)numbers[STAT_PARENT],
                                    (pid_t)numbers[STAT_GROUP],
                                    (pid_t)numbers[STAT_SESSION],
                                    (dev_t)numbers[STAT_TERMINAL],
                                    (uint64_t)numbers[STAT_START]};
    return result;
}
