#include "base/bitfield.h"

#include "base/decimal.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_NAME = 40 };

tw_status tw_field_check(const tw_bitfield *field, int64_t value, tw_error *err) {
    bool is_signed = field->style == TW_FIELD_SIGNED;
    int64_t most = (int64_t)((1ULL << (field->width + field->top_width - is_signed)) - 1);
    int64_t least = is_signed ? -most - 1 : 0;
    if (value >= least && value <= most)
        return TW_OK;
    return tw_fail(err, TW_BAD_INPUT, "%s is %" PRId64 ", but must be from %" PRId64 " to %" PRId64,
                   field->name, value, least, most);
}

tw_word tw_bits_stray(const tw_bit_layout *layout, tw_word word) {
    for (int i = 0; i < layout->count; i++)
        word &= ~tw_field_bits(&layout->fields[i], -1);
    return word;
}

void tw_bits_print(tw_text *text, const tw_bit_layout *layout, tw_word word) {
    for (int i = 0; i < layout->count; i++) {
        const tw_bitfield *field = &layout->fields[i];
        int64_t value = tw_field_get(field, word);
        if (field->style == TW_FIELD_HEX) {
            tw_print(text, " %s=0x%" PRIx64, field->name, (uint64_t)value);
            continue;
        }
        char part[LONGEST_NAME + TW_LONGEST_DECIMAL + 2] = " ", *at = part + 1;
        at = mempcpy(at, field->name, strnlen(field->name, LONGEST_NAME));
        *at++ = '=';
        tw_append(text, part, (size_t)(tw_put_decimal(at, value) - part));
    }
}

void tw_word_print_hex(tw_text *text, tw_word word, int digits) {
    char hex[2 * sizeof word];
    for (int i = digits - 1; i >= 0; i--, word >>= 4)
        hex[i] = "0123456789abcdef"[word & 15];
    tw_append(text, hex, (size_t)digits);
}
