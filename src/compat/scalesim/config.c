#include "compat/scalesim/config.h"

#include "base/ini.h"
#include "base/integer.h"
#include "base/number.h"
#include "base/text.h"

#include <string.h>
#include <strings.h>

enum { MAX_SIDE = 1 << 16, MAX_KB = 1 << 24, MAX_WIDTH = 1 << 24 };
enum { MAX_BLOCK = 256, REQUIRED = -1, CALC_READ_WIDTH = 10 };
#define MAX_OFFSET (INT64_C(1) << 48)

const char *const tw_ss_dataflows[3] = {
    [TW_DATAFLOW_WS] = "ws", [TW_DATAFLOW_OS] = "os", [TW_DATAFLOW_IS] = "is"};
const char *const tw_ss_sparse_formats[3] = {
    [TW_SS_ELLPACK] = "ellpack_block", [TW_SS_CSR] = "csr", [TW_SS_CSC] = "csc"};

/* No two sections share a key, so sections are not told apart. */
static const char *const keys[] = {"run_name",
                                   "TopologyCsvLoc",
                                   "LayoutCsvLoc",
                                   "ArrayHeight",
                                   "ArrayWidth",
                                   "IfmapSramSzkB",
                                   "FilterSramSzkB",
                                   "OfmapSramSzkB",
                                   "IfmapOffset",
                                   "FilterOffset",
                                   "OfmapOffset",
                                   "Dataflow",
                                   "Bandwidth",
                                   "ReadRequestBuffer",
                                   "WriteRequestBuffer",
                                   "MemoryBanks",
                                   "OnChipMemoryBanks",
                                   "OnChipMemoryBankPorts",
                                   "IfmapCustomLayout",
                                   "IfmapSRAMBankBandwidth",
                                   "IfmapSRAMBankNum",
                                   "IfmapSRAMBankPort",
                                   "FilterCustomLayout",
                                   "FilterSRAMBankBandwidth",
                                   "FilterSRAMBankNum",
                                   "FilterSRAMBankPort",
                                   "SparsitySupport",
                                   "SparseRep",
                                   "OptimizedMapping",
                                   "BlockSize",
                                   "RandomNumberGeneratorSeed",
                                   "InterfaceBandwidth",
                                   "UseRamulatorTrace"};

static const char *const operand_names[] = {"Ifmap", "Filter", "Ofmap"};

typedef struct {
    const char *text; /* NULL if the key is absent */
    int line;
} entry;

typedef struct {
    tw_arena *arena;
    const char *path;
    tw_ss_use use;
    int last_line;
    entry entries[TW_LENGTH(keys) + 1]; /* the last stands for unknown keys */
    bool has_v1_keys;
    tw_strings *notes;
    tw_error *err;
} reader;

static entry *find(reader *r, const char *key) {
    int i = 0;
    while (i < TW_LENGTH(keys) && strcasecmp(keys[i], key) != 0)
        i++;
    return &r->entries[i];
}

static void note(reader *r, int line, const char *text) {
    TW_PUSH(r->arena, *r->notes, tw_format(r->arena, "%s:%d: %s", r->path, line, text));
}

static tw_status take_entry(reader *r, const tw_ini_entry *given) {
    /* v1 has the same sizes, without the unit in their keys. */
    bool lacks_unit = tw_ends_with(given->key, "SramSz");
    entry *known = find(r, lacks_unit ? tw_format(r->arena, "%skB", given->key) : given->key);
    r->has_v1_keys |= lacks_unit;
    if (known == &r->entries[TW_LENGTH(keys)])
        note(r, given->line, tw_format(r->arena, "the unknown key '%s' is ignored", given->key));
    else if (known->text && strcmp(known->text, given->value) != 0)
        return tw_fail(r->err, TW_BAD_INPUT, "%s:%d: %s is '%s' here and '%s' on line %d", r->path,
                       given->line, given->key, given->value, known->text, known->line);
    else
        *known = (entry){given->value, given->line};
    return TW_OK;
}

static tw_status fail_value(reader *r, const char *key, const char *wanted) {
    const entry *found = find(r, key);
    if (!found->text)
        return tw_fail(r->err, TW_BAD_INPUT, "%s:%d: the file ends without %s, which must be %s",
                       r->path, r->last_line, key, wanted);
    return tw_fail(r->err, TW_BAD_INPUT, "%s:%d: %s is '%s'; it must be %s", r->path, found->line,
                   key, found->text, wanted);
}

static tw_status read_integer(reader *r, const char *key, int64_t low, int64_t high,
                              int64_t fallback, int64_t *value) {
    const char *text = find(r, key)->text;
    *value = fallback;
    if (text ? tw_parse_whole(text, value) && *value >= low && *value <= high
             : fallback != REQUIRED)
        return TW_OK;
    return fail_value(
        r, key, tw_format(r->arena, "a whole number from %" PRId64 " to %" PRId64, low, high));
}

