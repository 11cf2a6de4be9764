/* The kinds of settings file, and what their readers share. */
#include "helpers/secrets/listing.h"

#include "base/array.h"
#include "base/text.h"

static const struct syntax syntaxes[] = {
    {"env", read_env, .is_all_secret = true},
    {"values", read_env, .has_headings = true, .is_all_secret = true},
    {"npm", read_lines, "#;", "=", "_auth otp", .has_headings = true},
    {"yarn", read_lines, "#", " ", "_auth otp", .continues = CONTINUES_NEVER},
    {"yaml", read_yaml, .secret_names = "npmAuthIdent"},
    {"ini", read_lines, "#;", "=:", "", CONTINUES_INDENTED, .has_headings = true,
     .needs_separator = true},
    {"toml", read_lines, "#", "=", "", CONTINUES_IN_BRACKETS, .has_headings = true,
     .needs_separator = true},
    {"git", read_lines, "#;", "=", "smtppass oauthtoken", CONTINUES_AFTER_BACKSLASH,
     .has_headings = true},
    {"properties", read_lines, "#!", "=: ", "", CONTINUES_AFTER_BACKSLASH,
     .keeps_trailing_spaces = true},
    {"curl", read_lines, "#", "=: ", "u user proxy-user b oauth2-bearer",
     .continues = CONTINUES_NEVER},
    {"wget", read_lines, "#", "=", "", .needs_separator = true},
    {"netrc", read_netrc, .secret_names = ""},
    {"xml", read_xml, .secret_names = ""},
    {"nuget", read_xml, .secret_names = "apikeys", .needs_values = true},
    {"bazel", read_bazelrc, .secret_names = "", .needs_values = true},
    {"ssh", read_ssh_config, .secret_names = "", .needs_values = true},
    {"shell", read_lines, "#", "=", "", CONTINUES_IN_BRACKETS, .needs_values = true},
    {"script", read_script, .secret_names = "", .needs_values = true},
    {"gh", read_yaml, .secret_names = ""},
    {"logins", read_logins, .secret_names = ""},
    {"claude", read_json, .secret_names = "", .needs_values = true},
    {"codex", read_json, .secret_names = "", .needs_values = true},
    {"blank", read_blank, .secret_names = ""},
    {FORMAT_ONE_VALUE, read_one_value, .is_all_secret = true},
    {FORMAT_KEY, read_key, .secret_names = ""},
};

void listing_add(struct listing *listing, enum setting_type type, struct span name,
                 struct span value, struct span whole)
{
    if (listing->setting_count == MOST_SETTINGS) {
        listing_fail(listing, whole.start, "is one setting too many");
        return;
    }
    listing->settings =
        array_grow(listing->settings, listing->setting_count, sizeof *listing->settings);
    listing->settings[listing->setting_count++] =
        (struct listed_setting){type, listing->section, name, value, .whole = whole};
}

const char *listing_add_comment(struct listing *listing, const char *start)
{
    struct span comment = between(start, line_end(start));

    listing_add(listing, TYPE_COMMENT, between(start, start), trimmed(comment), comment);
    return span_end(comment);
}

const char *listing_fail(struct listing *listing, const char *at, const char *problem)
{
    size_t line = 1;

    if (listing->problem)
        return span_end(listing->text);
    for (const char *c = listing->text.start; c < at; c++)
        line += *c == '\n';
    listing->problem = must_format("line %zu %s", line, problem);
    return span_end(listing->text);
}

void listing_add_secret(struct listing *listing, size_t setting, enum secret_form form,
                        struct span text, struct span host)
{
    listing->settings[setting].has_secret = true;
    listing->settings[setting].is_left_out = form >= SECRET_SETTING;
    listing->secrets =
        array_grow(listing->secrets, listing->secret_count, sizeof *listing->secrets);
    listing->secrets[listing->secret_count++] = (struct listed_secret){form, text, host, setting};
}

struct listing listing_of(const char *format, struct span text, const char *withheld)
{
    const char *start = text_after(text.start, "\xef\xbb\xbf") ?: text.start;
    struct listing listing = {syntaxes, between(start, span_end(text)), .withheld = withheld};

    while (listing.syntax < syntaxes + COUNT_OF(syntaxes) &&
           !text_equal(listing.syntax->format, format))
        listing.syntax++;
    if (listing.syntax == syntaxes + COUNT_OF(syntaxes))
        listing.problem = must_copy("it is of no known kind");
    else if (listing.syntax->read != read_key && strlen(text.start) != text.length)
        listing_fail(&listing, strchr(text.start, '\0'), "has a NUL byte, as UTF-16 does");
    else
        listing.syntax->read(&listing);
    for (size_t i = 0; !listing.problem && i < listing.setting_count; i++)
        if (!listing.settings[i].has_secret)
            classify_setting(&listing, i);
    return listing;
}

void listing_free(struct listing *listing)
{
    free(listing->settings);
    free(listing->secrets);
    free(listing->problem);
}
