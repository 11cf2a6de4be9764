/*
 * Finds the sysgate.ini files that bear on a workspace, and reads those that are trusted.
 *
 * A run or a repository can put a sysgate.ini in any folder, so the search goes on upwards until it
 * meets one that the user has trusted in that very place. A new file thus never hides an old one.
 */
#include "base/array.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "rules/load/checkout.h"
#include "rules/load/loader.h"

bool sealing_add(struct sealing *sealing, const char *path, const struct buffer *text)
{
    const char *inside = sealing->twin_top ? path_beneath(path, sealing->top) : NULL;
    AUTO_FREE char *there = inside ? path_join(sealing->twin_top, inside) : NULL;

    trust_version_add(&sealing->read, path, buffer_text(text), text->length);
    trust_seal_add(&sealing->compared, there ?: path, buffer_text(text), text->length);
    return !sealing->trusted || text_after(sealing->trusted, sealing->compared.data);
}

void sealing_free(struct sealing *sealing)
{
    trust_version_free(&sealing->read);
    buffer_free(&sealing->compared);
}

int loader_read_sealed(struct loader *loader, const char *folder, const char *name,
                       struct sealing *sealing)
{
    AUTO_FREE char *path = workspace_rules_path(folder);

    loader->sealing = sealing;
    loader_enter_folder(loader, folder);

    int result = loader_read_file(loader, path, name, false);

    loader_leave_folder(loader);
    loader->sealing = NULL;
    if (result == 0 && sealing->trusted &&
        !text_equal(sealing->trusted, buffer_text(&sealing->compared)))
        return error_set(loader->error, EPERM,
                         "the includes of %s have changed since it was trusted; review them, then "
                         "run: sysgate trust",
                         name);
    return result;
}

static struct sealing sealing_for(const struct project_rules *file)
{
    return (struct sealing){.trusted = file->seal, .top = file->top, .twin_top = file->twin_top};
}

/* Each file's bytes are compared before they are parsed, so a stranger's are never parsed here. */
static bool has_same_bytes(const struct loader *loader, const struct project_rules *file)
{
    struct error ignored;
    AUTO_LOADER struct loader trial = loader_for_trial(loader, &ignored);
    AUTO_SEALING struct sealing sealing = sealing_for(file);

    return loader_read_sealed(&trial, file->folder, PROJECT_RULES_NAME, &sealing) == 0;
}

/* The top of another work tree of the repository, if `path` lies at `inside` in it; or NULL. */
static char *twin_top_of(const char *path, const char *inside, const struct checkout *own)
{
    size_t length = strlen(path) - strlen(inside) - 1;

    if (strlen(path) <= strlen(inside) + 1 || path[length] != '/' ||
        !text_equal(path + length + 1, inside))
        return NULL;

    AUTO_FREE char *top = must_copy_bytes(path, length);
    AUTO_PROJECT struct project project;
    AUTO_CHECKOUT struct checkout other = {0};

    project_find(&project, top);
    bool is_twin = !text_equal(top, own->top) && checkout_find(&project, top, &other) &&
                   text_equal(other.top, top) && text_equal(other.repository, own->repository);
    return is_twin ? take_pointer(&top) : NULL;
}

static bool has_other_work_trees(const struct checkout *checkout)
{
    AUTO_FREE char *records = path_join(checkout->repository, "worktrees");

    return access(records, F_OK) == 0;
}

/* Takes the seal of the same file in another work tree of its repository, if the bytes agree. */
static void borrow_trust(const struct loader *loader, struct project_rules *file)
{
    const struct trust_list *list = &loader->trusted;
    AUTO_CHECKOUT struct checkout own = {0};

    if (!list->count || !checkout_find(&loader->project, file->folder, &own) ||
        !has_other_work_trees(&own))
        return;
    for (size_t i = 0; i < list->count && !file->twin_top; i++) {
        const char *path = list->files[i].path;
        AUTO_FREE char *twin_top = twin_top_of(path, path_beneath(file->path, own.top), &own);
        struct project_rules borrowed = {file->folder, file->path,
                                         twin_top ? trust_list_find(list, path) : NULL, own.top,
                                         twin_top};

        if (borrowed.seal && has_same_bytes(loader, &borrowed)) {
            *file = borrowed;
            twin_top = NULL;
        }
    }
}

