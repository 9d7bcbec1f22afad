/* Chip keys are rows of a table, and a family of chips may add its own. A new family is one file,
 * chip/families/NAME.c, that defines `const tw_chip_family tw_family_NAME`. */
#ifndef TW_CHIP_FAMILY_H
#define TW_CHIP_FAMILY_H

#include "chip/chip.h"

/* Each with the type of the field that it fills. */
typedef enum {
    TW_KEY_TEXT,          /* const char * */
    TW_KEY_FLAG,          /* bool */
    TW_KEY_CHOICE,        /* an enum or int: the index in `choices` */
    TW_KEY_SET,           /* unsigned: a bit for each of the `choices`, written as a list */
    TW_KEY_DTYPE,         /* tw_dtype */
    TW_KEY_RATIO,         /* tw_ratio, written N:M */
    TW_KEY_INTEGER,       /* int64_t */
    TW_KEY_SIZE,          /* int64_t, bytes */
    TW_KEY_DELAY,         /* int64_t, cycles */
    TW_KEY_NUMBER,        /* double */
    TW_KEY_FREQUENCY,     /* double, Hz */
    TW_KEY_BANDWIDTH,     /* double, bytes per second */
    TW_KEY_ENERGY,        /* double, J */
    TW_KEY_POWER,         /* double, W */
    TW_KEY_POWER_DENSITY, /* double, W for each square millimetre */
    TW_KEY_AREA,          /* double, square millimetres */
    TW_KEY_NANOMETRES,    /* double */
} tw_key_kind;

/* A key with no `fallback`, `follow` or `follow_row` must be stated. */
typedef struct {
    const char *name; /* "clock", "matrix.rows" */
    tw_key_kind kind;
    bool in_details;
    bool is_list;     /* a file may also give it as a list */
    bool shapes_core; /* a family with a fixed core lacks it */
    size_t offset;
    double least, most;   /* for the numeric kinds, in the field's unit */
    const char *fallback; /* the default, as a user would write it */
    /* A numeric default that follows from stated keys, fallbacks and earlier rows. */
    double (*follow)(const tw_chip *chip);
    double (*follow_row)(const tw_chip *chip, int row); /* the same for a memory or a type */
    int row;
    const char *const *choices; /* ends with NULL */
} tw_chip_key;

/* Parts of a row. */
#define TW_CHIP_KEY(member, of_kind) \
    .name = #member, .kind = TW_KEY_##of_kind, .offset = offsetof(tw_chip, member)
#define TW_DETAILS_KEY(key, of_kind, type, member) \
    .name = (key), .kind = TW_KEY_##of_kind, .in_details = true, .offset = offsetof(type, member)
#define TW_WITHIN(low, high) .least = (low), .most = (high)
#define TW_ANY_RATE TW_WITHIN(1e3, 1e21)
#define TW_ANY_DELAY TW_WITHIN(0, 1e9)

typedef struct tw_chip_family {
    const char *name;
    size_t details_size;
    /* A row with the name of a common key takes its place; the rest follow the common keys. */
    const tw_chip_key *keys;
    int key_count;
    /* Common keys or whole sections ("matrix") that it lacks, ending with NULL. They stay zero. */
    const char *const *lacks;
    /* If set, checks the keys against each other and completes the details. A failure sets `key`,
     * and the reader adds that key and its place to the message. */
    tw_status (*finish)(tw_arena *arena, tw_chip *chip, const char **key, tw_error *err);
    /* An instruction set fixes its array and its core's memories, so it has no keys for those. */
    bool has_fixed_core;
} tw_chip_family;

#endif
