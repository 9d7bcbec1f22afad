/* The keys of a mesh chip, and the grid that follows from them. */
#include "chip/mesh.h"

#include "chip/family.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *const architectures[] = {"wormhole", "blackhole", NULL};
static const char *const dispatches[] = {"none", "row", "column", NULL};
static const char *const fidelities[] = {"LoFi", "HiFi2", "HiFi3", "HiFi4", NULL};

typedef struct {
    int count, items[2 * TW_MAX_BANKS];
} numbers;

/* Whole numbers and ranges such as 6-9, between spaces, commas or brackets. */
static tw_status read_numbers(const char *text, numbers *list, tw_error *err) {
    list->count = 0;
    while (*(text += strspn(text, " \t,;()[]"))) {
        char *end;
        long first = strtol(text, &end, 10), last = first;
        if (*end == '-' && isdigit((unsigned char)end[1]))
            last = strtol(end + 1, &end, 10);
        if (!isdigit((unsigned char)*text) || last < first || last >= TW_MAX_MESH_SIDE)
            return tw_fail(err, TW_BAD_INPUT,
                           "'%.20s' is not a position below %d, or a range such as 6-9", text,
                           TW_MAX_MESH_SIDE);
        if (last - first >= TW_LENGTH(list->items) - list->count)
            return tw_fail(err, TW_BAD_INPUT, "it has more than %d numbers",
                           TW_LENGTH(list->items));
        while (first <= last)
            list->items[list->count++] = (int)first++;
        text = end;
    }
    return TW_OK;
}

static tw_status read_lines(const char *text, int64_t size, uint64_t *lines, tw_error *err) {
    numbers list;
    TW_TRY(read_numbers(text, &list, err));
    *lines = 0;
    for (int i = 0; i < list.count; i++) {
        if (list.items[i] >= size)
            return tw_fail(err, TW_BAD_INPUT, "%d is outside the mesh, which has 0 to %" PRId64,
                           list.items[i], size - 1);
        *lines |= (uint64_t)1 << list.items[i];
    }
    return TW_OK;
}

/* The columns, or the rows, of a mesh. */
typedef struct {
    const char *key, *text, *harvest_key, *harvest_text;
    int64_t size;
    bool dispatches;
    int *usable, *count;
    uint64_t with_cores;
} dimension;

static tw_status find_usable(dimension *lines, const char **key, tw_error *err) {
    uint64_t harvested;
    *key = lines->harvest_key;
    TW_TRY(read_lines(lines->harvest_text, lines->size, &harvested, err));
    *key = lines->key;
    TW_TRY(read_lines(lines->text, lines->size, &lines->with_cores, err));
    *lines->count = -lines->dispatches;
    for (int i = 0, found = 0; i < lines->size; i++)
        if ((lines->with_cores & ~harvested) >> i & 1) {
            lines->usable[found++] = i;
            ++*lines->count;
        }
    if (*lines->count < 1)
        return tw_fail(err, TW_BAD_INPUT, "none is left after harvesting and dispatch");
    *key = lines->harvest_key;
    if (harvested & ~lines->with_cores)
        return tw_fail(err, TW_BAD_INPUT, "%d is not among %s",
                       __builtin_ctzll(harvested & ~lines->with_cores), lines->key);
    return TW_OK;
}

static tw_status place_banks(tw_mesh *mesh, const dimension *columns, const dimension *rows,
                             tw_error *err) {
    numbers list;
    TW_TRY(read_numbers(mesh->lists.banks, &list, err));
    if (list.count == 0 || list.count % 2)
        return tw_fail(err, TW_BAD_INPUT, "it needs an x and a y for each bank, and has %d numbers",
                       list.count);
    mesh->bank_count = 0;
    for (int i = 0; i < list.count; i += 2) {
        tw_mesh_node node = {list.items[i], list.items[i + 1]};
        bool outside = node.x >= mesh->width || node.y >= mesh->height;
        if (outside || columns->with_cores >> node.x & rows->with_cores >> node.y & 1)
            return tw_fail(err, TW_BAD_INPUT, "node (%d, %d) is %s", node.x, node.y,
                           outside ? "outside the mesh" : "a core");
        mesh->banks[mesh->bank_count++] = node;
    }
    return TW_OK;
}

