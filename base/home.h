/* Where the user's home and sysgate's state are. Folders are absolute. The caller frees each
 * result. */
#pragma once

#include <sys/types.h>

/* $HOME, or the account's home if that is unset or not absolute; NULL if there is neither. */
char *home_folder(void);
/* By /etc/passwd, or else the number. Loading a name service would slow every start. */
char *home_user_name(uid_t user);
/* $XDG_STATE_HOME/sysgate, by default ~/.local/state/sysgate; NULL if there is no home. */
char *home_state_folder(void);
/* $XDG_CONFIG_HOME/sysgate, by default this beneath the home; NULL if there is no home. */
#define HOME_USUAL_SETTINGS ".config/sysgate"
char *home_settings_folder(void);

/* In the state folder, PREFIX + a project's hash holds the list of what it made in temp folders. */
#define HOME_TEMP_LIST_PREFIX "temp-list."
#define HOME_TEMP_LIST_FILE "made-1"
