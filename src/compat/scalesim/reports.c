#include "compat/scalesim/reports.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const operand_names[] = {"IFMAP", "Filter", "OFMAP"};

static void put_count(tw_text *text, int64_t value) {
    tw_print(text, " %" PRId64 ",", value);
}

/* As Python prints a float: the shortest digits that read back, and never as an integer. */
static void put_real(tw_text *text, double value) {
    char digits[32];
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (strtod(digits, NULL) == value)
            break;
    }
    tw_print(text, " %s%s,", digits, strpbrk(digits, ".e") ? "" : ".0");
}

static bool scales_reads(const tw_ss_config *config, int operand) {
    return operand == TW_SS_IFMAP && config->sparse && !config->row_wise_block &&
           config->dataflow == TW_DATAFLOW_WS;
}

static double per_cycle(const tw_ss_figures *layer, double words) {
    return layer->cycles ? words / (double)layer->cycles : 0;
}

static double sram_rate(const tw_ss_config *config, const tw_ss_figures *layer, int operand) {
    return per_cycle(layer, scales_reads(config, operand) ? layer->sparse_ifmap_reads
                                                          : (double)layer->sram[operand].words);
}

static double dram_rate(const tw_ss_figures *layer, int operand) {
    const tw_ss_accesses *dram = &layer->dram[operand];
    return (double)dram->words / (double)(dram->stop - dram->start + 1);
}

static void put_compute(tw_text *text, const tw_ss_config *config, const tw_ss_figures *layer) {
    (void)config;
    put_count(text, layer->cycles_with_prefetch);
    put_count(text, layer->cycles);
    put_count(text, layer->stalls);
    put_real(text, layer->utilisation);
    put_real(text, layer->mapping_efficiency);
    put_real(text, layer->compute_utilisation);
}

static void put_bandwidth(tw_text *text, const tw_ss_config *config, const tw_ss_figures *layer) {
    for (int i = 0; i < TW_SS_OPERANDS; i++) {
        put_real(text, sram_rate(config, layer, i));
        if (config->sparse && i == TW_SS_FILTER)
            put_real(text, per_cycle(layer, layer->metadata_words));
    }
    for (int i = 0; i < TW_SS_OPERANDS; i++)
        put_real(text, dram_rate(layer, i));
}

static void put_detail(tw_text *text, const tw_ss_config *config, const tw_ss_figures *layer) {
    for (int i = 0; i < 2 * TW_SS_OPERANDS; i++) {
        const tw_ss_accesses *accesses =
            i < TW_SS_OPERANDS ? &layer->sram[i] : &layer->dram[i - TW_SS_OPERANDS];
        tw_print(text, " %" PRId64 ".0, %" PRId64 ".0,", accesses->start, accesses->stop);
        if (scales_reads(config, i))
            put_real(text, layer->sparse_ifmap_reads);
        else
            put_count(text, accesses->words);
    }
}

static void put_sparse(tw_text *text, const tw_ss_config *config, const tw_ss_figures *layer) {
    tw_print(text, " %s,", tw_ss_sparse_formats[config->sparse_format]);
    put_count(text, layer->dense_filter_words);
    if (config->sparse_format == TW_SS_ELLPACK) {
        put_real(text, (double)layer->kept_filter_words + layer->metadata_words);
        put_real(text, layer->metadata_words);
    } else {
        put_count(text, layer->kept_filter_words + (int64_t)layer->metadata_words);
        put_count(text, (int64_t)layer->metadata_words);
    }
    put_real(text, per_cycle(layer, layer->metadata_words));
}

static const char *bandwidth_header(tw_arena *arena, const tw_ss_config *config) {
    return tw_format(arena,
                     " Avg IFMAP SRAM BW, Avg FILTER SRAM BW,%s Avg OFMAP SRAM BW,"
                     " Avg IFMAP DRAM BW, Avg FILTER DRAM BW, Avg OFMAP DRAM BW,",
                     config->sparse ? " Avg FILTER Metadata SRAM BW," : "");
}

static const char *detail_header(tw_arena *arena) {
    tw_text text = {.arena = arena};
    for (int i = 0; i < 2 * TW_SS_OPERANDS; i++) {
        int operand = i % TW_SS_OPERANDS;
        const char *port =
            tw_format(arena, "%s %s", i == operand ? "SRAM" : "DRAM", operand_names[operand]);
        tw_print(&text, " %s Start Cycle, %s Stop Cycle, %s %s,", port, port, port,
                 operand == TW_SS_OFMAP ? "Writes" : "Reads");
    }
    return text.bytes;
}