static tw_status lay_out(tw_mesh *mesh, const char **key, tw_error *err) {
    dimension columns = {"mesh.columns",
                         mesh->lists.columns,
                         "mesh.harvested_columns",
                         mesh->lists.harvested_columns,
                         mesh->width,
                         mesh->dispatch == TW_DISPATCH_COLUMN,
                         mesh->columns,
                         .count = &mesh->grid_x};
    dimension rows = {"mesh.rows",
                      mesh->lists.rows,
                      "mesh.harvested_rows",
                      mesh->lists.harvested_rows,
                      mesh->height,
                      mesh->dispatch == TW_DISPATCH_ROW,
                      mesh->rows,
                      .count = &mesh->grid_y};
    TW_TRY(find_usable(&columns, key, err));
    TW_TRY(find_usable(&rows, key, err));
    *key = "dram.banks";
    return place_banks(mesh, &columns, &rows, err);
}

/* Other defaults follow the number of cores, so it is needed before `finish` reports any fault. */
static double usable_cores(const tw_chip *chip) {
    tw_mesh mesh = *tw_mesh_of(chip);
    const char *key;
    return lay_out(&mesh, &key, &(tw_error){0}) ? 1 : mesh.grid_x * mesh.grid_y;
}

static tw_status finish(tw_arena *arena, tw_chip *chip, const char **key, tw_error *err) {
    (void)arena;
    tw_mesh *mesh = chip->details;
    chip->matrix.sparsity = (tw_ratio){1, 1};
    TW_TRY(lay_out(mesh, key, err));
    *key = "mesh.rows";
    if (mesh->grid_x * mesh->grid_y > TW_MAX_MESH_CORES)
        return tw_fail(err, TW_UNSUPPORTED,
                       "the mesh has %d by %d usable cores, and at most %d are supported",
                       mesh->grid_x, mesh->grid_y, TW_MAX_MESH_CORES);
    *key = "cores";
    if (chip->cores != (int64_t)mesh->grid_x * mesh->grid_y)
        return tw_fail(err, TW_BAD_INPUT,
                       "the mesh has %d by %d usable cores; change mesh.columns or mesh.rows",
                       mesh->grid_x, mesh->grid_y);
    *key = "matrix.accumulate";
    if (chip->matrix.accumulate != TW_F32 && chip->matrix.accumulate != TW_BF16)
        return tw_fail(err, TW_BAD_INPUT, "Dst holds f32 or bf16, not %s",
                       tw_dtypes[chip->matrix.accumulate].name);
    *key = "matrix.input";
    if (chip->matrix.input != TW_BF16)
        return tw_fail(err, TW_BAD_INPUT,
                       "it is bf16 on a mesh; matrix.fidelity sets the precision");
    return TW_OK;
}

#define OWN(key, of_kind, member) TW_DETAILS_KEY(key, of_kind, tw_mesh, member)

