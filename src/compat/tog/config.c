#include "compat/tog/config.h"

#include "base/csv.h"
#include "base/file.h"
#include "base/integer.h"
#include "base/yaml.h"
#include "compat/tog/graph.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The file's values, under its own keys. */
typedef struct {
    int64_t num_cores, core_freq_mhz, num_systolic_array_per_core;
    int64_t num_stonne_per_core, num_stonne_port, num_partition;
    int64_t dram_freq_mhz, dram_channels, dram_req_size_byte, dram_num_partitions, dram_latency;
    int64_t dram_num_burst_length;
    int64_t icnt_freq_mhz, icnt_injection_ports_per_core, icnt_latency_cycles;
    int64_t l2d_hit_latency, vpu_num_lanes, vpu_spad_size_kb_per_lane, vpu_vector_length_bits;
    int uses_ramulator, uses_booksim, has_cache;
    int64_t slice_bytes, slice_port_bytes;
    tw_tog_cache_policy cache;
    const tw_yaml *root;
} file;

enum { REQUIRED = -1, MOST = 1 << 20 };

#define NUMBER(key) #key, offsetof(file, key)
static const struct {
    const char *key;
    size_t offset;
    int64_t least, most, fallback;
} numbers[] = {{NUMBER(num_cores), 1, TW_MAX_CORES, REQUIRED},
               {NUMBER(core_freq_mhz), 1, MOST, REQUIRED},
               {NUMBER(num_systolic_array_per_core), 1, 1024, 1},
               {NUMBER(num_stonne_per_core), 1, 1024, 1},
               {NUMBER(num_stonne_port), 1, MOST, 1},
               {NUMBER(num_partition), 1, TW_MAX_CORES, 1},
               {NUMBER(dram_freq_mhz), 1, MOST, REQUIRED},
               {NUMBER(dram_channels), 1, MOST, REQUIRED},
               {NUMBER(dram_req_size_byte), 1, 65536, REQUIRED},
               {NUMBER(dram_num_partitions), 1, TW_MAX_PARTITIONS, 1},
               {NUMBER(dram_latency), 0, MOST, 0},
               {NUMBER(dram_num_burst_length), 1, 1024, 1},
               {NUMBER(icnt_freq_mhz), 1, MOST, REQUIRED},
               {NUMBER(icnt_injection_ports_per_core), 1, MOST, 1},
               {NUMBER(icnt_latency_cycles), 0, MOST, 0},
               {NUMBER(l2d_hit_latency), 0, MOST, 1},
               {NUMBER(vpu_num_lanes), 1, 65536, 128},
               {NUMBER(vpu_spad_size_kb_per_lane), 1, MOST, 128},
               {NUMBER(vpu_vector_length_bits), 1, 65536, 256}};

/* What a chip of our own takes its shared memory for. */
static const tw_tog_cache_policy plain_cache = {128, 32, false, TW_TOG_WRITE_BACK, true};

static tw_status require(const file *f, const char *key, tw_error *err) {
    if (tw_yaml_get(f->root, key))
        return TW_OK;
    return tw_yaml_fail(f->root, err, "the configuration needs the key '%s'", key);
}

static tw_status read_choice(const file *f, const char *key, const char *first, const char *second,
                             int *choice, tw_error *err) {
    const tw_yaml *entry = tw_yaml_get(f->root, key);
    const char *const words[] = {first, second};
    return entry ? tw_yaml_choice(entry, words, TW_LENGTH(words), choice, err) : TW_OK;
}

static bool is_power_of_two(int64_t value) {
    return value > 0 && (value & (value - 1)) == 0;
}

