#include "formats/nir/store.h"

#include "base/child.h"
#include "base/integer.h"
#include "base/text.h"

#include <math.h>
#include <signal.h>
#include <string.h>

/* The linker's names for the decoder's bytes; see build.cmake. */
extern const uint8_t decoder_start[] __asm__("_binary_nir_decoder_start");
extern const uint8_t decoder_end[] __asm__("_binary_nir_decoder_end");

/* Each graph is a node's group and its group of nodes. */
enum { DEEPEST_ITEM = 2 * TW_NIR_DEEPEST_NESTING + 8 };

static bool has_its_numbers(const tw_h5_record *record) {
    if (record->rank < 0 || record->rank > TW_MAX_RANK)
        return false;
    int64_t count = 1;
    for (int i = 0; i < record->rank; i++) {
        if (record->dims[i] < 0 || record->dims[i] > INT32_MAX)
            return false;
        count = tw_mul_sat(count, record->dims[i]);
    }
    return count <= TW_NIR_MOST_NUMBERS && record->size == count * (int64_t)sizeof(double);
}

static bool take_record(tw_bytes *rest, tw_h5_record *record, const char **bytes) {
    if (rest->size < sizeof *record)
        return false;
    memcpy(record, rest->data, sizeof *record);
    if ((uint64_t)record->size > rest->size - sizeof *record)
        return false;
    *bytes = (const char *)rest->data + sizeof *record;
    rest->data += sizeof *record + (size_t)record->size;
    rest->size -= sizeof *record + (size_t)record->size;

    bool ends_string = record->size > 0 && (*bytes)[record->size - 1] == '\0';
    switch (record->kind) {
    case TW_H5_GROUP:
    case TW_H5_END:
        return true;
    case TW_H5_NUMBERS:
        return has_its_numbers(record);
    case TW_H5_STRINGS:
        return ends_string || record->size == 0;
    case TW_H5_NAME:
        return ends_string;
    case TW_H5_FAULT:
        return ends_string && (record->status == TW_BAD_INPUT || record->status == TW_UNSUPPORTED);
    default:
        return false;
    }
}

/* Reads the content of an item whose name is known. */
static bool take_item(tw_arena *arena, tw_bytes *rest, tw_h5_item *item, int depth,
                      const char **place) {
    if (depth > DEEPEST_ITEM || !take_record(rest, &item->record, &item->bytes))
        return false;
    if (item->record.kind != TW_H5_GROUP)
        return item->record.kind != TW_H5_NAME && item->record.kind != TW_H5_END;
    for (;;) {
        tw_h5_item member = {0};
        if (!take_record(rest, &member.record, &member.name))
            return false;
        if (member.record.kind != TW_H5_NAME)
            return member.record.kind == TW_H5_END;
        if (!take_item(arena, rest, &member, depth + 1, place)) {
            *place = tw_format(arena, "/%.80s%s", member.name, *place);
            return false;
        }
        TW_PUSH(arena, item->members, member);
    }
}

bool tw_h5_parse(tw_arena *arena, tw_bytes records, tw_h5_item *root, const char **place) {
    *root = (tw_h5_item){.name = "/"};
    *place = "";
    return take_item(arena, &records, root, 0, place);
}

static tw_status explain_ending(const tw_child *child, const char *place, tw_error *err) {
    /* The root's name is written before HDF5 sees the file. */
    if (child->output.size == 0)
        return tw_fail(err, TW_SYSTEM,
                       "its decoder did not start; it needs the libraries libsz, libz and liblzf");
    if (child->signal == SIGKILL || child->signal == SIGTERM || child->signal == SIGXFSZ)
        return tw_fail(err, TW_SYSTEM, "its decoder was stopped by signal %d", child->signal);
    bool timed_out = child->signal == SIGXCPU || child->signal == SIGALRM;
    return tw_fail(err, TW_BAD_INPUT, "the file is damaged: HDF5 %s at '%s'",
                   timed_out ? "ran past its limit of time" : "crashed", *place ? place : "/");
}

