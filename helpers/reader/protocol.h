/*
 * What the supervisor and the reader say to each other. The reader is the helper that parses
 * settings files and git's objects. A message's first field says what it is.
 */
#pragma once

#include "helpers/message.h"

/* Started under this name with no arguments, sysgate is the reader. */
#define READER_NAME "sysgate-reader"

/*
 * Which settings are not known to be harmless? Then come a FORMAT_ and the file's bytes. The reply
 * has three fields for each: an `enum setting_role` as one byte, the key and the value.
 */
#define JOB_SETTINGS "settings"
/*
 * Did a commit have this file? Then come its path in the work tree, its MODE_, its bytes, those of
 * the file that it replaces, the marks, and the name of each pack without its suffix. If so, or if
 * it is a merge of the old file with a commit's, the reply has a FOUND_ field, and else none.
 * A mark is a line: "+" and a commit in hex to search from, or "-" and one that the searches from
 * later lines must not enter.
 */
#define JOB_HISTORY "history"
/* Does a blob have these bytes? The packs follow them. If so, the reply has FOUND_SAME. */
#define JOB_CONTENT "content"
/* Which commits do these refs name? Then comes a reftable. The reply has a field for each, in hex.
 */
#define JOB_REFTABLE "reftable"
/* What does this index stage? Then come its bytes. The reply has a digest in hex, if it is one. */
#define JOB_INDEX "index"
/*
 * Does an older index, or older refs and logs, name an object that is gone? Then come the old
 * bytes, the present ones, and the packs as for JOB_HISTORY. The reply has the first such object,
 * in hex.
 */
#define JOB_MISSING "missing"
/*
 * Add a certificate to Java's store. Then come the store and the certificate in PEM. The reply has
 * the new store, if the old one has a known form.
 */
#define JOB_JAVA_STORE "java-store"
/*
 * What does this rules file say? Then come its bytes. The reply has four fields for each line that
 * says something: an `enum line_type` as one byte, its number as 32 bits, a name and a text.
 */
#define JOB_RULES "rules"

/* From the reader, with a path in the objects folder. The answer has that file, if there is one. */
#define READER_WANTS "wants"
/* From the reader, followed by the reply's fields. */
#define READER_DONE "done"

#define FORMAT_GIT_CONFIG "git-config"
#define FORMAT_GIT_INDEX "git-index"
#define FORMAT_GIT_TODO "git-rebase-todo"
#define FORMAT_GIT_STRATEGY "strategy"
#define FORMAT_OPENCODE_LOGINS "opencode-logins"
/* For these two the reply has, in place of that, each file that the settings send their tool to. */
#define FORMAT_GIT_NAMES "git-names"
#define FORMAT_TOOL_NAMES "tool-names"
/* The other formats go by the file's own name: ".npmrc", "pyvenv.cfg". */

/* The last words of git's keys whose values are commands. */
#define GIT_COMMAND_NAMES                                                                  \
    "fsmonitor sshcommand gitproxy askpass editor pager alternaterefscommand command cmd " \
    "external textconv clean smudge process driver helper program defaultkeycommand "      \
    "difffilter uploadpack receivepack packobjectshook recentobjectshook"

#define FOUND_SAME "same"
#define FOUND_MERGE "merge"

#define MODE_PLAIN "100644"
#define MODE_PROGRAM "100755"
#define MODE_LINK "120000"

enum {
    LARGEST_MERGE = 256 << 10
};

enum line_type {
    LINE_FAULT = '?',  /* it could not be parsed, and has neither name nor text */
    LINE_HEADER = 'h', /* the section and its qualifier */
    LINE_VALUE = 'v',  /* a key and one value, under the latest header */
};

enum setting_role {
    SETTING_UNKNOWN = 'u',
    SETTING_UNPARSED = '?',  /* the value says where and why */
    SETTING_HOOKS = 'h',     /* the value is a folder of hooks */
    SETTING_INCLUDE = 'i',   /* a further settings file */
    SETTING_WORK_TREE = 'w', /* where git checks files out */
    SETTING_LIBRARY = 'l',   /* a folder that an interpreter loads its library from */
    SETTING_MENTION = 'm',   /* no setting of its own, but a file that one's command names */
    SETTING_FILE = 'f',      /* a file that the tool reads */
    SETTING_PROGRAM = 'p',
    SETTING_CERTIFICATES = 'c', /* a file or a folder of them */
    SETTING_LISTED = 'd',       /* a folder that is searched by its names */
    SETTING_CACHE = 'k',        /* a folder that the tool's cache has been moved to */
};

/* One of a reply to JOB_SETTINGS. Its texts lie in the reply. */
struct file_setting {
    enum setting_role role;
    const char *key, *value;
};

static inline bool reader_next_setting(const struct buffer *reply, size_t *at,
                                       struct file_setting *out)
{
    struct field role, key, value;

    if (!message_next(reply, at, &role) || !message_next(reply, at, &key) ||
        !message_next(reply, at, &value))
        return false;
    *out = (struct file_setting){(enum setting_role)role.data[0], key.data, value.data};
    return true;
}

int reader_main(void);