static tw_status read_cache(file *f, tw_error *err) {
    TW_TRY(require(f, "l2d_config", err));
    const tw_yaml *entry = tw_yaml_get(f->root, "l2d_config");
    char kind = 0, eviction = 0, writes = 0, write_miss = 0, texts[4][8];
    int64_t sets = 0, ways = 0;
    tw_tog_cache_policy *cache = &f->cache;
    const char *port = strrchr(entry->text, ',');
    bool is_right =
        sscanf(entry->text, " %c:%7[0-9]:%7[0-9]:%7[0-9],%7[0-9],%c:%c:%*c:%c", &kind, texts[0],
               texts[1], texts[2], texts[3], &eviction, &writes, &write_miss) == 8 &&
        tw_parse_whole(texts[0], &sets) && tw_parse_whole(texts[1], &cache->line) &&
        tw_parse_whole(texts[2], &ways) && tw_parse_whole(texts[3], &cache->sector) &&
        strchr("SN", kind) && strchr("LF", eviction) && strchr("BTERL", writes) &&
        strchr("NWFL", write_miss) && port && tw_parse_whole(port + 1, &f->slice_port_bytes) &&
        f->slice_port_bytes > 0 && sets > 0 && ways > 0 && is_power_of_two(cache->line) &&
        is_power_of_two(cache->sector) && cache->sector <= cache->line &&
        cache->line / cache->sector <= 64;
    if (!is_right)
        return tw_yaml_fail(entry, err,
                            "l2d_config must be like S:128:128:512,32,L:T:m:W:L,A:192:4,32:0,32, "
                            "with at most 64 sectors in a line, not '%s'",
                            entry->text);
    f->slice_bytes = tw_mul_sat(sets * ways, cache->line);
    cache->sector = kind == 'N' ? cache->line : cache->sector;
    cache->is_fifo = eviction == 'F';
    cache->writes = writes == 'T'   ? TW_TOG_WRITE_THROUGH
                    : writes == 'B' ? TW_TOG_WRITE_BACK
                                    : TW_TOG_WRITE_EVICTS;
    cache->allocates_on_write = write_miss != 'N';
    return TW_OK;
}

static tw_status check_memory(const file *f, tw_error *err) {
    if (!is_power_of_two(f->dram_req_size_byte))
        return tw_yaml_fail(tw_yaml_get(f->root, "dram_req_size_byte"), err,
                            "dram_req_size_byte must be a power of two");
    int64_t each = f->dram_channels / f->dram_num_partitions;
    if (f->dram_channels % f->dram_num_partitions || (each > 16 && each != 32 && each != 64))
        return tw_yaml_fail(tw_yaml_get(f->root, "dram_channels"), err,
                            "dram_channels must give each of the dram_num_partitions an equal "
                            "number: 1 to 16, 32 or 64");
    if (!f->uses_ramulator)
        TW_TRY(require(f, "dram_latency", err));
    return f->uses_booksim ? TW_OK : require(f, "icnt_latency_cycles", err);
}

static tw_status read_file(tw_arena *arena, const char *path, file *f, tw_error *err) {
    *f = (file){.cache = plain_cache};
    TW_TRY(tw_yaml_read(arena, path, &f->root, err));
    TW_TRY(tw_yaml_expect(f->root, TW_YAML_MAP, err));
    for (int i = 0; i < TW_LENGTH(numbers); i++) {
        int64_t *value = (int64_t *)((char *)f + numbers[i].offset);
        const tw_yaml *entry = tw_yaml_get(f->root, numbers[i].key);
        *value = numbers[i].fallback;
        if (*value == REQUIRED)
            TW_TRY(require(f, numbers[i].key, err));
        if (entry)
            TW_TRY(tw_yaml_integer(entry, numbers[i].least, numbers[i].most, value, err));
    }
    TW_TRY(require(f, "dram_type", err));
    TW_TRY(require(f, "icnt_type", err));
    TW_TRY(read_choice(f, "dram_type", "simple", "ramulator2", &f->uses_ramulator, err));
    TW_TRY(read_choice(f, "icnt_type", "simple", "booksim2", &f->uses_booksim, err));
    TW_TRY(read_choice(f, "l2d_type", "nocache", "datacache", &f->has_cache, err));
    TW_TRY(check_memory(f, err));
    return f->has_cache ? read_cache(f, err) : TW_OK;
}

bool tw_tog_is_config(tw_arena *scratch, const char *path) {
    const tw_yaml *root;
    tw_error ignored;
    if (!tw_ends_with(path, ".json") && !tw_ends_with(path, ".yml") && !tw_ends_with(path, ".yaml"))
        return false;
    if (!tw_is_regular_file(path) || tw_yaml_read(scratch, path, &root, &ignored) != TW_OK)
        return false;
    return tw_yaml_get(root, "num_cores") || tw_yaml_get(root, "core_freq_mhz") ||
           tw_yaml_get(root, "dram_type");
}

static const char *text_of(const file *f, const char *key) {
    const tw_yaml *entry = tw_yaml_get(f->root, key);
    return entry && *entry->text ? entry->text : NULL;
}

static bool is_known_key(const char *key) {
    static const char *const starts[] = {"codegen_",   "pytorchsim_", "core_type",
                                         "dram_type",  "icnt_type",   "l2d_type",
                                         "l2d_config", "partition",   "scheduler"};
    for (int i = 0; i < TW_LENGTH(numbers); i++)
        if (strcasecmp(key, numbers[i].key) == 0)
            return true;
    for (int i = 0; i < TW_LENGTH(starts); i++)
        if (strncasecmp(key, starts[i], strlen(starts[i])) == 0)
            return true;
    return tw_ends_with(key, "_config_path") || tw_ends_with(key, "_print_period_cycles");
}