static const tw_chip_key keys[] = {
    {TW_CHIP_KEY(cores, INTEGER), TW_WITHIN(1, TW_MAX_CORES), .follow = usable_cores},
    {OWN("architecture", CHOICE, architecture), .choices = architectures, .fallback = "wormhole"},
    {OWN("mesh.width", INTEGER, width), TW_WITHIN(1, TW_MAX_MESH_SIDE)},
    {OWN("mesh.height", INTEGER, height), TW_WITHIN(1, TW_MAX_MESH_SIDE)},
    {OWN("mesh.columns", TEXT, lists.columns), .is_list = true},
    {OWN("mesh.rows", TEXT, lists.rows), .is_list = true},
    {OWN("mesh.harvested_columns", TEXT, lists.harvested_columns), .is_list = true, .fallback = ""},
    {OWN("mesh.harvested_rows", TEXT, lists.harvested_rows), .is_list = true, .fallback = ""},
    {OWN("mesh.dispatch", CHOICE, dispatch), .choices = dispatches, .fallback = "none"},
    {OWN("dram.banks", TEXT, lists.banks), .is_list = true},
    {OWN("dram.mixed_write_efficiency", NUMBER, mixed_write_efficiency), TW_WITHIN(0.01, 1),
     .fallback = "0.33"},
    {OWN("dram.page_cycles", DELAY, page_cycles), TW_ANY_DELAY, .fallback = "0"},

    {TW_CHIP_KEY(noc.bandwidth, BANDWIDTH), TW_ANY_RATE, .fallback = "30 B/cycle"},
    {TW_CHIP_KEY(noc.latency, DELAY), TW_ANY_DELAY, .fallback = "70"},
    {OWN("noc.hop_cycles", DELAY, hop_cycles), TW_ANY_DELAY, .fallback = "9"},
    {OWN("noc.multicast_cycles", DELAY, multicast_cycles), TW_ANY_DELAY, .fallback = "0"},
    {OWN("noc.dynamic_channels", FLAG, dynamic_channels), .fallback = "false"},
    {TW_CHIP_KEY(dma.issue_cycles, DELAY), TW_ANY_DELAY, .fallback = "25"},

    {TW_CHIP_KEY(matrix.count, INTEGER), TW_WITHIN(1, 1024), .fallback = "8"},
    {TW_CHIP_KEY(matrix.rows, INTEGER), TW_WITHIN(1, 32), .fallback = "16"},
    {TW_CHIP_KEY(matrix.cols, INTEGER), TW_WITHIN(1, 32), .fallback = "16"},
    {OWN("matrix.fidelity", CHOICE, fidelity), .choices = fidelities, .fallback = "HiFi4"},
    {OWN("matrix.dst_size", SIZE, dst_bytes), TW_WITHIN(4096, 1 << 20), .fallback = "16 KiB"},
    {OWN("matrix.unpack_bandwidth", BANDWIDTH, unpack_bandwidth), TW_ANY_RATE,
     .fallback = "80 B/cycle"},
    {OWN("matrix.pack_bandwidth", BANDWIDTH, pack_bandwidth), TW_ANY_RATE,
     .fallback = "32 B/cycle"},
    {OWN("matrix.product_overhead", NUMBER, product_overhead), TW_WITHIN(0, 1e4), .fallback = "0"},
    {OWN("matrix.block_cycles", DELAY, block_cycles), TW_ANY_DELAY, .fallback = "0"},
    {TW_CHIP_KEY(vector.lanes, INTEGER), TW_WITHIN(1, 1 << 20), .fallback = "32"},
    {TW_CHIP_KEY(vector.registers, INTEGER), TW_WITHIN(1, 4096), .fallback = "8"},
    {TW_CHIP_KEY(scratchpad.bandwidth, BANDWIDTH), TW_ANY_RATE, .fallback = "256 B/cycle"},
    {OWN("scratchpad.reserved", SIZE, reserved), TW_WITHIN(0, 1 << 30), .fallback = "0"},

    {OWN("vendor.halos", FLAG, vendor.halos), .fallback = "false"},
    {OWN("vendor.dense_groups", FLAG, vendor.dense_groups), .fallback = "false"},
    {OWN("vendor.formula_gap", DELAY, vendor.formula_gap), TW_ANY_DELAY, .fallback = "0"},
    {OWN("vendor.reduction_gap", DELAY, vendor.reduction_gap), TW_ANY_DELAY, .fallback = "0"},
    {OWN("vendor.pass_gap", DELAY, vendor.pass_gap), TW_ANY_DELAY, .fallback = "0"},
};

static const char *const lacks[] = {"matrix.dataflow",
                                    "matrix.load_rate",
                                    "matrix.efficiency",
                                    "matrix.double_buffered",
                                    "matrix.packing",
                                    "matrix.sparsity",
                                    "shared",
                                    "dram.channels",
                                    "dram.partitions",
                                    "dram.placement",
                                    "dram.remote_bandwidth",
                                    "dram.remote_latency",
                                    "dma.bandwidth",
                                    "energy.shared_byte",
                                    NULL};

const tw_chip_family tw_family_mesh = {"mesh", sizeof(tw_mesh),       keys, TW_LENGTH(keys), lacks,
                                       finish, .has_fixed_core = true};

const tw_mesh *tw_mesh_of(const tw_chip *chip) {
    return chip->family == &tw_family_mesh ? chip->details : NULL;
}
