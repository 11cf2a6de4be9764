/*
 * Copies of the files as they were trusted, so that a later review can show what has changed. Each
 * holds a path, a NUL and the text. It is named by the digest that a seal has for those bytes, so
 * one that is damaged, or in another form, is simply not found.
 */
#include <fcntl.h>

#include "base/file.h"
#include "base/home.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "rules/trust.h"

static char *copies_folder(void)
{
    AUTO_FREE char *state = home_state_folder();

    return state ? path_join(state, "trusted") : NULL;
}

void trust_version_add(struct trust_version *version, const char *path, const char *text,
                       size_t length)
{
    trust_seal_add(&version->seal, path, text, length);
    string_list_add(&version->texts, path);
    string_list_add(&version->texts, text);
}

void trust_version_free(struct trust_version *version)
{
    buffer_free(&version->seal);
    buffer_free(&version->texts);
}

void trust_keep_copy(const char *path, const char *text)
{
    AUTO_FREE char *folder = copies_folder();
    AUTO_BUFFER struct buffer digest = {0}, copy = {0};

    if (!folder || file_make_folders(folder, 0700) < 0)
        return;
    trust_seal_add(&digest, path, text, strlen(text));
    string_list_add(&copy, path);
    buffer_add_text(&copy, text);

    AUTO_FREE char *name = path_join(folder, digest.data);
    file_replace(name, copy.data, copy.length, 0600);
}

static bool add_copy(struct buffer *texts, const char *folder, const char *digest)
{
    AUTO_FREE char *name = path_join(folder, digest);
    AUTO_BUFFER struct buffer copy = {0}, actual = {0};

    if (file_read(AT_FDCWD, name, &copy) < 0 || strlen(buffer_text(&copy)) == copy.length)
        return false;

    const char *text = copy.data + strlen(copy.data) + 1;
    trust_seal_add(&actual, copy.data, text, strlen(text));
    string_list_add(texts, copy.data);
    string_list_add(texts, text);
    return text_equal(actual.data, digest);
}

bool trust_recall_copies(const char *seal, struct buffer *texts)
{
    AUTO_FREE char *folder = copies_folder();
    AUTO_FREE char *digests = must_copy(seal);
    bool whole = folder;

    for (char *rest = digests; whole && rest;)
        whole = add_copy(texts, folder, strsep(&rest, ","));
    return whole;
}

void trust_prune_copies(const char *list_text)
{
    AUTO_FREE char *folder = copies_folder();
    AUTO_CLOSEDIR DIR *listing = folder ? opendir(folder) : NULL;

    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (!strchr(entry->d_name, '.') && !strstr(list_text, entry->d_name))
            unlinkat(dirfd(listing), entry->d_name, 0);
}
