/* Tells a key that a person meant as an answer from everything else that a terminal sends. */
#include "supervisor/prompt/terminal_keys.h"

#include "supervisor/prompt/screen.h"

bool keys_are_silent(const struct keys *keys, int64_t now)
{
    return now - keys->noise >= SILENCE_BEFORE;
}

void keys_hear(struct keys *keys, int64_t now)
{
    keys->heard = keys->noise = now;
}

void keys_press(struct keys *keys, char byte, bool counts, int64_t now,
                const struct question *question, struct pressed *pressed)
{
    size_t width = pressed->answer.width;

    keys_hear(keys, now);
    if (pressed->chosen && (byte == '\r' || byte == '\n'))
        return;
    pressed->chosen = counts && screen_press(question, byte, &pressed->answer);

    /* Widening is deliberate and decides nothing, so another key may follow at once. */
    if (!pressed->chosen && pressed->answer.width != width)
        keys->noise = now - SILENCE_BEFORE;
}

bool keys_have_answered(const struct keys *keys, const struct pressed *pressed, int64_t now)
{
    return pressed->chosen && now - keys->heard >= SILENCE_AFTER;
}