tw_status tw_h5_read_file(tw_arena *arena, const char *path, tw_h5_item *root, tw_error *err) {
    tw_bytes file; /* only for the usual errors of a file that cannot be read */
    TW_TRY(tw_map_file(arena, path, &file, err));
    tw_bytes decoder = {decoder_start, (size_t)(decoder_end - decoder_start)};
    tw_child child;
    if (tw_run_child(arena, decoder, (const char *[]){"tilewright-nir", path, NULL}, &child, err))
        return tw_context(err, "%s: its decoder", path);
    const char *place = "", *name;
    tw_bytes records = child.output;
    if (!take_record(&records, &(tw_h5_record){0}, &name) ||
        !tw_h5_parse(arena, records, root, &place))
        explain_ending(&child, place, err);
    else if (tw_h5_expect_group(root, err) == TW_OK)
        return TW_OK;
    return tw_context(err, "%s", path);
}

const tw_h5_item *tw_h5_find(const tw_h5_item *group, const char *name) {
    for (int i = 0; i < group->members.count; i++)
        if (strcmp(group->members.items[i].name, name) == 0)
            return &group->members.items[i];
    return NULL;
}

static tw_status check_fault(const tw_h5_item *item, tw_error *err) {
    return item->record.kind == TW_H5_FAULT
               ? tw_fail(err, (tw_status)item->record.status, "%s", item->bytes)
               : TW_OK;
}

tw_status tw_h5_expect_group(const tw_h5_item *item, tw_error *err) {
    TW_TRY(check_fault(item, err));
    return item->record.kind == TW_H5_GROUP
               ? TW_OK
               : tw_fail(err, TW_BAD_INPUT, "there is no group '%s'", item->name);
}

tw_status tw_h5_open_group(const tw_h5_item *parent, const char *name, const tw_h5_item **group,
                           tw_error *err) {
    *group = tw_h5_find(parent, name);
    return tw_h5_expect_group(*group ? *group : &(tw_h5_item){.name = name}, err);
}

/* An empty array is of either kind. */
static tw_status expect_array(const tw_h5_item *item, const char *name, tw_h5_kind kind,
                              tw_error *err) {
    if (!item)
        return tw_fail(err, TW_BAD_INPUT, "'%s' is missing", name);
    TW_TRY(check_fault(item, err));
    if (item->record.kind == (int32_t)kind ||
        (item->record.kind == TW_H5_NUMBERS && item->record.size == 0))
        return TW_OK;
    return tw_fail(err, TW_BAD_INPUT, "'%s' must hold %s", name,
                   kind == TW_H5_NUMBERS ? "numbers" : "text");
}

tw_status tw_h5_read_numbers(tw_arena *arena, const tw_h5_item *group, const char *name,
                             tw_nir_array *array, tw_error *err) {
    const tw_h5_item *item = tw_h5_find(group, name);
    TW_TRY(expect_array(item, name, TW_H5_NUMBERS, err));
    const tw_h5_record *record = &item->record;
    int count = (int)(record->size / (int64_t)sizeof(double));
    *array = (tw_nir_array){{TW_F32, (int)record->rank, {0}},
                            count,
                            tw_clone(arena, item->bytes, count, sizeof(double))};
    memcpy(array->type.dims, record->dims, (size_t)record->rank * sizeof *record->dims);
    for (int i = 0; i < count; i++)
        if (!isfinite(array->values[i]))
            return tw_fail(err, TW_BAD_INPUT, "'%s' holds %g", name, array->values[i]);
    return TW_OK;
}

tw_status tw_h5_read_strings(tw_arena *arena, const tw_h5_item *group, const char *name,
                             tw_strings *strings, tw_error *err) {
    const tw_h5_item *item = tw_h5_find(group, name);
    *strings = (tw_strings){0};
    TW_TRY(expect_array(item, name, TW_H5_STRINGS, err));
    for (const char *at = item->bytes; at < item->bytes + item->record.size; at += strlen(at) + 1)
        TW_PUSH(arena, *strings, at);
    return TW_OK;
}
