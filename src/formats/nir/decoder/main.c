/* The decoder: writes the items of a NIR file to standard output, as records.h describes. Nothing
 * is buffered, so after a crash the last name says where it was. */
#include "formats/nir/decoder/arrays.h"
#include "formats/nir/decoder/limits.h"
#include "formats/nir/decoder/lzf_filter.h"
#include "formats/nir/graph.h"

#include <hdf5.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    tw_h5_allowance allowance;
    int nodes;
} totals;

/* A member of an open group, and what it is expected to be. */
typedef struct item {
    totals *totals;
    hid_t parent;
    const char *name;
    int nesting; /* graphs around it */
    tw_status (*write)(const struct item *it, hid_t id, tw_error *err);
    tw_arena *arena;
} item;

static void put(tw_h5_record record, const void *bytes) {
    if (fwrite(&record, sizeof record, 1, stdout) != 1 ||
        (record.size && fwrite(bytes, (size_t)record.size, 1, stdout) != 1) || fflush(stdout) != 0)
        _exit(1);
}

static void put_mark(tw_h5_kind kind) {
    put((tw_h5_record){.kind = kind}, "");
}

static void put_text(tw_h5_kind kind, tw_status status, const char *text) {
    put((tw_h5_record){kind, status, .size = (int64_t)strlen(text) + 1}, text);
}

static tw_status open_and_write(void *context, tw_error *err) {
    const item *it = context;
    H5L_info_t link;
    if (H5Lget_info(it->parent, it->name, &link, H5P_DEFAULT) >= 0 && link.type != H5L_TYPE_HARD)
        return tw_fail(err, TW_UNSUPPORTED, "'%s' is a link, which may lead to another file",
                       it->name);
    hid_t id = tw_h5_keep(it->arena, H5Oopen(it->parent, it->name, H5P_DEFAULT));
    return id < 0 ? tw_fail(err, TW_BAD_INPUT, "'%s' is damaged", it->name)
                  : it->write(it, id, err);
}

/* An item fails only before it has written any content. */
static void write_item(item it) {
    put_text(TW_H5_NAME, TW_OK, it.name);
    tw_allow_for_item(0);
    it.arena = tw_arena_create(NULL);
    tw_error err;
    tw_status status = it.arena ? tw_guard(open_and_write, &it, &err) : TW_SYSTEM;
    tw_arena_destroy(it.arena);
    if (status == TW_SYSTEM)
        status =
            tw_fail(&err, TW_UNSUPPORTED, "there is too little memory to decode '%s'", it.name);
    if (status != TW_OK)
        put_text(TW_H5_FAULT, status, err.message);
}

/* One that HDF5 fails to look up is damaged, and must not pass for absent. */
static void write_if_present(item it) {
    if (H5Lexists(it.parent, it.name, H5P_DEFAULT) != 0)
        write_item(it);
}

static tw_status write_array(const item *it, hid_t id, tw_error *err) {
    if (H5Iget_type(id) != H5I_DATASET)
        return tw_fail(err, TW_BAD_INPUT, "'%s' is not an array", it->name);
    tw_h5_record record;
    void *bytes = NULL;
    TW_TRY(
        tw_h5_decode_array(it->arena, id, it->name, &it->totals->allowance, &record, &bytes, err));
    put(record, bytes);
    return TW_OK;
}

static tw_status expect_group(const item *it, hid_t id, tw_error *err) {
    return H5Iget_type(id) == H5I_GROUP
               ? TW_OK
               : tw_fail(err, TW_BAD_INPUT, "there is no group '%s'", it->name);
}

static tw_status refuse_nodes(tw_error *err) {
    return tw_fail(err, TW_UNSUPPORTED, "a graph may have at most %d nodes", TW_NIR_MOST_NODES);
}

static tw_status write_nodes(const item *it, hid_t id, tw_error *err);

/* Any other member, such as "metadata", has no meaning and is never opened. */
static tw_status write_node(const item *it, hid_t id, tw_error *err) {
    TW_TRY(expect_group(it, id, err));
    if (it->totals->nodes++ > TW_NIR_MOST_NODES)
        return refuse_nodes(err);
    put_mark(TW_H5_GROUP);
    write_if_present((item){it->totals, id, "type", .write = write_array});
    write_if_present((item){it->totals, id, "nodes", it->nesting, .write = write_nodes});
    write_if_present((item){it->totals, id, "edges", .write = write_array});
    for (int field = 0; field < TW_NIR_FIELDS; field++)
        write_if_present((item){it->totals, id, tw_nir_field_names[field], .write = write_array});
    put_mark(TW_H5_END);
    return TW_OK;
}

typedef struct {
    char (*names)[TW_NIR_LONGEST_NAME + 1];
    int count, capacity;
} name_buffer;

static herr_t take_name(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    (void)group, (void)link;
    name_buffer *buffer = context;
    size_t length = strlen(name);
    if (length > TW_NIR_LONGEST_NAME || buffer->count == buffer->capacity)
        return -1;
    memcpy(buffer->names[buffer->count++], name, length + 1);
    return 0;
}

static tw_status write_nodes(const item *it, hid_t id, tw_error *err) {
    TW_TRY(expect_group(it, id, err));
    if (it->nesting > TW_NIR_DEEPEST_NESTING)
        return tw_fail(err, TW_UNSUPPORTED, "graphs may nest at most %d deep",
                       TW_NIR_DEEPEST_NESTING);
    H5G_info_t facts;
    if (H5Gget_info(id, &facts) < 0)
        return tw_fail(err, TW_BAD_INPUT, "a group is damaged");
    if (facts.nlinks > TW_NIR_MOST_NODES)
        return refuse_nodes(err);
    name_buffer buffer = {.capacity = (int)facts.nlinks};
    buffer.names = tw_alloc(it->arena, buffer.capacity, sizeof *buffer.names);
    if (H5Literate(id, H5_INDEX_NAME, H5_ITER_INC, NULL, take_name, &buffer) < 0)
        return tw_fail(err, TW_BAD_INPUT, "the name of a node is damaged, or has over %d bytes",
                       TW_NIR_LONGEST_NAME);
    put_mark(TW_H5_GROUP);
    for (int i = 0; i < buffer.count; i++)
        write_item((item){it->totals, id, buffer.names[i], it->nesting + 1, .write = write_node});
    put_mark(TW_H5_END);
    return TW_OK;
}

int main(int argc, char **argv) {
    struct stat facts;
    if (argc != 2)
        return 2;
    tw_limit_decoder(stat(argv[1], &facts) == 0 ? facts.st_size : 0);
    put_text(TW_H5_NAME, TW_OK, "/");
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    tw_h5_register_lzf();
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_file_locking(access, false, true);
    hid_t file = H5Fopen(argv[1], H5F_ACC_RDONLY, access);
    if (file < 0) {
        put_text(TW_H5_FAULT, TW_BAD_INPUT, "this is not an HDF5 file, or it is cut off");
    } else {
        /* Besides its edges, a node has a type and may have a word for its padding. */
        totals all = {
            .allowance = {TW_NIR_MOST_NUMBERS, 2 * (TW_NIR_MOST_EDGES + TW_NIR_MOST_NODES + 1)}};
        put_mark(TW_H5_GROUP);
        write_if_present((item){&all, file, "node", .write = write_node});
        put_mark(TW_H5_END);
    }
    _exit(0); /* HDF5's own cleanup could still trip over the damage */
}
