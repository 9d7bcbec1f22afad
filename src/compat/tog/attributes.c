#include "compat/tog/attributes.h"

#include "base/integer.h"
#include "base/number.h"
#include "base/table.h"
#include "base/yaml.h"
#include "chip/chip.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    tw_arena *arena;
    tw_tog_graph *graph;
    tw_tog_attributes *attributes;
    tw_table tensors, symbols;
    tw_tog_tensor unused; /* receives what the file says of tensors that the graph lacks */
} reader;

static tw_tog_tensor *tensor_called(reader *r, const char *name) {
    int64_t tensor = tw_table_get_name(&r->tensors, name);
    return tensor < 0 ? &r->unused : &r->attributes->tensors[tensor];
}

/* An unsigned 64-bit address is well formed; it is the node that uses it that overflows. */
static tw_status read_byte_address(const tw_yaml *entry, int64_t *address, tw_error *err) {
    bool is_hex = strncasecmp(entry->text, "0x", 2) == 0;
    const char *digits = is_hex ? entry->text + 2 : entry->text;
    if (!*digits || digits[strspn(digits, is_hex ? "0123456789abcdefABCDEF" : "0123456789")])
        return tw_yaml_integer(entry, 0, INT64_MAX, address, err);
    *address = strtoll(digits, NULL, is_hex ? 16 : 10);
    return TW_OK;
}

static tw_status read_address(reader *r, const tw_yaml *entry, tw_error *err) {
    return read_byte_address(entry, &tensor_called(r, entry->key)->address, err);
}

static tw_status read_numa_strides(reader *r, const tw_yaml *entry, tw_error *err) {
    TW_TRY(tw_yaml_expect(entry, TW_YAML_LIST, err));
    tw_int64s *strides = &tensor_called(r, entry->key)->numa_strides;
    for (int i = 0; i < entry->children.count; i++) {
        int64_t stride;
        TW_TRY(tw_yaml_integer(&entry->children.items[i], 0, TW_TOG_LARGEST, &stride, err));
        TW_PUSH(r->arena, *strides, stride);
    }
    return TW_OK;
}

static tw_status read_pin(reader *r, const tw_yaml *entry, tw_error *err) {
    int64_t subgraph, core;
    if (!tw_parse_whole(entry->key, &subgraph) || subgraph < 0)
        return tw_yaml_fail(entry, err, "'%s' is not the number of a subgraph", entry->key);
    TW_TRY(tw_yaml_integer(entry, -1, TW_MAX_CORES - 1, &core, err));
    subgraph -= r->attributes->first_subgraph;
    if (subgraph < 0)
        return tw_yaml_fail(entry, err, "subgraph %s is below first_subgraph", entry->key);
    if (core >= 0)
        TW_PUSH(r->arena, r->attributes->pins, (tw_tog_pin){subgraph, (int)core});
    return TW_OK;
}

static tw_status read_cached_range(reader *r, const tw_yaml *entry, tw_error *err) {
    if (entry->kind != TW_YAML_LIST || entry->children.count != 2)
        return tw_yaml_fail(entry, err, "'%s' must be [first byte, last byte]", entry->key);
    tw_tog_range range;
    TW_TRY(read_byte_address(&entry->children.items[0], &range.first, err));
    TW_TRY(read_byte_address(&entry->children.items[1], &range.last, err));
    if (range.last < range.first)
        return tw_yaml_fail(entry, err,
                            "'%s' ends before it starts; it must be [first byte, last byte]",
                            entry->key);
    TW_PUSH(r->arena, r->attributes->cache_plan, range);
    return TW_OK;
}

static tw_status read_symbol(reader *r, const tw_yaml *entry, tw_error *err) {
    int64_t symbol, end;
    if (!tw_parse_whole(entry->key, &symbol) || symbol >= 0)
        return tw_yaml_fail(entry, err, "a symbol is a negative number, not '%s'", entry->key);
    TW_TRY(tw_yaml_integer(entry, 0, TW_TOG_LARGEST, &end, err));
    tw_table_put(r->arena, &r->symbols, &symbol, sizeof symbol, end);
    return TW_OK;
}

static void bind_symbols(const reader *r) {
    for (int i = 0; i < r->graph->nodes.count; i++) {
        tw_tog_loop *loop = &r->graph->nodes.items[i].loop;
        if (r->graph->nodes.items[i].kind != TW_TOG_LOOP)
            continue;
        int64_t end = tw_table_get(&r->symbols, &loop->end, sizeof loop->end);
        loop->end = end < 0 ? loop->end : end;
    }
}