tw_status tw_ss_write_reports(tw_arena *arena, tw_outputs *outputs, const char *folder,
                              const tw_ss_config *config, const tw_ss_rows *rows, tw_error *err) {
    const struct {
        const char *name, *header;
        void (*put)(tw_text *, const tw_ss_config *, const tw_ss_figures *);
    } reports[] = {
        {"COMPUTE",
         " Total Cycles (incl. prefetch), Total Cycles, Stall Cycles, Overall Util %,"
         " Mapping Efficiency %, Compute Util %,",
         put_compute},
        {"BANDWIDTH", bandwidth_header(arena, config), put_bandwidth},
        {"DETAILED_ACCESS", detail_header(arena), put_detail},
        {"SPARSE",
         " Sparsity Representation, Original Filter Storage, New Storage (Filter+Metadata),"
         " Filter Metadata Storage, Avg FILTER Metadata SRAM BW, ",
         put_sparse},
    };
    tw_text line = {.arena = arena};
    for (int r = 0; r < TW_LENGTH(reports) - !config->sparse; r++) {
        const char *path = tw_format(arena, "%s/%s_REPORT.csv", folder, reports[r].name);
        const char *header = tw_format(arena, "LayerID,%s\n", reports[r].header);
        TW_TRY(tw_outputs_add(outputs, path, header, strlen(header), err));
        for (int i = 0; i < rows->count; i++) {
            line.length = 0;
            tw_print(&line, "%d,", i);
            reports[r].put(&line, config, rows->items[i]);
            tw_append(&line, "\n", 1);
            TW_TRY(tw_outputs_append(outputs, line.bytes, line.length, err));
        }
    }
    return TW_OK;
}

static void print_layer(tw_text *text, const tw_ss_config *config, const tw_ss_figures *layer) {
    tw_print(text,
             "Total cycles: %" PRId64 "\nCompute cycles: %" PRId64 "\nStall cycles: %" PRId64
             "\nOverall utilization: %.2f%%\nMapping efficiency: %.2f%%\n",
             layer->cycles_with_prefetch, layer->cycles, layer->stalls, layer->utilisation,
             layer->mapping_efficiency);
    for (int i = 0; i < TW_SS_OPERANDS; i++) {
        tw_print(text, "Average %s SRAM BW: %.3f words/cycle\n", operand_names[i],
                 sram_rate(config, layer, i));
        if (config->sparse && i == TW_SS_FILTER)
            tw_print(text, "Average Filter Metadata SRAM BW: %.3f words/cycle\n",
                     per_cycle(layer, layer->metadata_words));
    }
    for (int i = 0; i < TW_SS_OPERANDS; i++)
        tw_print(text, "Average %s DRAM BW: %.3f words/cycle\n", operand_names[i],
                 dram_rate(layer, i));
}

void tw_ss_print_summary(tw_text *text, const tw_ss_config *config, const char *topology,
                         const char *layout, const tw_ss_rows *rows, bool traces) {
    static const char rule[] = "====================================================\n";
    static const char *const stationary[] = {
        [TW_DATAFLOW_WS] = "Weight", [TW_DATAFLOW_OS] = "Output", [TW_DATAFLOW_IS] = "Input"};
    tw_print(text, "%s******************* SCALE SIM **********************\n%s", rule, rule);
    tw_print(text, "Array Size: \t%" PRId64 "x%" PRId64 "\n", config->rows, config->cols);
    for (int i = 0; i < TW_SS_OPERANDS; i++)
        tw_print(text, "SRAM %s (kB): \t%" PRId64 "\n", operand_names[i],
                 config->buffers[i].words / 1024);
    tw_print(text, "Dataflow: \t%s Stationary\ntopology file path: \t%s\nlayout file path: \t%s\n",
             stationary[config->dataflow], topology, layout);
    if (config->user_bandwidth)
        tw_print(text, "Bandwidth: \t%s\n", config->bandwidths);
    tw_print(text, "Working in %s BANDWIDTH mode.\n%s",
             config->user_bandwidth ? "USE USER" : "ESTIMATE", rule);
    for (int i = 0; i < rows->count; i++) {
        tw_print(text, "\nRunning Layer %d\n", i);
        print_layer(text, config, rows->items[i]);
        if (traces)
            tw_print(text, "Saving traces: Done!\n");
    }
    tw_print(text, "************ SCALE SIM Run Complete ****************\n");
}