static tw_status read_choice(reader *r, const char *key, const char *const *words, int count,
                             int fallback, int *choice) {
    const char *text = find(r, key)->text;
    *choice = text ? REQUIRED : fallback;
    tw_text wanted = {.arena = r->arena};
    for (int i = 0; i < count; i++) {
        if (text && strcasecmp(text, words[i]) == 0)
            *choice = i;
        tw_print(&wanted, "%s%s", i == 0 ? "" : i + 1 < count ? ", " : " or ", words[i]);
    }
    return *choice == REQUIRED ? fail_value(r, key, wanted.bytes) : TW_OK;
}

static tw_status read_switch(reader *r, const char *key, bool *on) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    int choice;
    if (read_choice(r, key, words, TW_LENGTH(words), 0, &choice) != TW_OK)
        return fail_value(r, key, "true or false");
    *on = choice % 2;
    return TW_OK;
}

/* SCALE-Sim takes any word but "true" for false in these keys. */
static tw_status read_sparse_switch(reader *r, const char *key, bool *on) {
    TW_TRY(read_switch(r, key, on));
    const entry *given = find(r, key);
    if (*on && strcasecmp(given->text, "true") != 0)
        note(r, given->line,
             tw_format(r->arena, "%s is taken as true; SCALE-Sim takes '%s' as false", key,
                       given->text));
    return TW_OK;
}

static tw_status check_unmodelled(reader *r, const char *key, const char *feature,
                                  const char *instead) {
    bool on = false;
    TW_TRY(read_switch(r, key, &on));
    if (on && r->use == TW_SS_FOR_CHIP)
        note(r, find(r, key)->line, tw_format(r->arena, "%s is ignored: %s", key, instead));
    else if (on)
        return tw_fail(r->err, TW_UNSUPPORTED, "%s:%d: %s is not modelled; set %s to false",
                       r->path, find(r, key)->line, feature, key);
    return TW_OK;
}

static const char *key_of(reader *r, int operand, const char *ending) {
    return tw_format(r->arena, "%s%s", operand_names[operand], ending);
}

static tw_status read_array(reader *r, tw_ss_config *config) {
    int dataflow;
    TW_TRY(read_integer(r, "ArrayHeight", 1, MAX_SIDE, REQUIRED, &config->rows));
    TW_TRY(read_integer(r, "ArrayWidth", 1, MAX_SIDE, REQUIRED, &config->cols));
    TW_TRY(read_choice(r, "Dataflow", tw_ss_dataflows, TW_LENGTH(tw_ss_dataflows), REQUIRED,
                       &dataflow));
    config->dataflow = (tw_dataflow)dataflow;
    for (int i = 0; i < TW_SS_OPERANDS; i++) {
        tw_ss_buffer *buffer = &config->buffers[i];
        TW_TRY(read_integer(r, key_of(r, i, "SramSzkB"), 1, MAX_KB, REQUIRED, &buffer->words));
        TW_TRY(read_integer(r, key_of(r, i, "Offset"), 0, MAX_OFFSET, i * INT64_C(10000000),
                            &buffer->offset));
        buffer->words *= 1024;
        buffer->width = i == TW_SS_OFMAP ? config->cols : CALC_READ_WIDTH;
    }
    return TW_OK;
}

static tw_status read_read_width(reader *r, int operand, int64_t bandwidth, int64_t *width) {
    const char *key = key_of(r, operand, "SRAMBankBandwidth");
    int64_t banks;
    TW_TRY(check_unmodelled(r, key_of(r, operand, "CustomLayout"), "a custom layout in USER mode",
                            "the mapper chooses the layouts"));
    TW_TRY(read_integer(r, key, 1, MAX_WIDTH, bandwidth, width));
    TW_TRY(read_integer(r, key_of(r, operand, "SRAMBankNum"), 1, MAX_WIDTH, 1, &banks));
    if (r->use == TW_SS_FOR_REPORTS && *width % banks != 0)
        return fail_value(r, key,
                          tw_format(r->arena, "a multiple of the %" PRId64 " banks", banks));
    if (*width != bandwidth)
        note(r, find(r, key)->line,
             tw_format(r->arena,
                       "in SCALE-Sim, DRAM reads use %s (%" PRId64 "); Bandwidth (%" PRId64
                       ") limits only writes",
                       key, *width, bandwidth));
    return TW_OK;
}

/* Keeps the list for the summary, and leaves its first item as the key's value. */
static const char *cut_list(tw_arena *arena, entry *list) {
    tw_text printed = {.arena = arena};
    for (const char *at = list->text; *at; at++)
        if (*at != ' ')
            tw_append(&printed, at, 1);
    size_t length = strcspn(list->text, ",");
    while (length && list->text[length - 1] == ' ')
        length--;
    list->text = tw_string(arena, list->text, length);
    return tw_text_string(&printed);
}