/* In a folder such as /tmp, a stranger's file has no say over what lies beneath. */
static bool is_present(const char *folder, const char *path)
{
    struct stat file, holder;

    if (lstat(path, &file) < 0 || S_ISDIR(file.st_mode) || stat(folder, &holder) < 0)
        return false;
    return !(holder.st_mode & S_ISVTX) || file.st_uid == geteuid() || file.st_uid == holder.st_uid;
}

static int refuse_gone(struct loader *loader, const char *folder, const char *path)
{
    AUTO_BUFFER struct buffer quoted = {0};

    text_quote(&quoted, folder);
    return error_set(loader->error, ENOENT,
                     "the trusted %s is gone; restore it, or to go on without its rules run: "
                     "sysgate trust --revoke -w %s",
                     path, buffer_text(&quoted));
}

static int find_project_rules(struct loader *loader)
{
    int unreadable = trust_list_read(&loader->trusted, loader->error);

    FOR_EACH_STRING(folder, &loader->project.way) {
        AUTO_FREE char *path = workspace_rules_path(folder);
        const char *seal = unreadable ? NULL : trust_list_find(&loader->trusted, path);
        struct stat status;

        if (seal && lstat(path, &status) < 0)
            return refuse_gone(loader, folder, path);
        if (!seal && !is_present(folder, path))
            continue;
        if (unreadable)
            return unreadable;

        struct project_rules file = {folder, take_pointer(&path), .seal = seal};
        borrow_trust(loader, &file);
        loader->found = array_grow(loader->found, loader->found_count, sizeof *loader->found);
        loader->found[loader->found_count++] = file;
        if (seal)
            break;
    }
    return 0;
}

const char *loader_name_of(const struct loader *loader, const struct project_rules *file)
{
    return file == loader->found ? PROJECT_RULES_NAME : file->path;
}

/* Only the outermost takes answers: once changed it is trusted in its place, and ends the search.
 */
static int read_trusted(struct loader *loader, const struct project_rules *file, bool outermost)
{
    struct ruleset *set = loader->ruleset;
    AUTO_SEALING struct sealing sealing = sealing_for(file);
    size_t source = set->source_count;
    int result = loader_read_sealed(loader, file->folder, loader_name_of(loader, file), &sealing);

    if (result < 0 || !outermost)
        return result;
    if (source < set->source_count)
        set->sources[source].role = SOURCE_PROJECT;
    if (file->twin_top)
        set->borrowed_seal = buffer_take(&sealing.read.seal);
    return 0;
}

static void keep_rules_path(struct loader *loader, const char *folder)
{
    AUTO_FREE char *path = workspace_rules_path(folder);

    loader_add_file(loader, path);
}

int loader_read_project_rules(struct loader *loader)
{
    struct ruleset *set = loader->ruleset;
    AUTO_CLOSE __attribute__((unused)) int lock = trust_lock_shared();
    int result = find_project_rules(loader);
    size_t count = loader->found_count;

    set->rules_folder = must_copy(count ? loader->found[count - 1].folder : set->project);
    keep_rules_path(loader, set->workspace);
    keep_rules_path(loader, set->rules_folder);
    for (size_t i = count; result == 0 && i-- > 0;) {
        keep_rules_path(loader, loader->found[i].folder);
        if (loader->found[i].seal)
            result = read_trusted(loader, &loader->found[i], i == count - 1);
    }
    return result;
}

char *workspace_nearest_rules(const char *workspace)
{
    AUTO_TRUST_LIST struct trust_list list = {0};
    AUTO_PROJECT struct project project;
    struct error ignored; /* whoever goes on to use the list meets it again */

    trust_list_read(&list, &ignored);
    project_find(&project, workspace);
    FOR_EACH_STRING(folder, &project.way) {
        AUTO_FREE char *path = workspace_rules_path(folder);

        if (trust_list_find(&list, path) || is_present(folder, path))
            return must_copy(folder);
    }
    return NULL;
}

char *workspace_trusted_twin(const char *folder)
{
    struct error ignored;
    AUTO_LOADER struct loader loader = {.error = &ignored};

    if (loader_begin(&loader, folder) < 0 || find_project_rules(&loader) < 0 ||
        !loader.found_count || !loader.found->twin_top)
        return NULL;
    return path_join(loader.found->twin_top, path_beneath(loader.found->path, loader.found->top));
}
