/* A chip's description, whose keys are those of a chip file.
 *
 * Keys depend on each other, so a change reads the chip's files again, as does a job. They must
 * stay where they are; a change to them that alters the chip is an error. */
#ifndef TILEWRIGHT_CHIP_H
#define TILEWRIGHT_CHIP_H

#include <tilewright/datum.h>
#include <tilewright/job.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tw_chip tw_chip;

/* `source` is whatever the option "chip" takes: a preset's name or a file. */
TW_API tw_status tw_chip_load(const char *source, tw_chip **chip, tw_error *err);
TW_API void tw_chip_destroy(tw_chip *chip);

/* As the option "set": the value is written as in a file, such as "200 GB/s". A failure leaves the
 * chip as it was. A success ends the life of the strings that the chip has given out. */
TW_API tw_status tw_chip_set(tw_chip *chip, const char *key, const char *value, tw_error *err);

/* A new chip with any number of settings, each "KEY=VALUE", which are checked together. */
TW_API tw_status tw_chip_derive(const tw_chip *chip, const char *const *settings, int count,
                                tw_chip **derived, tw_error *err);

/* A key's value, stated or by default. Quantities are in bytes, cycles, Hz, B/s, J, W, mm2 or nm.
 */
TW_API tw_status tw_chip_get(const tw_chip *chip, const char *key, tw_datum *value, tw_error *err);
/* Every key in turn. Returns false after the last. */
TW_API bool tw_chip_get_at(const tw_chip *chip, int index, tw_datum *value);

/* As a chip file. */
TW_API const char *tw_chip_yaml(const tw_chip *chip);

/* What another simulator's file asked for and did not get. NULL after the last. */
TW_API const char *tw_chip_warning(const tw_chip *chip, int index);

/* Replaces the options "chip" and "set". The job does not depend on the handle. */
TW_API tw_status tw_job_set_chip(tw_job *job, const tw_chip *chip, tw_error *err);

#ifdef __cplusplus
}
#endif

#endif
