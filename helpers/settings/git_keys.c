/*
 * What git's keys can do. A key is harmless only if it is listed here, so one that a later git adds
 * is taken to run a program.
 */
#include <fnmatch.h>
#include <strings.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/text.h"
#include "helpers/settings/settings.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define BETWEEN_WORDS " \t\n\"'!;&|()<>="

struct section_keys {
    const char *section; /* "remote.*" has a subsection, "core" has none */
    const char *names;   /* each between spaces; NULL for all */
    bool (*accepts)(const char *value);
};

bool git_is_plain_word(const char *value)
{
    return value[0] != '-' && !value[strspn(value, LETTERS_AND_DIGITS "-")];
}

static bool is_among(const char *word, const char *words)
{
    AUTO_FREE char *spaced = must_format(" %s ", word);

    return !strchr(word, ' ') && strcasestr(words, spaced);
}

static bool is_boolean(const char *value)
{
    return is_among(value, " true false yes no on off 1 0 ");
}

/* "NAME::" and an unknown scheme start a helper of that name, and ssh takes "-x" for an option. */
static bool is_plain_url(const char *value)
{
    const char *separator = strstr(value, "://");
    AUTO_FREE char *scheme = must_copy_bytes(value, separator ? (size_t)(separator - value) : 0);

    if (value[0] == '-' || strchr(value, '\n') || strstr(value, "@-") ||
        text_after(value + strspn(value, LETTERS_AND_DIGITS "+.-"), "::"))
        return false;
    return !separator ||
           (separator[3] != '-' && is_among(scheme, " http https ssh git file git+ssh ssh+git "));
}

/* The usual ways to turn a pager, an editor, a merge driver or a helper off. */
static bool does_nothing(const char *value)
{
    return !*value || text_equal(value, "true") || text_equal(value, "false") ||
           text_equal(value, "cat") || text_equal(value, ":");
}

static bool is_nowhere(const char *value)
{
    return text_equal(value, "/dev/null");
}

/* Any other path in the user's own settings would open that file to later runs. */
static bool is_relative(const char *value)
{
    return !*value || !strchr("/~$%:", *value);
}

static bool is_empty(const char *value)
{
    return !*value;
}

/* With "updateInstead" a push checks files out. */
static bool is_refusal(const char *value)
{
    return is_boolean(value) || is_among(value, " refuse warn ignore ");
}

/* With "all" or a mode, git would let other users write its settings and hooks. */
static bool is_shared_with_group(const char *value)
{
    return is_boolean(value) || is_among(value, " group umask ");
}

static bool is_lfs_filter(const char *value)
{
    static const char *const commands[] = {
        "git-lfs clean -- %f",    "git-lfs smudge -- %f",          "git-lfs smudge --skip -- %f",
        "git-lfs filter-process", "git-lfs filter-process --skip",
    };

    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (text_equal(value, commands[i]))
            return true;
    return is_boolean(value);
}

