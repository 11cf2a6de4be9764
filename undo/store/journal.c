/* A run's store, as files. */
#include "undo/store/journal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "audit/reader.h"
#include "audit/reserve.h"
#include "base/array.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/open.h"
#include "base/reach.h"
#include "undo/store/content.h"

static const char *const op_names[NOTE_COUNT] = {
    [NOTE_BEGIN] = "begin",       [NOTE_BY] = "by",           [NOTE_NAME] = "name",
    [NOTE_FOLDER] = "folder",     [NOTE_TOUCH] = "touch",     [NOTE_COPIED] = "copied",
    [NOTE_LINKED] = "linked",     [NOTE_LOST] = "lost",       [NOTE_RELEASED] = "released",
    [NOTE_REMOVE] = "remove",     [NOTE_RENAME] = "rename",   [NOTE_EXCHANGE] = "exchange",
    [NOTE_LINK] = "link",         [NOTE_CANCEL] = "cancel",   [NOTE_STOP] = "stop",
    [NOTE_LEFT] = "left",         [NOTE_SAME] = "same",       [NOTE_END] = "end",
    [NOTE_AGAIN] = "again",       [NOTE_REFUSED] = "refused", [NOTE_PRIVATE] = "private",
    [NOTE_HANDLED] = "handled",   [NOTE_SHARED] = "shared",   [NOTE_TORN] = "torn",
    [NOTE_STAGED] = "staged",     [NOTE_AGENTS] = "agents",   [NOTE_CARRIED] = "carried",
    [NOTE_EXTENDED] = "extended", [NOTE_KEPT] = "kept",       [NOTE_TALLY] = "tally",
    [NOTE_STEP] = "step",
};

/* A member is a number unless it has a `hex_key`, which holds a text that is not UTF-8. */
static const struct note_field {
    const char *key;
    size_t offset;
    const char *hex_key;
} fields[] = {
#define OWN(name) .key = #name, .offset = offsetof(struct note, name)
#define STATE(name) .key = #name, .offset = offsetof(struct note, state.name)
    {OWN(format)},
    {OWN(pid)},
    {OWN(slot)},
    {OWN(to)},
    {OWN(item)},
    {OWN(time_us)},
    {OWN(late)},
    {OWN(part)},
    {OWN(step)},
    {OWN(offset)},
    {OWN(count)},
    {OWN(text), .hex_key = "text_hex"},
    {STATE(mode)},
    {STATE(uid)},
    {STATE(gid)},
    {STATE(size)},
    {STATE(device)},
    {STATE(links)},
    {STATE(atime)},
    {STATE(atime_ns)},
    {STATE(mtime)},
    {STATE(mtime_ns)},
    {STATE(inode)},
    {STATE(born_us)},
    {STATE(ctime_us)},
    {STATE(target), .hex_key = "target_hex"},
    {STATE(xattrs), .hex_key = "xattrs_hex"},
};

static void *member_of(struct note *note, const struct note_field *field)
{
    return (char *)note + field->offset;
}

void note_free(struct note *note)
{
    free(note->text);
    state_free(&note->state);
}

static void encode_text(struct buffer *out, const struct note_field *field, const char *text)
{
    size_t start = out->length;

    if (json_add_text(out, field->key, text))
        return;
    buffer_truncate(out, start);
    buffer_format(out, ",\"%s\":\"", field->hex_key);
    for (; *text; text++)
        buffer_format(out, "%02x", (unsigned char)*text);
    buffer_add_byte(out, '"');
}

static void encode(struct buffer *out, struct note *note)
{
    const int64_t largest = 999999999999999999; /* that a reader takes; a time can be set to more */

    json_begin_object(out, NULL);
    json_add_text(out, "op", op_names[note->op]);
    for (const struct note_field *field = fields; field < fields + COUNT_OF(fields); field++) {
        const char *const *text = member_of(note, field);
        const int64_t *number = member_of(note, field);

        if (field->hex_key && *text)
            encode_text(out, field, *text);
        else if (!field->hex_key && *number)
            json_add_integer(out, field->key,
                             *number > largest || *number < -largest ? largest : *number);
    }
    json_end_object(out);
    buffer_add_byte(out, '\n');
}

