#include "chip/keys.h"

#include <string.h>

/* The length of "matrix." in "matrix.rows", and 0 for a key in no section. */
static int section_length(const tw_chip_key *key) {
    const char *dot = strchr(key->name, '.');
    return dot ? (int)(dot - key->name) + 1 : 0;
}

static void print_key(tw_text *text, const tw_chip_key *key, const tw_chip *chip) {
    int section = section_length(key);
    tw_print(text, "%s%s%s: ", section ? "  " : "", tw_chip_states(chip, key->name) ? "" : "# ",
             key->name + section);
    tw_key_print(text, key, chip);
    tw_print(text, "\n");
}

void tw_chip_print(tw_text *text, const tw_chip *chip) {
    tw_chip_keys keys = tw_keys_of(text->arena, chip->family);
    tw_print(text, "# A key in a comment is at its default.\nversion: 1\nfamily: %s\n",
             chip->family->name);
    for (int i = 0; i < keys.count; i++)
        if (!section_length(keys.items[i]))
            print_key(text, keys.items[i], chip);
    for (int i = 0; i < keys.count; i++) {
        int section = keys.items[i] ? section_length(keys.items[i]) : 0;
        if (!section)
            continue;
        const char *first = keys.items[i]->name;
        tw_print(text, "%.*s:\n", section - 1, first);
        for (int j = i; j < keys.count; j++) {
            if (keys.items[j] && strncmp(keys.items[j]->name, first, (size_t)section) == 0) {
                print_key(text, keys.items[j], chip);
                keys.items[j] = NULL;
            }
        }
    }
}
