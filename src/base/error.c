#include "base/error.h"

#include "base/plain.h"

#include <stdio.h>
#include <string.h>

/* What does not fit is cut between characters, and "..." marks the cut. */
TW_VPRINTF(3) static void print_within(char *room, size_t size, const char *format, va_list args) {
    if (vsnprintf(room, size, format, args) < (int)size)
        return;
    size_t end = size - sizeof "...";
    while (end > 0 && ((unsigned char)room[end] & 0xC0) == 0x80)
        end--;
    memcpy(room + end, "...", sizeof "...");
}

tw_status tw_vfail(tw_error *err, tw_status status, const char *format, va_list args) {
    char cause[sizeof err->message]; /* an argument may be the old message */
    print_within(cause, sizeof cause, format, args);
    memcpy(err->message, cause, strlen(cause) + 1);
    tw_make_plain(err->message);
    err->status = status;
    return status;
}

tw_status tw_fail(tw_error *err, tw_status status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    tw_vfail(err, status, format, args);
    va_end(args);
    return status;
}

tw_status tw_context(tw_error *err, const char *format, ...) {
    char place[512]; /* a long name must not push the cause out */
    va_list args;
    va_start(args, format);
    print_within(place, sizeof place, format, args);
    va_end(args);

    char cause[sizeof err->message];
    memcpy(cause, err->message, sizeof cause);
    return tw_fail(err, err->status, "%s: %s", place, cause);
}
