#include "driver/spiking/sheet.h"

#include "base/decimal.h"

#include <string.h>

tw_status tw_open_sheet(const tw_request *request, const char *name, const char *heading,
                        tw_sheet *sheet, tw_error *err) {
    *sheet = (tw_sheet){tw_option_text(request, "out") ? request->files : NULL,
                        {.arena = request->arena}};
    return tw_write_out(request, name, heading, strlen(heading), err);
}

void tw_put_numbers(tw_sheet *sheet, const int64_t *numbers, int count) {
    for (int i = 0; i < count; i++) {
        char cell[TW_LONGEST_DECIMAL + 1], *end = tw_put_decimal(cell, numbers[i]);
        *end++ = i + 1 < count ? ',' : '\n';
        tw_append(&sheet->text, cell, (size_t)(end - cell));
    }
}

tw_status tw_spill_sheet(tw_sheet *sheet, tw_error *err) {
    return sheet->text.length < TW_SHEET_PIECE ? TW_OK : tw_close_sheet(sheet, err);
}

tw_status tw_close_sheet(tw_sheet *sheet, tw_error *err) {
    size_t length = sheet->text.length;
    sheet->text.length = 0;
    return sheet->files ? tw_outputs_append(sheet->files, sheet->text.bytes, length, err) : TW_OK;
}
