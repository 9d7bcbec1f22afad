/* Which buffers a stage uses, and how. */
#include "tile/verify/verifier.h"

#include <string.h>

#define FENCE_HORIZON 64 /* statements */

static tw_buffer_facts *note_stream(tw_verifier *v, int buffer, tw_stream stream) {
    tw_buffer_facts *facts = &v->facts[buffer];
    int stage = (int)(v->stage - v->program->stages.items);
    if (facts->now.stage != stage) {
        memset(&facts->now, 0, sizeof facts->now);
        facts->now.stage = stage;
        facts->now.number = v->used.count;
        facts->now.is_in_order = true;
        facts->now.is_followed = tw_buffer_at(v, buffer)->role == TW_BUFFER_RING;
        TW_PUSH(v->arena, v->used, buffer);
    }
    facts->now.streams |= 1U << stream;
    facts->now.is_in_order &= facts->now.streams == 1U << stream;
    return facts;
}

/* Whether a fence follows a copy in its own block before anything else can use the buffer. */
static bool is_fenced_at_once(const tw_statements *body, int place, int buffer) {
    for (int i = place + 1; i < body->count && i < place + FENCE_HORIZON; i++) {
        const tw_statement *later = &body->items[i];
        if (tw_is_block(later))
            return false;
        if (later->kind == TW_DO_FENCE && later->stream == body->items[place].stream)
            return true;
        tw_use uses[TW_MAX_USES];
        for (int k = 0, count = tw_uses(later, uses); k < count; k++)
            if (uses[k].region->buffer == buffer)
                return false;
    }
    return false;
}

static void survey_body(tw_verifier *v, const tw_statements *body) {
    for (int i = 0; i < body->count; i++) {
        const tw_statement *statement = &body->items[i];
        if (tw_is_block(statement))
            survey_body(v, &statement->block.body);
        if (statement->kind == TW_DO_ACQUIRE || statement->kind == TW_DO_RELEASE)
            note_stream(v, statement->buffer, statement->stream);
        const tw_copy_op *copy = statement->kind == TW_DO_COPY ? statement->copy : NULL;
        tw_use uses[TW_MAX_USES];
        for (int k = 0, count = tw_uses(statement, uses); k < count; k++) {
            int buffer = uses[k].region->buffer;
            tw_buffer_facts *facts = note_stream(v, buffer, statement->stream);
            facts->now.is_written |= uses[k].writes;
            facts->now.is_multicast |= uses[k].writes && copy && copy->receivers;
            if (copy && facts->now.is_in_order)
                facts->now.is_in_order =
                    !copy->receivers && !copy->indices && is_fenced_at_once(body, i, buffer);
        }
    }
}

void tw_survey_stage(tw_verifier *v) {
    v->used.count = 0;
    survey_body(v, &v->stage->body);
}
