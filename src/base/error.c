#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

tw_status tw_fail(tw_error *err, tw_status status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    err->status = status;
    return status;
}

tw_status tw_context(tw_error *err, const char *format, ...) {
    char place[512]; /* a long name must not push the cause out */
    va_list args;
    va_start(args, format);
    vsnprintf(place, sizeof place, format, args);
    va_end(args);

    char cause[sizeof err->message];
    memcpy(cause, err->message, sizeof cause);
    return tw_fail(err, err->status, "%s: %s", place, cause);
}
