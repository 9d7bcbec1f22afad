/* Each launch as assembly, hex and a listing, the HBM image, and a manifest of them. */
#include "base/json.h"

#include "driver/steps.h"
#include "driver/vtpu/files.h"
#include "formats/npy/npy.h"
#include "targets/vtpu/image.h"

enum { MANIFEST_VERSION = 1 };

typedef struct {
    const tw_request *request;
    int launches;
    tw_error *err;
} emission;

/* A model's names need not be UTF-8. */
static json_t *name_json(const char *name) {
    json_t *text = json_string(name ? name : "");
    return text ? text : json_null();
}

static tw_status write_text(emission *e, const char *suffix, const tw_text *text, json_t *entry,
                            const char *key) {
    const char *name = tw_format(text->arena, "program_%d.%s", e->launches, suffix);
    json_object_set_new(entry, key, json_string(name));
    return tw_write_out(&e->request->env, name, text->bytes, text->length, e->err);
}

/* The other two files are made from the text, as `asm` would make them. */
static tw_status write_launch(emission *e, const tw_text *source, json_t *entry) {
    tw_vtpu_program program;
    TW_TRY(tw_vtpu_assemble(source->arena, "the compiled text", source->bytes,
                            &(tw_vtpu_text_options){.chip = e->request->chip}, &program, e->err));
    tw_text hex = {.arena = source->arena}, listing = hex;
    for (int pc = 0; pc < program.count; pc++) {
        tw_vtpu_print_hex(&hex, &program, pc);
        tw_vtpu_print_listing(&listing, &program, pc);
    }
    TW_TRY(write_text(e, "s", source, entry, "source"));
    TW_TRY(write_text(e, "hex", &hex, entry, "hex"));
    TW_TRY(write_text(e, "lst", &listing, entry, "listing"));
    json_object_set_new(entry, "words", json_integer(program.count));
    e->launches++;
    return TW_OK;
}

static json_t *add_child(json_t *parent, const char *key, json_t *child) {
    if (key)
        json_object_set_new(parent, key, child);
    else
        json_array_append_new(parent, child);
    return child;
}

/* Each launch, and each stage within it, opens with its layer's name. */
static tw_status write_launches(emission *e, const tw_vtpu_code *code, json_t *list) {
    const tw_vtpu_stretch *stage = code->stretches.items;
    for (int pc = 0; pc < code->program.count;) {
        tw_text source = {.arena = tw_arena_create(e->request->env.arena)};
        for (int end = tw_vtpu_launch_end(&code->program, pc); pc < end; pc++) {
            bool needs_name = source.length == 0 || stage->end <= pc;
            while (stage->end <= pc)
                stage++;
            if (needs_name)
                tw_vtpu_print_comment(&source, code->tiles->layers.items[stage->layer].name);
            tw_vtpu_print_word(&source, code->program.words[pc], false);
            tw_append(&source, "\n", 1);
        }
        TW_TRY(write_launch(e, &source, add_child(list, NULL, json_object())));
        tw_arena_destroy(source.arena);
    }
    return TW_OK;
}

static tw_status write_placings(emission *e, const tw_vtpu_code *code, int buffer,
                                const char *name) {
    tw_arena *arena = e->request->env.arena;
    tw_vtpu_placings placings = tw_vtpu_placings_of(arena, code, buffer);
    tw_tensor table = {{TW_I64, 2, {placings.count, 3}}, placings.items};
    const char *path = tw_result_path(&e->request->env, name);
    return tw_npy_write(arena, e->request->env.files, path, &table, e->err);
}

