/* A row of a table of options: what the help says, and which field of the settings its value fills.
 */
#ifndef TW_DRIVER_OPTION_H
#define TW_DRIVER_OPTION_H

#include "base/list.h"

#include <tilewright/job.h>

typedef struct tw_option_row tw_option_row;

/* Checks `text` and stores its value in `field`. */
typedef tw_status tw_option_parser(tw_arena *arena, const tw_option_row *row, const char *text,
                                   void *field, tw_error *err);

struct tw_option_row {
    const char *actions; /* that take it, with spaces between; NULL for all */
    tw_option about;

    tw_option_parser *parse; /* NULL if the row borrows a common option */
    size_t offset;           /* of its field */
    int64_t low, high;
    double real_low, real_high;
    const char *const *choices; /* end with NULL */

    /* A file that one option reads, no other may write. TW_READS_NAMED is for [NAME=]FILE. */
    enum { TW_NO_FILE, TW_READS, TW_READS_NAMED, TW_WRITES } file;
    /* A sweep may vary the first two, and its rows do not depend on the last. */
    enum { TW_AFFECTS_WORK, TW_AFFECTS_MACHINE, TW_AFFECTS_SAMPLE, TW_AFFECTS_NO_FIGURE } affects;
};

/* The rows end with {0}. The settings start as a copy of `defaults`. */
typedef struct {
    const tw_option_row *rows;
    const void *defaults; /* NULL if every row borrows */
    size_t size;
} tw_option_table;

#define TW_OPTION_TABLE(rows, defaults) \
    { rows, &(defaults), sizeof(defaults) }

/* A row starts with one of these. `value` is as the help shows it, and NULL for a flag. */
#define TW_OPTION(name_, value_, help_) \
    .about.name = (name_), .about.value = (value_), .about.help = (help_)
#define TW_COMMON(name_) .about.name = (name_)

/* One of these follows TW_OPTION. A field of the wrong type does not compile. */
#define TW_AS_FLAG(type, field) .parse = tw_parse_flag_option, .offset = TW_FIELD(type, field, bool)
#define TW_AS_TEXT(type, field) \
    .parse = tw_parse_text_option, .offset = TW_FIELD(type, field, const char *)
#define TW_AS_LIST(type, field)                                                 \
    .parse = tw_parse_list_option, .offset = TW_FIELD(type, field, tw_strings), \
    .about.repeats = true
#define TW_AS_INTEGER(type, field, from, to)                                                   \
    .parse = tw_parse_integer_option, .offset = TW_FIELD(type, field, int64_t), .low = (from), \
    .high = (to)
#define TW_AS_REAL(type, field, from, to)                                                       \
    .parse = tw_parse_real_option, .offset = TW_FIELD(type, field, double), .real_low = (from), \
    .real_high = (to)
/* The index among `names`, in an int or an enum. */
#define TW_AS_CHOICE(type, field, names)                 \
    .parse = tw_parse_choice_option, .choices = (names), \
    .offset = offsetof(type, field) + _Generic(((type *)0)->field, int : 0, unsigned : 0)

#define TW_FIELD(type, field, wanted) \
    (offsetof(type, field) + _Generic(((type *)0)->field, __typeof__(wanted) : 0))

tw_option_parser tw_parse_flag_option, tw_parse_text_option, tw_parse_list_option,
    tw_parse_integer_option, tw_parse_real_option, tw_parse_choice_option;

/* For an option whose range or choices depend on the model or the chip. */
tw_status tw_parse_integer_of(const char *name, const char *text, int64_t low, int64_t high,
                              int64_t *value, tw_error *err);
tw_status tw_parse_choice_of(tw_arena *arena, const char *name, const char *text,
                             const char *const *choices, int *index, tw_error *err);

#endif
