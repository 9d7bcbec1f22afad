/* For files of millions of numbers, where printf would take most of a command's time. */
#ifndef TW_BASE_DECIMAL_H
#define TW_BASE_DECIMAL_H

#include <stdint.h>

enum { TW_LONGEST_DECIMAL = 20 };

/* Returns the end of what it wrote, and adds no NUL. */
static inline char *tw_put_decimal(char *at, int64_t value) {
    if (value < 0)
        *at++ = '-';
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    char *end = at + 1;
    for (uint64_t tens = 10; tens <= rest; tens *= 10)
        end++;
    for (char *digit = end; digit > at; rest /= 10)
        *--digit = (char)('0' + rest % 10);
    return end;
}

#endif
