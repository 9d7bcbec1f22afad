/* The routes of a mesh. */
#include "chip/mesh.h"

enum { TILE_ELEMENTS = 32 * 32 };

int64_t tw_dst_tiles(const tw_chip *chip) {
    return tw_mesh_of(chip)->dst_bytes / tw_dtype_bytes(chip->matrix.accumulate, TILE_ELEMENTS);
}

int tw_link_count(const tw_mesh *mesh) {
    return (int)(mesh->width * mesh->height) * TW_NOCS * TW_LINK_KINDS;
}

int tw_link_number(const tw_mesh *mesh, tw_mesh_link link) {
    int node = (link.noc * (int)mesh->height + link.node.y) * (int)mesh->width + link.node.x;
    return node * TW_LINK_KINDS + (int)link.kind;
}

tw_mesh_link tw_numbered_link(const tw_mesh *mesh, int number) {
    int node = number / TW_LINK_KINDS, width = (int)mesh->width, height = (int)mesh->height;
    return (tw_mesh_link){
        node / width / height, {node % width, node / width % height}, number % TW_LINK_KINDS};
}

static int wrapped(int position, int64_t size) {
    return position < 0 ? position + (int)size : position >= size ? position - (int)size : position;
}

tw_mesh_node tw_link_end(const tw_mesh *mesh, tw_mesh_link link) {
    int step = link.noc ? -1 : 1;
    if (link.kind == TW_LINK_X)
        return (tw_mesh_node){wrapped(link.node.x + step, mesh->width), link.node.y};
    return (tw_mesh_node){link.node.x, wrapped(link.node.y + step, mesh->height)};
}

int tw_hops(const tw_mesh *mesh, int noc, tw_mesh_node from, tw_mesh_node to) {
    int sign = noc ? -1 : 1;
    return wrapped(sign * (to.x - from.x), mesh->width) +
           wrapped(sign * (to.y - from.y), mesh->height);
}

typedef struct {
    const tw_mesh *mesh;
    int noc;
    tw_link_visitor *visit;
    void *context;
} traversal;

static void use(const traversal *way, tw_mesh_node node, tw_link_kind kind) {
    way->visit(way->context, tw_link_number(way->mesh, (tw_mesh_link){way->noc, node, kind}));
}

static tw_mesh_node hop(const traversal *way, tw_mesh_node at, tw_link_kind kind) {
    use(way, at, kind);
    return tw_link_end(way->mesh, (tw_mesh_link){way->noc, at, kind});
}

static bool is_level(tw_mesh_node a, tw_mesh_node b, tw_link_kind kind) {
    return kind == TW_LINK_X ? a.x == b.x : a.y == b.y;
}

static tw_link_kind first_direction(int noc) {
    return noc ? TW_LINK_Y : TW_LINK_X;
}

static tw_link_kind second_direction(int noc) {
    return noc ? TW_LINK_X : TW_LINK_Y;
}

static tw_mesh_node travel(const traversal *way, tw_mesh_node at, tw_mesh_node to,
                           tw_link_kind kind) {
    while (!is_level(at, to, kind))
        at = hop(way, at, kind);
    return at;
}

void tw_visit_route(const tw_mesh *mesh, int noc, tw_mesh_node from, tw_mesh_node to,
                    tw_link_visitor *visit, void *context) {
    traversal way = {mesh, noc, visit, context};
    use(&way, from, TW_LINK_ENTRY);
    travel(&way, travel(&way, from, to, first_direction(noc)), to, second_direction(noc));
    use(&way, to, TW_LINK_EXIT);
}

static bool is_among(int position, const int *positions, int count) {
    for (int i = 0; i < count; i++)
        if (positions[i] == position)
            return true;
    return false;
}

bool tw_has_core(const tw_mesh *mesh, tw_mesh_node node) {
    return is_among(node.x, mesh->columns, mesh->grid_x) &&
           is_among(node.y, mesh->rows, mesh->grid_y);
}

static void branch(const traversal *way, tw_mesh_node sender, tw_mesh_node at, tw_mesh_node last) {
    const tw_mesh *mesh = way->mesh;
    for (tw_link_kind kind = second_direction(way->noc);; at = hop(way, at, kind)) {
        if (!tw_same_node(at, sender) && tw_has_core(mesh, at))
            use(way, at, TW_LINK_EXIT);
        if (is_level(at, last, kind))
            return;
    }
}

void tw_visit_multicast(const tw_mesh *mesh, int noc, tw_mesh_node from, tw_mesh_node low,
                        tw_mesh_node high, tw_link_visitor *visit, void *context) {
    traversal way = {mesh, noc, visit, context};
    tw_mesh_node first = noc ? high : low, last = noc ? low : high;
    tw_link_kind trunk = first_direction(noc);
    use(&way, from, TW_LINK_ENTRY);
    tw_mesh_node at = travel(&way, travel(&way, from, first, trunk), first, second_direction(noc));
    for (;; at = hop(&way, at, trunk)) {
        branch(&way, from, at, last);
        if (is_level(at, last, trunk))
            return;
    }
}