/* Members that this version does not know are passed over. */
static bool decode_member(const struct member *member, struct note *note)
{
    for (const struct note_field *field = fields; field < fields + COUNT_OF(fields); field++) {
        bool hex = field->hex_key && span_equal(member->key, field->hex_key);

        if (!hex && !span_equal(member->key, field->key))
            continue;
        if (!field->hex_key)
            return scan_integer(member->value, member_of(note, field));

        AUTO_BUFFER struct buffer bytes = {0};
        char **text = member_of(note, field);
        if (*text || !(hex ? scan_hex : scan_text)(member->value, &bytes))
            return false;
        *text = buffer_take(&bytes);
    }
    return true;
}

bool note_decode(struct span line, struct note *note)
{
    struct cursor cursor = scan_object(line);

    note->op = NOTE_COUNT;
    for (struct member member; scan_next_member(&cursor, &member);) {
        for (int op = 0; span_equal(member.key, "op") && op < NOTE_COUNT; op++)
            if (scan_is_text(member.value, op_names[op]))
                note->op = (enum note_op)op;
        if (!decode_member(&member, note))
            return false;
    }
    return !cursor.failed && note->op != NOTE_COUNT;
}

void journal_init(struct journal *journal)
{
    *journal = (struct journal){.folder = -1, .fd = -1, .unwritten.limit = (size_t)4 << 30};
    ledger_init(&journal->ledger);
}

void journal_close(struct journal *journal)
{
    ledger_free(&journal->ledger);
    buffer_free(&journal->unwritten);
    close_descriptor(&journal->fd);
    close_descriptor(&journal->folder);
}

void journal_unlock(struct journal *journal)
{
    close_descriptor(&journal->fd);
    close_descriptor(&journal->folder);
}

bool journal_note(struct journal *journal, struct note note)
{
    size_t start = journal->unwritten.length;

    encode(&journal->unwritten, &note);
    bool applied = !journal->unwritten.overflowed && ledger_apply(&journal->ledger, &note);
    if (!applied)
        buffer_truncate(&journal->unwritten, start);
    note_free(&note);
    return applied;
}

/* A retry writes over whatever part of the lines got through. */
int journal_flush(struct journal *journal)
{
    struct buffer *lines = &journal->unwritten;

    for (size_t done = 0; done < lines->length;) {
        long written = or_errno_long(pwrite(journal->fd, lines->data + done, lines->length - done,
                                            journal->length + (off_t)done));

        if (written == -ENOSPC && reserve_draw(journal->fd, journal->ledger.ended_us))
            continue;
        if (written < 0 && written != -EINTR)
            return (int)written;
        done += written < 0 ? 0 : (size_t)written;
    }
    journal->length += (off_t)lines->length;
    buffer_truncate(lines, 0);
    return 0;
}

/* Modes are set outright, since the supervisor has whatever umask its last caller had. */
static int create_private(int folder, const char *name)
{
    int fd = open_resolving(folder, name, O_WRONLY | O_CREAT | O_EXCL, 0600, 0);

    if (fd >= 0)
        fchmod(fd, 0600);
    return fd;
}

int journal_create(struct journal *journal, const char *run_folder)
{
    AUTO_FREE char *path = path_join(run_folder, UNDO_FOLDER);

    if (mkdir(path, 0700) < 0 || chmod(path, 0700) < 0)
        return negative_errno();
    journal->folder = open_resolving(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, 0, 0);
    journal->fd =
        journal->folder < 0 ? journal->folder : create_private(journal->folder, JOURNAL_NAME);
    if (journal->fd < 0)
        return journal->fd;
    flock(journal->fd, LOCK_EX);
    return 0;
}

struct replay {
    const char *path;
    off_t length;
    bool sealing;
};