/* Ramulator's own files are not read, but their names say which memory they describe. */
static const char *dram_type_of(tw_arena *arena, const file *f) {
    static const char *const types[] = {"hbm3", "lpddr5", "ddr4", "ddr3"};
    const char *path = text_of(f, "ramulator_config_path");
    for (size_t end = 1; path && end <= strlen(path); end++)
        for (int i = 0; i < TW_LENGTH(types); i++)
            if (tw_ends_with(tw_string(arena, path, end), types[i]))
                return types[i];
    return "hbm2";
}

/* In core cycles, from a request's last tick in the DMA engine to its effect, less the memory. */
static double round_trip(const file *f) {
    enum { NETWORK_HANDOVERS = 2, CORE_HANDOVERS = 1, BOOKSIM_LATENCY = 10 };
    int64_t latency = f->uses_booksim ? BOOKSIM_LATENCY : tw_max(f->icnt_latency_cycles, 0);
    return (double)((2 * latency + NETWORK_HANDOVERS) * f->core_freq_mhz) /
               (double)f->icnt_freq_mhz +
           CORE_HANDOVERS;
}

static void print_memory(tw_text *yaml, const file *f, tw_strings *notes) {
    tw_arena *arena = yaml->arena;
    /* Every request passes a core tick and a network tick, one on each port and each channel. */
    int64_t hop_mhz = tw_min(f->core_freq_mhz, f->icnt_freq_mhz), size = f->dram_req_size_byte;
    int64_t channel_mhz = tw_min(hop_mhz, f->dram_freq_mhz);
    int64_t ports = tw_min(f->icnt_injection_ports_per_core, f->dram_channels);
    tw_print(yaml,
             "dma: {bandwidth: %" PRId64 " MB/s, issue_cycles: 1}\n"
             "dram:\n  size: 1024 TiB\n  channels: %" PRId64 "\n  burst: %" PRId64 "\n"
             "  partitions: %" PRId64 "\n  bandwidth: %" PRId64 " MB/s\n",
             ports * size * hop_mhz, f->dram_channels, size, f->dram_num_partitions,
             f->dram_channels * size * channel_mhz);
    if (f->uses_ramulator) {
        const char *type = dram_type_of(arena, f);
        tw_print(yaml, "  type: %s\n", type);
        TW_PUSH(arena, *notes,
                tw_format(arena,
                          "the configuration asks for Ramulator; this ran on tilewright's own "
                          "DRAM model, as %s",
                          type));
    } else {
        double waiting = (double)(f->dram_latency * f->core_freq_mhz) / (double)f->dram_freq_mhz;
        tw_print(yaml, "  efficiency: 1\n  shortest_run: %" PRId64 "\n  latency: %lld\n", size,
                 llround(waiting + round_trip(f)));
    }
    if (f->uses_booksim)
        TW_PUSH(arena, *notes,
                "the configuration asks for BookSim; this ran on tilewright's own link model, "
                "with the same ports and clock");
    else
        tw_print(yaml, "  remote_latency: 0\n  remote_bandwidth: %" PRId64 " MB/s\n",
                 f->dram_channels * size * hop_mhz);
    if (f->has_cache)
        tw_print(yaml, "shared: {size: %" PRId64 ", bandwidth: %" PRId64 " MB/s, latency: %lld}\n",
                 tw_mul_sat(f->slice_bytes, f->dram_channels),
                 f->dram_channels * tw_min(size, f->slice_port_bytes) * hop_mhz,
                 llround(round_trip(f)) + f->l2d_hit_latency);
}

tw_status tw_tog_chip_text(tw_arena *arena, const char *path, const char **yaml, tw_strings *notes,
                           tw_error *err) {
    file f;
    TW_TRY(read_file(arena, path, &f, err));
    tw_text text = {.arena = arena};
    tw_print(&text, "family: togsim\ntogsim.configuration: ");
    tw_yaml_quote(&text, path);
    tw_print(&text,
             "\nclock: %" PRId64 " MHz\ncores: %" PRId64 "\n"
             "matrix: {count: %" PRId64 ", rows: %" PRId64 ", cols: %" PRId64 "}\n"
             "vector.lanes: %" PRId64 "\nscratchpad.size: %" PRId64 " KiB\n",
             f.core_freq_mhz, f.num_cores, f.num_systolic_array_per_core, f.vpu_num_lanes,
             f.vpu_num_lanes, f.vpu_num_lanes * tw_ceil_div(f.vpu_vector_length_bits, 32),
             f.vpu_num_lanes * f.vpu_spad_size_kb_per_lane);
    print_memory(&text, &f, notes);
    for (const tw_yaml *entry = f.root->children.items;
         entry < f.root->children.items + f.root->children.count; entry++)
        if (!is_known_key(entry->key))
            TW_PUSH(arena, *notes,
                    tw_format(arena, "%s:%d: the key '%s' is unknown, and has no effect", path,
                              entry->line, entry->key));
    *yaml = tw_text_string(&text);
    return TW_OK;
}

