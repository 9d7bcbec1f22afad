/* The place that finds a fault states its cause; callers add where. */
#ifndef TW_BASE_ERROR_H
#define TW_BASE_ERROR_H

#include <tilewright/status.h>

#include <stdarg.h>

#define TW_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define TW_VPRINTF(format_at) __attribute__((format(printf, format_at, 0)))

/* Sets the cause and returns `status`. */
tw_status tw_fail(tw_error *err, tw_status status, const char *format, ...) TW_PRINTF(3);
tw_status tw_vfail(tw_error *err, tw_status status, const char *format, va_list args) TW_VPRINTF(3);

/* Prepends "where: " to the message and returns its status. */
tw_status tw_context(tw_error *err, const char *format, ...) TW_PRINTF(2);

#define TW_TRY(call)                 \
    do {                             \
        tw_status tw_tried = (call); \
        if (tw_tried != TW_OK)       \
            return tw_tried;         \
    } while (0)

#endif
