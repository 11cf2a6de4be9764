/* Where the user's home and sysgate's state are. Results are absolute; the caller frees them. */
#pragma once

/* $HOME, or the account's home if that is unset or not absolute; NULL if there is neither. */
char *home_folder(void);
/* $XDG_STATE_HOME/sysgate, by default ~/.local/state/sysgate; NULL if there is no home. */
char *home_state_folder(void);

/* In the state folder, PREFIX + a project's hash holds the list of what it made in temp folders. */
#define HOME_TEMP_LIST_PREFIX "temp-list."
#define HOME_TEMP_LIST_FILE "made-1"
