/* A process's command line and those of its ancestors in the run. */
#include "supervisor/tracee/ancestry.h"

#include <fcntl.h>

#include "base/memory.h"
#include "base/path.h"
#include "supervisor/tracee/tree.h"

enum {
    LONGEST_ARGUMENTS = 8192,
    LONGEST_READ = LONGEST_ARGUMENTS + (128 << 10), /* to the end of the argument that is cut */
    LONGEST_WORD = 40,
};

void ancestry_read(pid_t pid, struct ancestry *ancestry)
{
    struct lineage lineage;

    for (ancestry->count = 0;
         ancestry->count < MOST_ANCESTORS && pid > 1 && !tree_is_keeper(pid);) {
        ancestry->pids[ancestry->count++] = pid;
        pid = status_lineage(pid, &lineage) == 0 ? lineage.ppid : 0;
    }
}

static void end_last_word(struct buffer *words)
{
    if (words->length && words->data[words->length - 1])
        buffer_add_byte(words, '\0');
}

/* The cut comes after masking, or it could leave the start of a secret unrecognised. */
void ancestry_arguments(pid_t pid, ancestry_mask *mask, const void *context, struct buffer *out)
{
    AUTO_FREE char *path = must_format("/proc/%d/cmdline", pid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    char *bytes = fd < 0 ? NULL : buffer_reserve(out, LONGEST_READ);
    ssize_t length = bytes ? read(fd, bytes, LONGEST_READ) : 0;

    buffer_advance(out, length > 0 ? (size_t)length : 0);
    end_last_word(out);
    mask(out, context);
    if (out->length > LONGEST_ARGUMENTS)
        buffer_truncate(out, LONGEST_ARGUMENTS);
    end_last_word(out);
}

static const char *short_form(const char *word)
{
    return word[0] == '/' && !strchr(word, ' ') ? path_base_name(word) : word;
}

void ancestry_format(const struct ancestry *ancestry, ancestry_mask *mask, const void *context,
                     struct buffer *out)
{
    for (size_t i = ancestry->count; i-- > 0;) {
        AUTO_BUFFER struct buffer words = {0};

        ancestry_arguments(ancestry->pids[i], mask, context, &words);
        size_t second = strlen(buffer_text(&words)) + 1;
        buffer_format(out, "%.*s", LONGEST_WORD, short_form(buffer_text(&words)));
        if (second < words.length && words.data[second])
            buffer_format(out, " %.*s", LONGEST_WORD, short_form(words.data + second));
        if (i > 0)
            buffer_add_text(out, " > ");
    }
}
