/* Instruction words of up to 128 bits, described by tables of fields. One table drives encoding,
 * decoding and printing; `values` has one number for each field, in the table's order. */
#ifndef TW_BASE_BITFIELD_H
#define TW_BASE_BITFIELD_H

#include "base/decimal.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

__extension__ typedef unsigned __int128 tw_word;

typedef enum { TW_FIELD_UNSIGNED, TW_FIELD_SIGNED, TW_FIELD_HEX } tw_field_style;

typedef struct {
    const char *name;
    uint8_t low, width; /* the lowest bit, and at most 63 bits */
    tw_field_style style;
    uint8_t top_low, top_width; /* where the rest of a value is, if it is kept in two pieces */
} tw_bitfield;

typedef struct {
    const tw_bitfield *fields;
    int count;
} tw_bit_layout;

/* clang-format off */
#define TW_BIT_LAYOUT(fields) {fields, (int)(sizeof(fields) / sizeof *(fields))}
/* clang-format on */

static inline int64_t tw_bitfield_get(const tw_bitfield *field, tw_word word) {
    uint64_t bottom = (uint64_t)(word >> field->low) & ((1ULL << field->width) - 1);
    uint64_t top = (uint64_t)(word >> field->top_low) & ((1ULL << field->top_width) - 1);
    uint64_t sign = (uint64_t)(field->style == TW_FIELD_SIGNED)
                    << (field->width + field->top_width - 1);
    return (int64_t)(((top << field->width | bottom) ^ sign) - sign);
}

/* A word with only this field set. It keeps the bits of `value` that fit. */
static inline tw_word tw_bitfield_bits(const tw_bitfield *field, int64_t value) {
    uint64_t bottom = (uint64_t)value & ((1ULL << field->width) - 1);
    uint64_t top = (uint64_t)value >> field->width & ((1ULL << field->top_width) - 1);
    return (tw_word)bottom << field->low | (tw_word)top << field->top_low;
}

static inline tw_word tw_bits_encode(const tw_bit_layout *layout, const int64_t *values) {
    tw_word word = 0;
#pragma GCC unroll 8
    for (int i = 0; i < layout->count; i++)
        word |= tw_bitfield_bits(&layout->fields[i], values[i]);
    return word;
}

static inline void tw_bits_decode(const tw_bit_layout *layout, tw_word word, int64_t *values) {
#pragma GCC unroll 8
    for (int i = 0; i < layout->count; i++)
        values[i] = tw_bitfield_get(&layout->fields[i], word);
}

/* Fails, naming the field and its range, if the value does not fit. */
tw_status tw_field_check(const tw_bitfield *field, int64_t value, tw_error *err);

/* The bits of the word that belong to no field. */
static inline tw_word tw_bits_stray(const tw_bit_layout *layout, tw_word word) {
#pragma GCC unroll 8
    for (int i = 0; i < layout->count; i++)
        word &= ~tw_bitfield_bits(&layout->fields[i], -1);
    return word;
}

/* Writes " name=value" for each field, with no NUL, and returns the end. A value takes at most
 * TW_LONGEST_DECIMAL bytes. */
__attribute__((always_inline)) static inline char *
tw_bits_print(char *at, const tw_bit_layout *layout, tw_word word) {
#pragma GCC unroll 8
    for (int i = 0; i < layout->count; i++) {
        const tw_bitfield *field = &layout->fields[i];
        int64_t value = tw_bitfield_get(field, word);
        *at++ = ' ';
        at = mempcpy(at, field->name, strlen(field->name));
        *at++ = '=';
        if (field->style == TW_FIELD_HEX)
            at += snprintf(at, TW_LONGEST_DECIMAL, "0x%" PRIx64, (uint64_t)value);
        else
            at = tw_put_decimal(at, value);
    }
    return at;
}

/* These two take the most significant byte first. */
static inline tw_word tw_word_load(const uint8_t *bytes, int size) {
    uint64_t high = 0, low = 0; /* halves, as the compiler makes one load of each */
#pragma GCC unroll 8
    for (int i = 0; i < size - 8; i++)
        high = high << 8 | bytes[i];
#pragma GCC unroll 8
    for (int i = size > 8 ? size - 8 : 0; i < size; i++)
        low = low << 8 | bytes[i];
    return (tw_word)high << 64 | low;
}

static inline void tw_word_store(uint8_t *bytes, int size, tw_word word) {
#pragma GCC unroll 16
    for (int i = size - 1; i >= 0; i--, word >>= 8)
        bytes[i] = (uint8_t)word;
}

#endif
