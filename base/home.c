/* Where the user's home and sysgate's state are. */
#include "base/home.h"

#include <pwd.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/path.h"

static char *normal(char *path)
{
    path_normalize(path);
    return path;
}

char *home_folder(void)
{
    const char *home = getenv("HOME");

    if (!home || home[0] != '/') {
        const struct passwd *account = getpwuid(getuid());
        home = account ? account->pw_dir : NULL;
    }
    return home && home[0] == '/' ? normal(must_copy(home)) : NULL;
}

char *home_user_name(uid_t user)
{
    AUTO_FCLOSE FILE *accounts = fopen("/etc/passwd", "re");
    const struct passwd *account = NULL;

    while (accounts && (account = fgetpwent(accounts)) && account->pw_uid != user)
        continue;
    return account ? must_copy(account->pw_name) : must_format("%u", user);
}

char *home_state_folder(void)
{
    const char *state = getenv("XDG_STATE_HOME");

    if (state && state[0] == '/')
        return normal(must_format("%s/sysgate", state));

    AUTO_FREE char *home = home_folder();
    return home ? normal(must_format("%s/.local/state/sysgate", home)) : NULL;
}

char *home_settings_folder(void)
{
    const char *settings = getenv("XDG_CONFIG_HOME");

    if (settings && settings[0] == '/')
        return normal(must_format("%s/sysgate", settings));

    AUTO_FREE char *home = home_folder();
    return home ? path_join(home, HOME_USUAL_SETTINGS) : NULL;
}
