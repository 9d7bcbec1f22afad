#include "api/job.h"
#include "report/formats.h"

void tw_report_destroy(tw_report *report) {
    if (report)
        tw_arena_destroy(report->arena);
}

typedef struct {
    tw_report *report;
    const char *name;
    const char **text;
} question;

static tw_status format(void *context, tw_error *err) {
    const question *call = context;
    tw_text text = {.arena = tw_arena_create(call->report->arena)};
    tw_status status = tw_write_report(&text, call->report, call->name, err);
    if (status == TW_OK)
        *call->text = tw_string(call->report->arena, text.bytes, text.length);
    tw_arena_destroy(text.arena);
    return status;
}

tw_status tw_report_format(tw_report *report, const char *name, const char **text, tw_error *err) {
    return tw_guard(format, &(question){report, name, text}, err);
}

const char *tw_report_note(const tw_report *report, int index) {
    const tw_strings *notes = &report->result.notes;
    return index >= 0 && index < notes->count ? notes->items[index] : NULL;
}

const char *tw_report_failure(const tw_report *report) {
    return report->failure;
}

const char *tw_report_warning(const tw_report *report, int index) {
    return index >= 0 && index < report->warnings.count ? report->warnings.items[index] : NULL;
}

bool tw_report_output(const tw_report *report, int index, tw_array *output) {
    if (index < 0 || index >= report->outputs.count)
        return false;
    const tw_named_tensor *found = &report->outputs.items[index];
    *output = tw_array_of(found->name, &found->tensor);
    return true;
}