static tw_status read_bandwidths(reader *r, tw_ss_config *config) {
    static const char *const modes[] = {"CALC", "USER"};
    int mode;
    TW_TRY(read_choice(r, "InterfaceBandwidth", modes, TW_LENGTH(modes), 0, &mode));
    if (!find(r, "InterfaceBandwidth")->text)
        note(r, r->last_line, "there is no InterfaceBandwidth, so it is CALC");
    config->user_bandwidth = mode == 1;
    if (!config->user_bandwidth)
        return TW_OK;

    entry *list = find(r, "Bandwidth");
    if (list->text)
        config->bandwidths = cut_list(r->arena, list);
    int64_t *bandwidth = &config->buffers[TW_SS_OFMAP].width;
    TW_TRY(read_integer(r, "Bandwidth", 1, MAX_WIDTH, REQUIRED, bandwidth));
    TW_TRY(read_read_width(r, TW_SS_IFMAP, *bandwidth, &config->buffers[TW_SS_IFMAP].width));
    return read_read_width(r, TW_SS_FILTER, *bandwidth, &config->buffers[TW_SS_FILTER].width);
}

static tw_status read_row_wise(reader *r, tw_ss_config *config) {
    if (config->dataflow != TW_DATAFLOW_WS)
        return fail_value(r, "Dataflow", "ws with OptimizedMapping");
    int64_t *block = &config->row_wise_block;
    TW_TRY(read_integer(r, "BlockSize", 2, tw_min(config->rows, MAX_BLOCK), REQUIRED, block));
    if (*block % 2 != 0 || 2 * config->rows % *block != 0)
        return fail_value(r, "BlockSize", "even, and divide twice ArrayHeight");
    return read_integer(r, "RandomNumberGeneratorSeed", 0, UINT32_MAX, REQUIRED, &config->seed);
}

static tw_status read_sparsity(reader *r, tw_ss_config *config) {
    int format;
    TW_TRY(read_sparse_switch(r, "SparsitySupport", &config->sparse));
    if (!config->sparse || r->use == TW_SS_FOR_CHIP)
        return TW_OK;
    TW_TRY(read_choice(r, "SparseRep", tw_ss_sparse_formats, TW_LENGTH(tw_ss_sparse_formats),
                       REQUIRED, &format));
    config->sparse_format = (tw_ss_sparse_format)format;
    bool row_wise = false;
    TW_TRY(read_sparse_switch(r, "OptimizedMapping", &row_wise));
    return row_wise ? read_row_wise(r, config) : TW_OK;
}

static tw_status read_names(reader *r, tw_ss_config *config) {
    const char *name = find(r, "run_name")->text;
    if (name && (!*name || strchr(name, '/') || strcmp(name, "..") == 0))
        return fail_value(r, "run_name", "the name of one folder");
    config->run_name = name ? name : "scale_run";
    config->topology = find(r, "TopologyCsvLoc")->text;
    return TW_OK;
}

/* In v1 a size may be a range "least, most", of which a single run takes the first. Its earliest
 * files have no dataflow, and its default is os. */
static void accept_v1(reader *r) {
    static const char *const sizes[] = {"ArrayHeight", "ArrayWidth", "IfmapSramSzkB",
                                        "FilterSramSzkB", "OfmapSramSzkB"};
    if (!r->has_v1_keys)
        return;
    for (int i = 0; i < TW_LENGTH(sizes); i++) {
        entry *size = find(r, sizes[i]);
        if (!size->text || !strchr(size->text, ','))
            continue;
        const char *range = cut_list(r->arena, size);
        note(r, size->line,
             tw_format(r->arena, "of the range %s, the chip takes %s", range, size->text));
    }
    if (!find(r, "Dataflow")->text) {
        *find(r, "Dataflow") = (entry){"os", r->last_line};
        note(r, r->last_line, "there is no Dataflow, so it is os");
    }
}

tw_status tw_ss_read_config(tw_arena *arena, const char *path, tw_ss_use use, tw_ss_config *config,
                            tw_strings *notes, tw_error *err) {
    tw_ini ini;
    TW_TRY(tw_ini_read(arena, path, &ini, err));
    reader r = {arena, path, use, (int)tw_max(ini.lines, 1), .notes = notes, .err = err};
    for (int i = 0; i < ini.entries.count; i++)
        TW_TRY(take_entry(&r, &ini.entries.items[i]));
    *config = (tw_ss_config){0};
    if (use == TW_SS_FOR_REPORTS)
        TW_TRY(read_names(&r, config));
    else
        accept_v1(&r);
    TW_TRY(read_array(&r, config));
    TW_TRY(read_bandwidths(&r, config));
    TW_TRY(read_sparsity(&r, config));
    return check_unmodelled(&r, "UseRamulatorTrace", "Ramulator replay",
                            "the chip's dram keys time the memory");
}
