/* Follows the escape sequences in what a terminal sends. */
#include "helpers/tty/input.h"

#include <string.h>

enum {
    /* Alt-] starts a string that nothing will end. */
    LONGEST_STALL = 3000,
    BELL = 0x07,
    ESCAPE = 0x1b,
    EIGHT_BIT_CONTROL = 0x9b,
    EIGHT_BIT_TERMINATOR = 0x9c,
};

bool input_follow(struct input *input, unsigned char byte, int64_t now)
{
    if (now - input->heard > LONGEST_STALL)
        input->within = INPUT_PLAIN;
    input->heard = now;

    bool escaped = input->within == INPUT_ESCAPE;
    if (byte == ESCAPE) {
        input->within = INPUT_ESCAPE;
    } else if (input->within == INPUT_STRING) {
        input->within = byte == BELL || byte == EIGHT_BIT_TERMINATOR ? INPUT_PLAIN : INPUT_STRING;
    } else if (input->within == INPUT_CONTROL) {
        input->within = byte >= '@' ? INPUT_PLAIN : INPUT_CONTROL;
    } else if (byte == EIGHT_BIT_CONTROL || (escaped && byte == '[')) {
        input->within = INPUT_CONTROL;
    } else if (byte &&
               (strchr("\x90\x98\x9d\x9e\x9f", byte) || (escaped && strchr("]PX^_", byte)))) {
        input->within = INPUT_STRING;
    } else {
        input->within = INPUT_PLAIN;
        return true;
    }
    return false;
}
