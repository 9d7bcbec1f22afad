#include "host/nest_access.h"

#include "base/integer.h"
#include "kernels/copy.h"

#include <stdlib.h>

/* Along each axis, the node's elements land from `first` on. */
struct tw_padded_copy {
    tw_box whole, inside;
    int64_t first[TW_MAX_AXES];
    tw_operand from, to;
    tw_scalar padding;
};

static bool is_window(const tw_access *access, int axis) {
    return access->windows >> axis & 1;
}

/* How many positions, padding included, the windows of an axis cover. */
static int64_t reach(const tw_nest *nest, const tw_axis *axis) {
    int64_t taps = axis->tap < 0 ? 1 : nest->axes[axis->tap].extent;
    return (nest->axes[axis->position].extent - 1) * axis->window.stride +
           tw_max(taps - 1, 0) * axis->window.dilation + 1;
}

static bool needs_padding(const tw_nest *nest, const tw_access *access) {
    for (int i = 0; i < nest->rank; i++)
        if (is_window(access, i) && tw_window_pads(nest->axes, i))
            return true;
    return false;
}

/* The axes that the access moves along, in the order of its memory. */
static int stored_axes(const tw_nest *nest, const tw_access *access, int *order) {
    int count = 0;
    for (int i = 0; i < nest->rank; i++) {
        if (!access->strides[i] && !is_window(access, i))
            continue;
        int at = count++;
        for (; at > 0 && llabs(access->strides[order[at - 1]]) < llabs(access->strides[i]); at--)
            order[at] = order[at - 1];
        order[at] = i;
    }
    return count;
}

static void plan_padded_copy(tw_arena *arena, const tw_nest *nest, const tw_access *access,
                             tw_host_access *host) {
    struct tw_padded_copy *copy = host->padded = TW_NEW(arena, struct tw_padded_copy, 1);
    int order[TW_MAX_AXES];
    copy->whole.rank = copy->inside.rank = stored_axes(nest, access, order);
    copy->from.dtype = copy->to.dtype = host->operand.dtype;
    copy->padding = nest->padding;
    int64_t elements = 1;
    for (int i = copy->whole.rank - 1; i >= 0; i--) {
        const tw_axis *axis = &nest->axes[order[i]];
        bool windowed = is_window(access, order[i]);
        int64_t before = windowed ? axis->window.before : 0;
        int64_t whole = windowed ? reach(nest, axis) : axis->extent;
        int64_t cropped = tw_max(0, -before);
        int64_t end = tw_min(axis->extent, whole - before);
        copy->whole.extents[i] = whole;
        copy->inside.extents[i] = tw_max(0, end - cropped);
        copy->first[i] = tw_min(whole, before + cropped);
        copy->from.strides[i] = access->strides[order[i]];
        copy->to.strides[i] = host->operand.strides[order[i]] = elements;
        host->offset += end > cropped ? cropped * copy->from.strides[i] : 0;
        elements = tw_mul_sat(elements, whole);
    }
    host->workspace =
        tw_round_up(tw_dtype_bytes(copy->to.dtype, tw_min(elements, TW_MAX_ELEMENTS)), 64);
}

tw_host_access tw_host_access_of(tw_arena *arena, const tw_graph *graph, const tw_nest *nest,
                                 const tw_access *access) {
    tw_host_access host = {.node = access->node, .offset = access->offset};
    host.operand.dtype = tw_node_at(graph, access->node)->type.dtype;
    int64_t *strides = host.operand.strides;
    for (int i = 0; i < nest->rank; i++)
        strides[i] = access->strides[i];
    if (needs_padding(nest, access))
        plan_padded_copy(arena, nest, access, &host);
    for (int i = 0; i < nest->rank; i++) {
        const tw_axis *axis = &nest->axes[i];
        if (!is_window(access, i))
            continue;
        strides[axis->position] += axis->window.stride * strides[i];
        if (axis->tap >= 0)
            strides[axis->tap] += axis->window.dilation * strides[i];
        if (!host.padded)
            host.offset -= axis->window.before * strides[i];
    }
    return host;
}

static void fill_around(tw_cpu *cpu, const struct tw_padded_copy *copy, const tw_operand *to) {
    for (int i = 0; i < copy->whole.rank; i++) {
        int64_t end = copy->first[i] + copy->inside.extents[i];
        tw_box slab = copy->whole;
        slab.extents[i] = copy->first[i];
        tw_fill(cpu, &slab, to, copy->padding);
        slab.extents[i] = copy->whole.extents[i] - end;
        tw_operand after = tw_operand_at(to, end * to->strides[i]);
        tw_fill(cpu, &slab, &after, copy->padding);
    }
}

static void make_padded_copy(tw_cpu *cpu, const struct tw_padded_copy *copy, void *source,
                             void *workspace) {
    tw_operand from = copy->from, to = copy->to;
    from.data = source;
    to.data = workspace;
    fill_around(cpu, copy, &to);
    for (int i = 0; i < copy->whole.rank; i++)
        to.data = tw_element_at(to.data, to.dtype, copy->first[i] * to.strides[i]);
    tw_copy(cpu, &copy->inside, &to, &from);
}

tw_operand tw_host_operand(tw_cpu *cpu, const tw_host_access *access, void *const *addresses,
                           void *workspace) {
    tw_operand operand = access->operand;
    void *start = access->constant ? access->constant : addresses[access->node];
    operand.data = start ? tw_element_at(start, operand.dtype, access->offset) : NULL;
    if (access->padded) {
        make_padded_copy(cpu, access->padded, operand.data, workspace);
        operand.data = workspace;
    }
    return operand;
}
