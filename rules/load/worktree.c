/* Lets git work where its files lie outside the workspace: in a subfolder, submodule or worktree.
 */
#include "base/array.h"
#include "base/text.h"
#include "rules/load/checkout.h"
#include "rules/load/loader.h"
#include "rules/load/value.h"

/*
 * An allow is not followed through a link that it would itself let a run write. So each names an
 * entry of the repository, and none lies deeper, where a link on the way could lead it elsewhere.
 */
static const struct {
    const char *head;
    bool own; /* beneath worktrees/NAME, not beneath the repository */
    const char *rest;
} linked_grants[] = {
    {"exec", false, ""},
    {"write", false, "/{objects,refs,reftable,logs,rr-cache,lfs}"},
    {"write", false, "/{packed-refs,packed-refs.lock,packed-refs.new,shallow,shallow.lock}"},
    {"[deny]\nwrite", false, "/{hooks,config}"},
    {"write", false, "/logs/HEAD"},
    {"write", false, "/objects/info/alternates"},
    {"write", true, "/{gitdir,commondir,config.worktree}"},
};

static void add_line(struct buffer *text, const char *head, const char *folder, const char *rest)
{
    buffer_format(text, "%s = ", head);
    value_escape(text, folder);
    buffer_format(text, "%s\n", rest);
}

/* A run can make a repository of its temp folder, though the rest of that is closed to it. */
static bool is_temp_folder(const char *folder)
{
    const char *named = getenv("TMPDIR");
    AUTO_FREE char *real = named ? realpath(named, NULL) : NULL;

    return real && text_equal(real, folder);
}

int loader_add_worktree(struct loader *loader)
{
    const char *workspace = loader->ruleset->workspace;
    AUTO_CHECKOUT struct checkout checkout = {0};
    AUTO_BUFFER struct buffer text = {0};

    if (!loader->project.work_tree || !checkout_find(&loader->project, workspace, &checkout))
        return 0;

    bool at_top = text_equal(checkout.top, workspace);
    if (at_top ? checkout.kind == CHECKOUT_MAIN : is_temp_folder(checkout.top))
        return 0;
    add_line(&text, "[allow]\nwrite", checkout.git_folder, "");
    if (!at_top)
        add_line(&text, "exec", checkout.top, "");
    for (size_t i = 0; checkout.kind == CHECKOUT_LINKED && i < COUNT_OF(linked_grants); i++)
        add_line(&text, linked_grants[i].head,
                 linked_grants[i].own ? checkout.git_folder : checkout.repository,
                 linked_grants[i].rest);
    return loader_read_built_in(loader, WORKTREE_SOURCE, buffer_text(&text));
}