static const struct section_keys harmless[] = {
    {"core",
     " repositoryformatversion filemode bare logallrefupdates ignorecase symlinks "
     "precomposeunicode autocrlf eol safecrlf whitespace quotepath abbrev commentchar longpaths "
     "sparsecheckout sparsecheckoutcone untrackedcache splitindex preloadindex commitgraph "
     "multipackindex compression loosecompression bigfilethreshold trustctime checkstat fsync "
     "fsyncmethod fsyncobjectfiles warnambiguousrefs ",
     NULL},
    {"core", " excludesfile ", is_relative},
    {"core", " fsmonitor ", is_boolean},
    {"core", " editor pager ", does_nothing},
    {"core", " hookspath ", is_nowhere},
    {"core", " sharedrepository ", is_shared_with_group},
    {"credential", " helper ", is_empty},
    {"sequence", " editor ", does_nothing},
    {"merge.*", " driver ", does_nothing},
    {"merge.*", " name ", NULL},
    {"extensions",
     " objectformat compatobjectformat refstorage worktreeconfig relativeworktrees "
     "preciousobjects partialclone ",
     git_is_plain_word},
    {"user", " name email signingkey useconfigonly ", NULL},
    {"author", " name email ", NULL},
    {"committer", " name email ", NULL},
    {"remote", " pushdefault ", is_plain_url},
    {"remote.*", " url pushurl lfsurl ", is_plain_url},
    {"remote.*",
     " fetch push mirror tagopt prune prunetags promisor partialclonefilter skipdefaultupdate "
     "skipfetchall followremotehead gh-resolved glab-resolved ",
     NULL},
    {"branch", " autosetupmerge autosetuprebase sort ", NULL},
    {"branch.*", " remote pushremote ", is_plain_url},
    {"branch.*",
     " merge rebase description vscode-merge-base gh-merge-base github-pr-owner-number "
     "github-pr-base-branch ",
     NULL},
    {"submodule", " active recurse fetchjobs alternatelocation alternateerrorstrategy ", NULL},
    {"submodule.*", " url ", is_plain_url},
    {"submodule.*", " update ", git_is_plain_word},
    {"submodule.*", " active branch path ignore shallow fetchrecursesubmodules ", NULL},
    {"add", " ignoreerrors ", NULL},
    {"advice", NULL, NULL},
    {"apply", " whitespace ignorewhitespace ", NULL},
    {"blame", " ignorerevsfile ", is_relative},
    {"blame", " markignoredlines markunblamablelines date ", NULL},
    {"checkout", " defaultremote guess workers ", git_is_plain_word},
    {"color", NULL, NULL},
    {"color.*", NULL, NULL},
    {"column", NULL, NULL},
    {"commit", " gpgsign verbose cleanup status ", NULL},
    {"diff",
     " algorithm renames renamelimit context colormoved colormovedws mnemonicprefix noprefix "
     "submodule ignoresubmodules indentheuristic ",
     NULL},
    {"feature", " manyfiles experimental ", NULL},
    {"fetch",
     " prune prunetags recursesubmodules parallel writecommitgraph unpacklimit fsckobjects ", NULL},
    {"filter.lfs", " clean smudge process required ", is_lfs_filter},
    {"gc", " auto autodetach autopacklimit writecommitgraph pruneexpire reflogexpire ", NULL},
    {"gitflow.@(branch|prefix)", NULL, NULL},
    {"gpg", " format ", git_is_plain_word},
    {"grep", " linenumber patterntype ", NULL},
    {"gui", " wmstate geometry encoding ", NULL},
    {"http", " postbuffer version lowspeedlimit lowspeedtime ", NULL},
    {"i18n", " commitencoding logoutputencoding ", NULL},
    {"index", " sparse version threads skiphash ", NULL},
    {"init", " defaultbranch ", NULL},
    {"lfs", " repositoryformatversion locksverify fetchinclude fetchexclude ", NULL},
    {"lfs", " url pushurl ", is_plain_url},
    {"lfs.*", " access locksverify ", NULL},
    {"log", " date decorate abbrevcommit follow excludedecoration ", NULL},
    {"maintenance", " auto strategy autodetach ", NULL},
    {"merge", " ff log conflictstyle renames renamelimit autostash stat ", NULL},
    {"notes", " rewriteref displayref ", NULL},
    {"pack", " threads window depth windowmemory compression ", NULL},
    {"protocol", " version ", NULL},
    {"pull", " rebase ff ", NULL},
    {"push", " default autosetupremote followtags recursesubmodules ", NULL},
    {"rebase", " autostash autosquash updaterefs stat abbreviatecommands ", NULL},
    {"receive", " denycurrentbranch ", is_refusal},
    {"receive", " denynonfastforwards denydeletes advertisepushoptions ", NULL},
    {"rerere", " enabled autoupdate ", NULL},
    {"status", " short branch showstash submodulesummary relativepaths showuntrackedfiles ", NULL},
    {"tag", " gpgsign sort forcesignannotated ", NULL},
    {"transfer", " fsckobjects ", NULL},
    {"uploadpack", " allowfilter allowanysha1inwant allowreachablesha1inwant ", NULL},
    {"worktree", " guessremote userelativepaths ", NULL},
    /* A cherry-pick of several commits keeps its options in this syntax, in sequencer/opts. */
    {"options",
     " no-commit edit allow-empty allow-empty-message keep-redundant-commits "
     "drop-redundant-commits signoff record-origin allow-ff mainline gpg-sign strategy-option "
     "allow-rerere-auto default-msg-cleanup ",
     NULL},
    {"options", " strategy ", git_is_plain_word},
};

static const struct {
    const char *pattern;
    enum setting_role role;
} places[] = {
    {"core.hookspath", SETTING_HOOKS},      {"init.templatedir", SETTING_HOOKS},
    {"include.path", SETTING_INCLUDE},      {"includeif.*.path", SETTING_INCLUDE},
    {"core.worktree", SETTING_WORK_TREE},   {"core.excludesfile", SETTING_FILE},
    {"blame.ignorerevsfile", SETTING_FILE},
};

static bool is_harmless(const char *key, const char *value)
{
    const char *dot = strrchr(key, '.');
    AUTO_FREE char *section = must_copy_bytes(key, dot ? (size_t)(dot - key) : 0);
    const char *subsection = strchr(section, '.');

    /* Git hands a remote's name to other programs, and takes it for a URL if the remote has none.
     */
    if (subsection &&
        (subsection[1] == '-' || (text_after(section, "remote.") && !is_plain_url(subsection + 1))))
        return false;
    for (const struct section_keys *keys = harmless; dot && keys < harmless + COUNT_OF(harmless);
         keys++)
        if (fnmatch(keys->section, section, FNM_EXTMATCH) == 0 &&
            (!keys->names || is_among(dot + 1, keys->names)) &&
            (!keys->accepts || keys->accepts(value)))
            return true;
    return false;
}

static void report_mentions(const char *key, const char *value, struct buffer *out)
{
    AUTO_FREE char *copy = must_copy(value);
    char *rest = copy;

    /* A key that names one program takes the whole value, blanks and all, as its path. */
    if (strchr(value, '/') && strpbrk(value, BETWEEN_WORDS))
        settings_report(out, SETTING_MENTION, key, value);
    for (const char *word; (word = strsep(&rest, BETWEEN_WORDS));)
        if (strpbrk(word, "./") && !strchr("-%$", word[0]))
            settings_report(out, SETTING_MENTION, key, word);
}

/* An alias is left out: it runs only when it is typed, as the project's own scripts do. */
static bool runs_its_value(const char *key)
{
    const char *name = strrchr(key, '.');

    return name && !text_after(key, "alias.") && is_among(name + 1, " " GIT_COMMAND_NAMES " ");
}

void git_key_review(const char *key, const char *value, struct buffer *out)
{
    enum setting_role role = SETTING_UNKNOWN;

    if (is_harmless(key, value))
        return;
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (fnmatch(places[i].pattern, key, 0) == 0)
            role = places[i].role;
    settings_report(out, role, key, value);
    if (runs_its_value(key))
        report_mentions(key, value, out);
}