/* Returns 1 while there is more to come. How a run left its files counts only with its "end". */
static int replay_line(struct journal *journal, struct replay *replay, struct span line,
                       uint64_t number, struct error *error)
{
    CLEANUP(note_free) struct note note = {0};
    bool decoded = note_decode(line, &note);

    if (number == 1 && note.format > UNDO_FORMAT)
        return error_set(error, ENOTSUP, "%s has format %" PRId64 ", and this sysgate reads %d",
                         replay->path, note.format, UNDO_FORMAT);
    if (!decoded || !ledger_apply(&journal->ledger, &note))
        return journal->ledger.part
                   ? error_set(error, EBADMSG, "%s is damaged at line %" PRIu64 " of part %" PRId64,
                               replay->path, number, journal->ledger.part)
                   : error_set(error, EBADMSG, "%s is damaged at line %" PRIu64, replay->path,
                               number);
    replay->length += (off_t)line.length + 1;
    replay->sealing |= note.op == NOTE_LEFT;
    if (!replay->sealing || note.op == NOTE_END)
        journal->length = replay->length;
    return !(journal->ledger.part && note.op == NOTE_END);
}

static int open_store(struct journal *journal, const char *run_folder, int access,
                      struct error *error)
{
    AUTO_FREE char *folder = path_join(run_folder, UNDO_FOLDER);
    AUTO_FREE char *path = path_join(folder, JOURNAL_NAME);
    int fd = open_resolving(AT_FDCWD, path, access | O_NONBLOCK, 0, 0);

    if (fd < 0)
        return fd == -ENOENT ? 0 : error_system(error, fd, "cannot open %s", path);
    journal->fd = fd;
    journal->folder = open_resolving(AT_FDCWD, folder, O_RDONLY | O_DIRECTORY, 0, 0);
    return journal->folder < 0 ? error_system(error, journal->folder, "cannot open %s", folder) : 0;
}

int journal_attach(struct journal *journal, const char *run_folder, bool locking,
                   struct error *error)
{
    int result = open_store(journal, run_folder, locking ? O_RDWR : O_RDONLY, error);

