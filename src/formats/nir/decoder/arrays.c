#include "formats/nir/decoder/arrays.h"

#include "base/integer.h"
#include "formats/nir/decoder/limits.h"
#include "formats/nir/decoder/lzf_filter.h"

#include <hdf5.h>
#include <string.h>

enum { CONVERSION_BYTES = 1 << 14 };

static void release(void *id) {
    H5Idec_ref(*(hid_t *)id);
}

int64_t tw_h5_keep(tw_arena *arena, int64_t id) {
    if (id >= 0)
        tw_arena_defer(arena, release, TW_CLONE(arena, &id, 1));
    return id;
}

typedef struct {
    tw_arena *arena;
    const char *name;
    hid_t id, type, space;
    int64_t count;
} array;

/* HDF5 would follow a dataset into other files, and search for a plug-in to expand it. */
static tw_status check_storage(hid_t storage, const char *name, tw_error *err) {
    if (H5Pget_external_count(storage) > 0 || H5Pget_layout(storage) == H5D_VIRTUAL)
        return tw_fail(err, TW_UNSUPPORTED, "'%s' is kept in another file", name);
    for (int i = 0; i < H5Pget_nfilters(storage); i++) {
        H5Z_filter_t filter = H5Pget_filter2(storage, (unsigned)i, NULL, NULL, NULL, 0, NULL, NULL);
        if (filter > H5Z_FILTER_SCALEOFFSET && filter != TW_H5_LZF)
            return tw_fail(err, TW_UNSUPPORTED,
                           "'%s' is compressed with HDF5's filter %d; save it with gzip, lzf, szip "
                           "or no compression",
                           name, filter);
    }
    return TW_OK;
}

static tw_status read_values(const array *a, hid_t type, void *values, tw_error *err) {
    if (a->count == 0)
        return TW_OK;
    /* By default HDF5 clears a buffer of 1 MiB for each array, however small. */
    hid_t transfer = tw_h5_keep(a->arena, H5Pcreate(H5P_DATASET_XFER));
    H5Pset_buffer(transfer, CONVERSION_BYTES, NULL, NULL);
    return H5Dread(a->id, type, H5S_ALL, H5S_ALL, transfer, values) >= 0
               ? TW_OK
               : tw_fail(err, TW_BAD_INPUT, "'%s' is damaged", a->name);
}

static tw_status decode_numbers(const array *a, int64_t *allowance, tw_h5_record *record,
                                void **bytes, tw_error *err) {
    H5T_class_t class = H5Tget_class(a->type);
    /* h5py stores booleans as an enumeration of 0 and 1. */
    if (class != H5T_INTEGER && class != H5T_FLOAT && class != H5T_ENUM && a->count > 0)
        return tw_fail(err, TW_BAD_INPUT, "'%s' holds neither real numbers nor text", a->name);
    if (a->count > *allowance)
        return tw_fail(err, TW_UNSUPPORTED, "'%s' takes the file past the limit of %d numbers",
                       a->name, TW_NIR_MOST_NUMBERS);
    *allowance -= a->count;
    record->kind = TW_H5_NUMBERS;
    record->size = a->count * (int64_t)sizeof(double);
    tw_allow_for_item(record->size);
    *bytes = TW_NEW(a->arena, double, a->count);
    return read_values(a, H5T_NATIVE_DOUBLE, *bytes, err);
}

static tw_status decode_strings(const array *a, int64_t *allowance, tw_h5_record *record,
                                void **bytes, tw_error *err) {
    bool varies = H5Tis_variable_str(a->type) > 0;
    size_t size = varies ? sizeof(char *) : H5Tget_size(a->type);
    if (a->count > *allowance)
        return tw_fail(err, TW_UNSUPPORTED, "'%s' is too long: a graph may have at most %d edges",
                       a->name, TW_NIR_MOST_EDGES);
    if (size > TW_NIR_LONGEST_NAME)
        return tw_fail(err, TW_UNSUPPORTED, "a text in '%s' has over %d bytes", a->name,
                       TW_NIR_LONGEST_NAME);
    *allowance -= a->count;
    /* One byte too many is kept of a long name, so that it matches no node's. */
    size_t longest = varies ? TW_NIR_LONGEST_NAME + 1 : size;
    tw_allow_for_item(a->count * (int64_t)(longest + 1));
    char *stored = tw_alloc(a->arena, a->count, size);
    char *joined = *bytes = tw_alloc(a->arena, a->count, longest + 1);
    TW_TRY(read_values(a, a->type, stored, err));
    record->kind = TW_H5_STRINGS;
    for (int64_t i = 0; i < a->count; i++) {
        const char *text = varies ? ((char **)stored)[i] : stored + (size_t)i * size;
        size_t length = text ? strnlen(text, longest) : 0;
        memcpy(joined + record->size, text ? text : "", length);
        record->size += (int64_t)length + 1;
    }
    if (varies && a->count > 0)
        H5Dvlen_reclaim(a->type, a->space, H5P_DEFAULT, stored);
    return TW_OK;
}

tw_status tw_h5_decode_array(tw_arena *arena, int64_t dataset, const char *name,
                             tw_h5_allowance *allowance, tw_h5_record *record, void **bytes,
                             tw_error *err) {
    TW_TRY(check_storage(tw_h5_keep(arena, H5Dget_create_plist(dataset)), name, err));
    array a = {arena,
               name,
               dataset,
               tw_h5_keep(arena, H5Dget_type(dataset)),
               tw_h5_keep(arena, H5Dget_space(dataset)),
               1};
    hsize_t dims[H5S_MAX_RANK] = {0};
    bool is_null = H5Sget_simple_extent_type(a.space) == H5S_NULL;
    *record = (tw_h5_record){.rank = is_null ? 1 : H5Sget_simple_extent_dims(a.space, dims, NULL)};
    if (record->rank < 0 || record->rank > TW_MAX_RANK)
        return tw_fail(err, TW_BAD_INPUT, "'%s' is damaged, or has over %d axes", name,
                       TW_MAX_RANK);
    for (int i = 0; i < record->rank; i++) {
        record->dims[i] = dims[i] > INT32_MAX ? INT32_MAX : (int64_t)dims[i];
        a.count = tw_mul_sat(a.count, record->dims[i]);
    }
    return H5Tget_class(a.type) == H5T_STRING
               ? decode_strings(&a, &allowance->strings, record, bytes, err)
               : decode_numbers(&a, &allowance->numbers, record, bytes, err);
}
