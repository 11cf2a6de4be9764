/* Hexadecimal digits, as escapes use them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The number that `count` digits make, or -1. Nothing is read past a byte that is no digit. */
static inline int32_t hex_number(const char *digits, size_t count)
{
    int32_t number = 0;

    for (; count > 0; count--, digits++) {
        int letter = *digits | 0x20;

        if (*digits >= '0' && *digits <= '9')
            number = number * 16 + (*digits - '0');
        else if (letter >= 'a' && letter <= 'f')
            number = number * 16 + (letter - 'a' + 10);
        else
            return -1;
    }
    return number;
}

/* The byte of the "%HH" that `text` starts with, or -1. */
static inline int hex_percent_escape(const char *text)
{
    return *text == '%' ? hex_number(text + 1, 2) : -1;
}