static tw_status describe_ports(emission *e, const tw_vtpu_code *code, const tw_program_port *ports,
                                int count, const char *suffix, json_t *list) {
    for (const tw_program_port *port = ports; port < ports + count; port++) {
        json_t *entry = add_child(list, NULL, json_object());
        add_child(entry, "name", name_json(port->name));
        add_child(entry, "type", json_string(tw_dtypes[port->type.dtype].name));
        json_t *shape = add_child(entry, "shape", json_array());
        for (int i = 0; i < port->type.rank; i++)
            add_child(shape, NULL, json_integer(port->type.dims[i]));
        tw_vtpu_spot home = code->homes[port->buffer];
        if (home != TW_VTPU_NOWHERE) {
            add_child(entry, "address", json_integer(tw_vtpu_offset(home)));
            add_child(entry, "stored_as",
                      json_string(tw_dtypes[tw_vtpu_word_type(port->type.dtype)].name));
            continue;
        }
        const char *name =
            tw_format(e->request->env.arena, "placement%s_%d.npy", suffix, (int)(port - ports));
        add_child(entry, "placement", json_string(name));
        TW_TRY(write_placings(e, code, port->buffer, name));
    }
    return TW_OK;
}

static tw_status write_part(emission *e, const tw_vtpu_code *code, const char *suffix,
                            json_t *part) {
    tw_arena *arena = e->request->env.arena;
    uint8_t *hbm = tw_alloc(arena, code->hbm_bytes, 1);
    TW_TRY(tw_vtpu_write_constants(arena, tw_cpu_create(arena, e->request->env.pool), code,
                                   &(tw_machine_options){0}, hbm, e->err));
    const char *image = tw_format(arena, "hbm%s.bin", suffix);
    add_child(part, "image", json_string(image));
    TW_TRY(tw_write_out(&e->request->env, image, hbm, (size_t)code->hbm_bytes, e->err));
    const tw_program *tiles = code->tiles;
    TW_TRY(describe_ports(e, code, tiles->inputs.items, tiles->inputs.count, suffix,
                          add_child(part, "inputs", json_array())));
    TW_TRY(describe_ports(e, code, tiles->outputs.items, tiles->outputs.count, suffix,
                          add_child(part, "outputs", json_array())));
    return write_launches(e, code, add_child(part, "launches", json_array()));
}

static tw_status emit(const tw_request *request, const tw_tape *tape, tw_report *report,
                      tw_error *err) {
    TW_TRY(tw_require_vtpu(request, err));
    const tw_tape_summary *summary = tw_tape_summarise(tape);
    int count = summary->launches.count;
    if (count == 0)
        return tw_fail(err, TW_UNSUPPORTED, "%s: no layer runs on %s, so there is no code",
                       request->model, request->chip->name);
    emission e = {request, .err = err};
    json_t *manifest = json_pack("{sis[]s[]}", "version", MANIFEST_VERSION, "host_layers", "parts");
    tw_json_keep(request->env.arena, manifest);
    for (int i = 0; i < report->host_layers.count; i++)
        add_child(json_object_get(manifest, "host_layers"), NULL,
                  name_json(report->host_layers.items[i]));
    int64_t words = 0;
    for (int i = 0; i < count; i++) {
        const tw_vtpu_code *code = summary->launches.items[i].lowered;
        json_t *part = add_child(json_object_get(manifest, "parts"), NULL, json_object());
        TW_TRY(
            write_part(&e, code, count == 1 ? "" : tw_format(request->env.arena, "_%d", i), part));
        if (summary->launches.items[i].runs > 1)
            add_child(part, "runs", json_integer(summary->launches.items[i].runs));
        words += code->program.count;
        for (int j = 0; j < code->notes.count; j++)
            TW_PUSH(report->arena, report->result.notes, code->notes.items[j]);
    }
    tw_text text = {.arena = request->env.arena};
    TW_TRY(tw_json_print(&text, manifest, JSON_INDENT(2), err));
    tw_print(&text, "\n");
    tw_report_add(report, tw_figure_integer("launches", "launches", "", e.launches));
    tw_report_add(report, tw_figure_integer("words", "words", "", words));
    return tw_write_out(&request->env, "manifest.json", text.bytes, text.length, err);
}

const tw_emitter tw_emitter_vtpu = {.name = "vtpu", .needs_chip = true, .emit = emit};
