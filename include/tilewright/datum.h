/* A figure of a report, a cell of one of its tables, or the value of a chip's key. */
#ifndef TILEWRIGHT_DATUM_H
#define TILEWRIGHT_DATUM_H

#include <stdint.h>

typedef enum {
    TW_DATUM_MISSING, /* null in JSON */
    TW_DATUM_INTEGER,
    TW_DATUM_REAL,
    TW_DATUM_TEXT,
    TW_DATUM_FLAG
} tw_datum_kind;

/* Its strings belong to the handle that gave it. */
typedef struct {
    const char *key;
    const char *unit; /* "cycles", "B", "B/s", "s", "J", "%", ...; "" if it has none */
    tw_datum_kind kind;
    int64_t integer;  /* of an integer, or a flag's 0 or 1; otherwise 0 */
    double number;    /* of an integer, a real or a flag; otherwise NaN */
    const char *text; /* of text; otherwise NULL */
} tw_datum;

#endif
