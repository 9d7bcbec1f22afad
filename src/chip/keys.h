/* The keys of a chip, and their values as text. */
#ifndef TW_CHIP_KEYS_H
#define TW_CHIP_KEYS_H

#include "chip/family.h"

#include <tilewright/datum.h>

typedef TW_LIST(const tw_chip_key *) tw_chip_keys;

/* The common keys with the family's changes, in the order in which defaults are worked out. */
tw_chip_keys tw_keys_of(tw_arena *arena, const tw_chip_family *family);

/* `rates.TYPE`, for each type that can be multiplied. */
void tw_add_rate_keys(tw_arena *arena, tw_chip_keys *keys);

/* Checks the common keys against each other, as a family's `finish` does its own. */
tw_status tw_check_common_keys(const tw_chip *chip, const char **key, tw_error *err);

/* "ws, os, is". */
const char *tw_word_list(tw_arena *arena, const char *const *words, int count);

/* Times and rates per cycle need the chip's clock to be set. */
tw_status tw_key_parse(tw_arena *arena, const tw_chip_key *key, const char *text, tw_chip *chip,
                       tw_error *err);
void tw_key_set_number(const tw_chip_key *key, double value, tw_chip *chip);
void tw_key_print(tw_text *text, const tw_chip_key *key, const tw_chip *chip);
/* A quantity is in its field's unit. */
tw_datum tw_key_datum(tw_arena *arena, const tw_chip_key *key, const tw_chip *chip);

#endif