static const char *const sections[] = {"address_info",  "address_numa_stride", "subgraph_map",
                                       "sram_alloc",    "symbol_info",         "zero_skip",
                                       "first_subgraph"};
/* zero_skip has no effect. */
static tw_status (*const entry_readers[])(reader *, const tw_yaml *, tw_error *) = {
    read_address, read_numa_strides, read_pin, read_cached_range, read_symbol};

static int by_subgraph(const void *left, const void *right) {
    const tw_tog_pin *a = left, *b = right;
    return (a->subgraph > b->subgraph) - (a->subgraph < b->subgraph);
}

static tw_status order_pins(tw_tog_attributes *attributes, tw_error *err) {
    tw_tog_pin *pins = attributes->pins.items;
    if (!pins)
        return TW_OK;
    qsort(pins, (size_t)attributes->pins.count, sizeof *pins, by_subgraph);
    for (int i = 1; i < attributes->pins.count; i++)
        if (pins[i].subgraph == pins[i - 1].subgraph)
            return tw_fail(err, TW_BAD_INPUT, "%s: subgraph_map pins subgraph %" PRId64 " twice",
                           attributes->path, pins[i].subgraph);
    return TW_OK;
}

static tw_status read_file(reader *r, const char *path, tw_error *err) {
    const tw_yaml *root;
    TW_TRY(tw_yaml_read(r->arena, path, &root, err));
    TW_TRY(tw_yaml_expect_keys(root, sections, TW_LENGTH(sections), err));
    const tw_yaml *first = tw_yaml_get(root, "first_subgraph");
    if (first)
        TW_TRY(tw_yaml_integer(first, 0, TW_TOG_LARGEST, &r->attributes->first_subgraph, err));
    for (int s = 0; s < TW_LENGTH(entry_readers); s++) {
        const tw_yaml *section = tw_yaml_get(root, sections[s]);
        if (section)
            TW_TRY(tw_yaml_expect(section, TW_YAML_MAP, err));
        for (int i = 0; section && i < section->children.count; i++)
            TW_TRY(entry_readers[s](r, &section->children.items[i], err));
    }
    bind_symbols(r);
    return order_pins(r->attributes, err);
}

tw_status tw_tog_read_attributes(tw_arena *arena, const char *path, tw_tog_graph *graph,
                                 tw_tog_attributes *attributes, tw_error *err) {
    *attributes = (tw_tog_attributes){
        .path = path, .tensors = TW_NEW(arena, tw_tog_tensor, graph->tensors.count)};
    reader r = {.arena = arena, .graph = graph, .attributes = attributes};
    for (int i = 0; i < graph->tensors.count; i++) {
        attributes->tensors[i].address = TW_TOG_NO_ADDRESS;
        tw_table_put_name(arena, &r.tensors, graph->tensors.items[i], i);
    }
    return path ? read_file(&r, path, err) : TW_OK;
}

void tw_tog_print_attributes(tw_text *text, const tw_tog_graph *graph,
                             const tw_tog_attributes *attributes) {
    tw_print(text, "{\n  \"address_info\": {");
    for (int i = 0; i < graph->tensors.count; i++) {
        tw_print(text, "%s", i ? ", " : "");
        tw_yaml_quote(text, graph->tensors.items[i]);
        tw_print(text, ": %" PRId64, attributes->tensors[i].address);
    }
    tw_print(text, "},\n  \"first_subgraph\": %" PRId64 ",\n  \"subgraph_map\": {",
             attributes->first_subgraph);
    for (int i = 0; i < attributes->pins.count; i++)
        tw_print(text, "%s\"%" PRId64 "\": %d", i ? ", " : "",
                 attributes->first_subgraph + attributes->pins.items[i].subgraph,
                 attributes->pins.items[i].core);
    tw_print(text, "},\n  \"sram_alloc\": {");
    for (int i = 0; i < attributes->cache_plan.count; i++)
        tw_print(text, "%s\"buffer%d\": [%" PRId64 ", %" PRId64 "]", i ? ", " : "", i,
                 attributes->cache_plan.items[i].first, attributes->cache_plan.items[i].last);
    tw_print(text, "}\n}\n");
}
