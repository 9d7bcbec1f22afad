/* A chip whose cores and DRAM banks are nodes of two one-way tori, as Tenstorrent's are.
 * docs/tensix.md explains each key. */
#ifndef TW_CHIP_MESH_H
#define TW_CHIP_MESH_H

#include "chip/chip.h"

#define TW_MAX_MESH_SIDE 64
#define TW_MAX_MESH_CORES 1024 /* verifying a multicast takes memory for each pair of them */
#define TW_MAX_BANKS 64
#define TW_NOCS 2

/* Each adds a phase to the one before. */
typedef enum { TW_LOFI, TW_HIFI2, TW_HIFI3, TW_HIFI4 } tw_fidelity;
typedef enum { TW_DISPATCH_NONE, TW_DISPATCH_ROW, TW_DISPATCH_COLUMN } tw_dispatch;
/* Whose instructions the cores run, and so whether multicasts may cross. */
typedef enum { TW_WORMHOLE, TW_BLACKHOLE } tw_architecture;

/* Physical coordinates, as NoC 0 has them. */
typedef struct {
    int x, y;
} tw_mesh_node;

typedef struct {
    tw_architecture architecture;
    int64_t width, height; /* in nodes of all kinds */
    struct {
        const char *columns, *rows, *harvested_columns, *harvested_rows, *banks;
    } lists; /* as they were written */
    tw_dispatch dispatch;
    int64_t hop_cycles, multicast_cycles;
    int64_t page_cycles; /* to find a page of an interleaved buffer, beyond dma.issue_cycles */
    /* Packets on dynamic virtual channels interleave, and a bank that several cores write to then
     * sustains only this share of its peak. */
    bool dynamic_channels;
    double mixed_write_efficiency;
    int64_t reserved; /* the L1 address of the scratchpad's byte 0 */
    tw_fidelity fidelity;
    int64_t dst_bytes; /* that one sub-block may fill */
    double unpack_bandwidth, pack_bandwidth;
    double product_overhead; /* cycles for each product of two tiles */
    int64_t block_cycles;    /* to start a matmul operation */
    /* The rules of its maker's library that only a mesh has, beside the chip's `vendor`. */
    struct {
        bool halos, dense_groups;
        int64_t formula_gap, reduction_gap, pass_gap; /* cycles */
    } vendor;

    /* These follow from the above. */
    int grid_x, grid_y; /* the cores that a program may use */
    int columns[TW_MAX_MESH_SIDE], rows[TW_MAX_MESH_SIDE];
    int bank_count;
    tw_mesh_node banks[TW_MAX_BANKS];
} tw_mesh;

/* In bytes, from TT-Metalium 0.59: of any address that a network reads or writes, and of both ends
 * of a read from DRAM. */
#define TW_NOC_ALIGNMENT 16
static inline int64_t tw_dram_read_alignment(const tw_mesh *mesh) {
    return mesh->architecture == TW_BLACKHOLE ? 64 : 32;
}

/* NULL for a chip of another family. */
const tw_mesh *tw_mesh_of(const tw_chip *chip);

/* The node of a core, from its logical coordinates. */
static inline tw_mesh_node tw_core_node(const tw_mesh *mesh, int64_t x, int64_t y) {
    return (tw_mesh_node){mesh->columns[x], mesh->rows[y]};
}

static inline bool tw_same_node(tw_mesh_node a, tw_mesh_node b) {
    return a.x == b.x && a.y == b.y;
}

/* One that a program may use. */
bool tw_has_core(const tw_mesh *mesh, tw_mesh_node node);

/* The tiles of sums that one sub-block may have. */
int64_t tw_dst_tiles(const tw_chip *chip);

/* Each node of each network has a link along x and one along y, a way in and a way out. */
typedef enum { TW_LINK_X, TW_LINK_Y, TW_LINK_ENTRY, TW_LINK_EXIT, TW_LINK_KINDS } tw_link_kind;

typedef struct {
    int noc;
    tw_mesh_node node;
    tw_link_kind kind;
} tw_mesh_link;

/* Links are numbered from 0. */
int tw_link_count(const tw_mesh *mesh);
int tw_link_number(const tw_mesh *mesh, tw_mesh_link link);
tw_mesh_link tw_numbered_link(const tw_mesh *mesh, int number);
/* Where a link along x or y leads. */
tw_mesh_node tw_link_end(const tw_mesh *mesh, tw_mesh_link link);

/* NoC 0 goes along +x and then +y; NoC 1 along -y and then -x. Both wrap round. */
int tw_hops(const tw_mesh *mesh, int noc, tw_mesh_node from, tw_mesh_node to);

typedef void tw_link_visitor(void *context, int link);

/* Visits the links of a packet in order, from its way in to its way out. */
void tw_visit_route(const tw_mesh *mesh, int noc, tw_mesh_node from, tw_mesh_node to,
                    tw_link_visitor *visit, void *context);

/* The same for a multicast to the cores in a rectangle of nodes, other than the sender. It travels
 * to the corner that comes first on its network, and spreads from there. */
void tw_visit_multicast(const tw_mesh *mesh, int noc, tw_mesh_node from, tw_mesh_node low,
                        tw_mesh_node high, tw_link_visitor *visit, void *context);

#endif