    if (result == 0 && locking && flock(journal->fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return error_set(error, EBUSY, "another sysgate is using %s/" UNDO_FOLDER, run_folder);
    return result;
}

/* A torn last line is no fault. */
int journal_open(struct journal *journal, const char *run_folder, bool locking, struct error *error)
{
    AUTO_FREE char *path = path_join(run_folder, UNDO_FOLDER "/" JOURNAL_NAME);
    AUTO_READER struct reader reader = READER_CLOSED;
    struct replay replay = {.path = path};
    struct span line;
    int result = journal_attach(journal, run_folder, locking, error);

    if (result < 0 || journal->fd < 0 || (result = reader_open(&reader, path, error)) < 0)
        return result;
    while ((result = reader_next(&reader, &line)) > 0)
        if ((result = replay_line(journal, &replay, line, reader.line_number, error)) <= 0)
            return result;
    return result < 0 ? error_system(error, result, "cannot read %s", path) : 0;
}

int journal_open_part(struct journal *journal, const char *run_folder, off_t offset, bool sealing,
                      struct error *error)
{
    AUTO_FREE char *path = path_join(run_folder, UNDO_FOLDER "/" JOURNAL_NAME);
    AUTO_FREE char *line = NULL;
    struct replay replay = {.path = path, .length = offset};
    size_t room = 0;
    ssize_t length;
    int result = open_store(journal, run_folder, sealing ? O_RDWR : O_RDONLY, error);

    if (result < 0)
        return result;

    FILE *file = fopen(path, "re");
    if (!file)
        return error_system(error, negative_errno(), "cannot open %s", path);
    result = fseeko(file, offset, SEEK_SET) == 0;
    for (uint64_t number = 1;
         result > 0 && (length = getline(&line, &room, file)) > 0 && line[length - 1] == '\n';
         number++)
        result =
            replay_line(journal, &replay, (struct span){line, (size_t)length - 1}, number, error);
    if (ferror(file))
        result = error_system(error, -EIO, "cannot read %s", path);
    fclose(file);
    return result < 0 ? result : 0;
}

static struct content_name name_in(const struct storage *storage, const char *name)
{
    struct content_name path;

    if (*storage->run.text)
        snprintf(path.text, sizeof path.text, "../../%s/" UNDO_FOLDER "/%.44s", storage->run.text,
                 name);
    else
        snprintf(path.text, sizeof path.text, "%.44s", name);
    return path;
}

struct content_name journal_content_name(const struct item *item)
{
    const struct storage *storage = &item->storage;
    char name[44];

    if (storage->part)
        snprintf(name, sizeof name, "%" PRId64 ".%" PRId64, storage->part, storage->number);
    else
        snprintf(name, sizeof name, "%" PRId64, storage->number);
    return name_in(storage, name);
}

/* Gives a stretch of a file as a file of its own. */
static int excerpt(int from, off_t start, off_t size)
{
    AUTO_CLOSE int to = or_errno(memfd_create("content", MFD_CLOEXEC));

    for (off_t at = start; to >= 0 && at < start + size;)
        if (sendfile(to, from, &at, (size_t)(start + size - at)) <= 0)
            return -EBADMSG;
    lseek(to, 0, SEEK_SET);
    return take_descriptor(&to);
}

int journal_open_kept(const struct journal *journal, const struct storage *kept)
{
    if (!kept->number)
        return -ENOENT;

    AUTO_CLOSE int fd = reach_open(journal->folder, name_in(kept, KEPT_NAME).text, O_RDONLY);
    return fd < 0 ? fd : excerpt(fd, kept->number - 1, kept->size);
}

static bool is_as_saved(const struct item *item, const struct stat *status)
{
    return status->st_size == item->before.size &&
           (item->content != CONTENT_LINKED || item->handled ||
            (status->st_mtim.tv_sec == item->before.mtime &&
             status->st_mtim.tv_nsec == item->before.mtime_ns));
}

int journal_open_filled(const struct journal *journal, const struct item *item,
                        struct gap_filling *filling)
{
    if (item->before.size == 0)
        return or_errno(memfd_create("empty", MFD_CLOEXEC));

    AUTO_CLOSE int fd = reach_open(journal->folder, journal_content_name(item).text, O_RDONLY);
    struct stat status;

    if (fd < 0 || fstat(fd, &status) < 0)
        return fd < 0 ? fd : -EBADMSG;
    if (item->extended && status.st_size > item->before.size)
        return excerpt(fd, 0, item->before.size);
    if (item->content == CONTENT_COPIED && status.st_size > item->before.size)
        return gaps_fill(fd, item->before.size, filling);
    return is_as_saved(item, &status) ? take_descriptor(&fd) : -EBADMSG;
}

int journal_open_content(const struct journal *journal, const struct item *item)
{
    AUTO_GAP_FILLING struct gap_filling filling = {0};

    return journal_open_filled(journal, item, &filling);
}

static int64_t copy_to(int folder, const char *name, int from)
{
    AUTO_CLOSE int to = create_private(folder, name);
    int64_t size = to < 0 ? to : content_save(from, to);

    if (size < 0)
        unlinkat(folder, name, 0);
    return size;
}

int64_t journal_copy_content(const struct journal *journal, const struct item *item, int from)
{
    return copy_to(journal->folder, journal_content_name(item).text, from);
}

int64_t journal_detach_content(const struct journal *journal, const struct item *item, int from)
{
    const struct timespec times[2] = {{.tv_nsec = UTIME_OMIT},
                                      {item->before.mtime, item->before.mtime_ns}};
    const struct content_name name = journal_content_name(item);
    AUTO_FREE char *draft = must_format("draft-%s", name.text);
    int64_t size = copy_to(journal->folder, draft, from);

    if (size < 0)
        return size;
    utimensat(journal->folder, draft, times, 0);
    return renameat(journal->folder, draft, journal->folder, name.text) < 0 ? negative_errno()
                                                                            : size;
}
