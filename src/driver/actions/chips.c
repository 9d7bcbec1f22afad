#include "driver/steps.h"

static tw_status list_presets(tw_report *report, tw_error *err) {
    tw_strings names = tw_chip_presets(report->arena);
    tw_result_table *table = tw_report_add_table(report, "chips", NULL);
    for (int i = 0; i < names.count; i++) {
        tw_chip chip;
        TW_TRY(tw_chip_read(report->arena, names.items[i], NULL, 0, &chip, err));
        const tw_figure row[] = {
            tw_figure_text("name", "name", names.items[i]),
            tw_figure_text("family", NULL, tw_chip_family_name(&chip)),
            tw_figure_integer("cores", "cores", "", chip.cores),
            tw_figure_real("clock_hertz", "clock", "Hz", chip.clock),
            chip.dram.bandwidth > 0
                ? tw_figure_real("dram_bytes_per_second", "DRAM", "B/s", chip.dram.bandwidth)
                : tw_figure_text("dram_bytes_per_second", "DRAM", NULL),
            tw_figure_text("description", "description", chip.description)};
        tw_report_add_row(report, table, row, TW_LENGTH(row));
    }
    return TW_OK;
}

static tw_status show_chips(const tw_request *request, tw_report *report, tw_error *err) {
    if (!request->model && request->common.chip_keys.count > 0)
        return tw_fail(err, TW_BAD_USAGE, "--set needs the name of a chip");
    if (!request->model)
        return list_presets(report, err);
    tw_request with_chip = *request;
    TW_TRY(tw_load_chip(&with_chip, request->model, err));
    tw_chip_print(&report->text, with_chip.chip);
    report->result.chip = with_chip.chip->name;
    report->warnings = with_chip.chip_notes;
    return TW_OK;
}

static const tw_option_row options[] = {{TW_COMMON("set")}, {0}};

const tw_action tw_action_chips = {.name = "chips", .options.rows = options, .perform = show_chips};
