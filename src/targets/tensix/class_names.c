/* A class is named for its engine, for what it does with each ring that it fills, and for its work:
 * dm1_b_send_bias_read, dm0_a_recv_writer, compute_matmul_map. */
#include "base/table.h"
#include "base/text.h"
#include "targets/tensix/classes.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_STEM = 24, MOST_NAMED_RINGS = 4 };

/* A later role wins. */
typedef enum { NO_ROLE, RECEIVES, READS, SENDS } role;
static const char *const role_names[] = {"", "recv", "read", "send"};

typedef struct {
    const tw_program *program;
    role *roles; /* for each buffer */
    bool writes, multiplies, maps;
} habits;

const char *tw_name_stem(tw_arena *arena, const char *name) {
    size_t length = strlen(name), end = length;
    while (end && isdigit((unsigned char)name[end - 1]))
        end--;
    if (end > 1 && end < length && name[end - 1] == '_')
        length = end - 1;
    char *stem = tw_string(arena, name, length < LONGEST_STEM ? length : LONGEST_STEM);
    for (char *at = stem; *at; at++)
        *at = (char)(isascii(*at) && isalnum(*at) ? tolower(*at) : '_');
    return stem;
}

static void take_role(habits *h, int buffer, role taken) {
    if (h->roles[buffer] < taken)
        h->roles[buffer] = taken;
}

static void note_habits(void *context, const tw_statement *statement) {
    habits *h = context;
    const tw_buffer *buffers = h->program->buffers.items;
    h->multiplies |= statement->kind == TW_DO_MATMUL;
    h->maps |= statement->kind == TW_DO_VECTOR;
    if (statement->kind == TW_DO_ACQUIRE &&
        buffers[statement->buffer].producer == statement->stream)
        take_role(h, statement->buffer, RECEIVES);
    if (statement->kind != TW_DO_COPY)
        return;
    const tw_copy_op *copy = statement->copy;
    if (buffers[copy->to.buffer].role == TW_BUFFER_RING)
        take_role(h, copy->to.buffer, copy->receivers ? SENDS : READS);
    else
        h->writes = true;
}

static const char *role_name(tw_arena *arena, const tw_program *program,
                             const tw_kernel_class *class) {
    habits h = {.program = program, .roles = TW_NEW(arena, role, program->buffers.count)};
    tw_visit(&class->program.body, note_habits, &h);
    tw_text name = {.arena = arena};
    for (int i = 0, named = 0; class->engine != TW_ENGINE_COMPUTE && i < program->buffers.count;
         i++)
        if (h.roles[i] && named++ < MOST_NAMED_RINGS)
            tw_print(&name, "_%s_%s", tw_name_stem(arena, program->buffers.items[i].name),
                     role_names[h.roles[i]]);
    tw_print(&name, "%s%s%s", h.writes ? "_writer" : "", h.multiplies ? "_matmul" : "",
             h.maps ? "_map" : "");
    return tw_format(arena, "%s%s", tw_core_engines[class->engine].name,
                     name.length ? name.bytes : "_idle");
}

void tw_name_classes(tw_arena *arena, const tw_program *program, tw_kernel_classes *classes) {
    tw_table taken = {0};
    for (int i = 0; i < classes->count; i++) {
        const char *plain = role_name(arena, program, &classes->items[i]), *name = plain;
        for (int repeat = 2; tw_table_get_name(&taken, name) >= 0; repeat++)
            name = tw_format(arena, "%s_%d", plain, repeat);
        tw_table_put_name(arena, &taken, name, i);
        classes->items[i].name = name;
    }
}