static tw_status read_core_types(const file *f, tw_tog_config *config, tw_error *err) {
    static const char *const types[] = {"ws_mesh", "stonne"};
    const tw_yaml *list = tw_yaml_get(f->root, "core_type");
    if (list && (list->kind != TW_YAML_LIST || list->children.count != f->num_cores))
        return tw_yaml_fail(list, err,
                            "core_type must list a type for each of the %" PRId64 " cores",
                            f->num_cores);
    for (int core = 0; list && core < tw_min(f->num_cores, config->chip->cores); core++) {
        int type;
        TW_TRY(tw_yaml_choice(&list->children.items[core], types, TW_LENGTH(types), &type, err));
        config->is_sparse[core] = type;
    }
    return TW_OK;
}

static tw_status read_partitions(const file *f, tw_tog_config *config, tw_error *err) {
    const tw_yaml *map = tw_yaml_get(f->root, "partition");
    const size_t prefix = strlen("core_");
    config->partitions = (int)f->num_partition;
    if (map)
        TW_TRY(tw_yaml_expect(map, TW_YAML_MAP, err));
    for (int i = 0; map && i < map->children.count; i++) {
        const tw_yaml *entry = &map->children.items[i];
        int64_t core, partition;
        if (strncasecmp(entry->key, "core_", prefix) != 0 ||
            !tw_parse_whole(entry->key + prefix, &core) || core < 0 || core >= f->num_cores)
            return tw_yaml_fail(entry, err, "'%s' is not one of core_0 to core_%" PRId64,
                                entry->key, f->num_cores - 1);
        TW_TRY(tw_yaml_integer(entry, 0, f->num_partition - 1, &partition, err));
        if (core < config->chip->cores)
            config->partition_of[core] = (int)partition;
    }
    return TW_OK;
}

tw_status tw_tog_config_of(tw_arena *arena, const tw_chip *chip, tw_tog_config *config,
                           tw_error *err) {
    *config = (tw_tog_config){.chip = chip,
                              .is_togsim = strcmp(tw_chip_family_name(chip), "togsim") == 0,
                              .generation_lead = 1,
                              .reply_lead = 1,
                              .partitions = 1,
                              .partition_of = TW_NEW(arena, int, chip->cores),
                              .is_sparse = TW_NEW(arena, bool, chip->cores),
                              .cache = plain_cache};
    if (!config->is_togsim && strcmp(tw_chip_family_name(chip), "systolic") != 0)
        return tw_fail(err, TW_UNSUPPORTED, "%s is a %s chip; TOGs and tenants need a systolic one",
                       chip->name, tw_chip_family_name(chip));
    if (!is_power_of_two(chip->dram.burst))
        return tw_fail(err, TW_UNSUPPORTED, "%s: TOGs need a dram.burst that is a power of two",
                       chip->name);
    if (!config->is_togsim)
        return TW_OK;
    file f;
    const char *path = *(const char **)chip->details;
    TW_TRY(read_file(arena, path, &f, err));
    config->has_simple_dram = !f.uses_ramulator;
    config->generation_lead =
        fmax(1, (double)f.core_freq_mhz / (double)f.icnt_freq_mhz) *
        fmax(1, (double)f.icnt_injection_ports_per_core / (double)f.dram_channels);
    config->reply_lead = fmax(1, (double)f.icnt_freq_mhz / (double)f.core_freq_mhz);
    config->reply_ports = tw_min(f.icnt_injection_ports_per_core, f.dram_channels);
    config->sparse_engines = f.num_stonne_per_core;
    config->sparse_ports = f.num_stonne_port;
    config->sparse_config = text_of(&f, "stonne_config_path");
    if (config->sparse_config)
        config->sparse_config = tw_tog_path_beside(arena, path, config->sparse_config);
    config->cache = f.cache;
    TW_TRY(read_core_types(&f, config, err));
    return read_partitions(&f, config, err);
}
