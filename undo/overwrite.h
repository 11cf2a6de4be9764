/* Puts saved bytes back into a file that must stay the same file. */
#pragma once

/* Gives `to` the bytes of `from` in place of its own. It takes the room for them first. */
int content_overwrite(int from, int to);
