/* Where the user's home and sysgate's state are. */
#include "base/home.h"

#include <fcntl.h>
#include <pwd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"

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
    AUTO_BUFFER struct buffer accounts = {0};
    AUTO_FREE char *number = must_format("%u", user);

    /* fgetpwent() would make a system call for each line. */
    file_read(AT_FDCWD, "/etc/passwd", &accounts);
    for (char *rest = accounts.data, *line; (line = strsep(&rest, "\n"));) {
        const char *password = strchr(line, ':'), *id = password ? strchr(password + 1, ':') : NULL;
        const char *after = id ? text_after(id + 1, number) : NULL;

        if (after && *after == ':' && *line != '#')
            return must_copy_bytes(line, (size_t)(password - line));
    }
    return take_pointer(&number);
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
