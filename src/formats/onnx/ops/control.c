/* Control that is known before the model runs is inlined, except for long loops. The rest becomes
 * IF and LOOP nodes. */
#include "base/text.h"
#include "formats/onnx/compose.h"

/* A loop that need not be unrolled is, only up to this many trips. */
enum { MAX_OPTIONAL_TRIPS = 256, MAX_TRIPS = 1 << 16 };

static const tw_onnx_graph *body_of(tw_site *s, const char *attribute, int inputs, int outputs) {
    const tw_onnx_graph *body = tw_attr_required(s, attribute, TW_ONNX_GRAPH)->graph;
    tw_require(s, body->inputs.count >= inputs && body->outputs.count >= outputs,
               "its %s needs %d inputs and %d outputs, but has %d and %d", attribute, inputs,
               outputs, body->inputs.count, body->outputs.count);
    return body;
}

static tw_status lower_body(tw_site *s, tw_frame *frame, const tw_onnx_graph *body,
                            const char *prefix, tw_ids args, tw_ids *results) {
    tw_scope scope = {.frame = frame,
                      .outer = s->scope,
                      .source = body,
                      .opset = s->scope->opset,
                      .arguments = s->scope->arguments,
                      .prefix = prefix};
    tw_scope_open(&scope);
    for (int i = 0; i < args.count; i++)
        tw_scope_define(&scope, body->inputs.items[i].name, args.items[i]);
    return tw_lower_scope(&scope, results);
}

static void check_trips(tw_site *s, int64_t trips) {
    if (trips > MAX_TRIPS)
        tw_refuse(s, "would have to be unrolled past the limit of %d trips", MAX_TRIPS);
}

static tw_ids inline_body(tw_site *s, const tw_onnx_graph *body, int64_t trip, tw_ids args) {
    const char *prefix = trip < 0 ? s->label : tw_format(s->scratch, "%s/%" PRId64, s->label, trip);
    check_trips(s, trip + 1);
    int layer = s->b->layer;
    tw_ids results;
    tw_site_check(s, s->b->status);
    tw_site_check(s, lower_body(s, s->scope->frame, body, prefix, args, &results));
    s->b->layer = layer;
    return results;
}

static tw_frame new_frame(tw_site *s) {
    tw_graph *graph = tw_graph_create(s->b->graph->arena, s->label);
    return (tw_frame){
        .builder = tw_body_builder(s->b, graph), .importer = s->importer, .outer = s->scope->frame};
}

static tw_status give_results(tw_frame *frame, const tw_onnx_graph *body, tw_ids results) {
    for (int i = 0; i < results.count; i++) {
        if (tw_is_sequence(results.items[i]))
            tw_build_fail(
                &frame->builder, TW_UNSUPPORTED,
                "a sequence cannot depend on a condition that is decided as the model runs");
        tw_output(&frame->builder, body->outputs.items[i].name, results.items[i]);
    }
    return frame->builder.status;
}

static tw_status build_branch(tw_site *s, tw_frame *frame, const tw_onnx_graph *body) {
    tw_ids results;
    TW_TRY(lower_body(s, frame, body, s->label, (tw_ids){0}, &results));
    return give_results(frame, body, results);
}

static void capture_all(tw_frame *frame, const tw_frame *other) {
    for (int i = 0; i < other->captured.count; i++)
        tw_frame_capture(frame, other->captured.items[i]);
}

/* Builds both branches over the same inputs. */
static tw_status build_branches(tw_site *s, tw_frame *frames, const tw_onnx_graph **bodies) {
    TW_TRY(build_branch(s, &frames[0], bodies[0]));
    capture_all(&frames[1], &frames[0]);
    TW_TRY(build_branch(s, &frames[1], bodies[1]));
    capture_all(&frames[0], &frames[1]);
    for (int i = 0; i < s->output_count; i++) {
        tw_type types[2];
        for (int j = 0; j < 2; j++)
            types[j] =
                tw_type_of(&frames[j].builder, frames[j].builder.graph->outputs.items[i].node);
        if (!tw_same_type(&types[0], &types[1]))
            return tw_fail(s->b->err, TW_UNSUPPORTED,
                           "its branches give %s and %s, a shape that depends on the model's data",
                           tw_type_text(s->scratch, &types[0]),
                           tw_type_text(s->scratch, &types[1]));
    }
    return TW_OK;
}

static tw_id as_scalar(tw_site *s, tw_id x) {
    return shaped(s, x, (tw_type){0});
}

/* The given inputs may still rule out a branch that does not fit. If they do not, its fault is the
 * one to report. */
static double condition_despite(tw_site *s, tw_id condition, tw_status status) {
    tw_site_check(s, s->b->status);
    tw_error fault = *s->b->err;
    tw_site attempt = *s;
    if (setjmp(attempt.escape) == 0)
        return tw_site_needed_real(&attempt, condition, "condition");
    *s->b->err = fault;
    s->b->status = status;
    longjmp(s->escape, 1);
}

static tw_id branch(tw_site *s) {
    const tw_onnx_graph *bodies[] = {body_of(s, "then_branch", 0, s->output_count),
                                     body_of(s, "else_branch", 0, s->output_count)};
    tw_id condition = as_scalar(s, s->in[0]);
    tw_require(s, s->output_count > 0, "has no outputs");
    double holds;
    if (!tw_site_final_number(s, condition, &holds)) {
        tw_frame frames[] = {new_frame(s), new_frame(s)};
        tw_status status = build_branches(s, frames, bodies);
        if (status == TW_OK) {
            tw_id node = tw_if(s->b, condition, frames[0].builder.graph, frames[1].builder.graph,
                               frames[0].captured.count, frames[0].captured.items);
            for (int i = 0; i < s->output_count; i++)
                s->out[i] = tw_result_of(s->b, node, i);
            return s->out[0];
        }
        holds = condition_despite(s, condition, status);
    }
    tw_ids results = inline_body(s, bodies[holds == 0], -1, (tw_ids){0});
    for (int i = 0; i < s->output_count; i++)
        s->out[i] = results.items[i];
    return s->out[0];
}

typedef struct {
    const tw_onnx_graph *body;
    int64_t trips; /* unrolled so far */
    tw_id condition;
    int carried_count, scanned_count;
    tw_id *carried;
    tw_ids *scanned;
} loop_state;

static tw_ids trip_arguments(tw_site *s, const loop_state *loop, tw_id trip, tw_id condition,
                             const tw_id *carried) {
    tw_ids args = {0};
    TW_PUSH(s->scratch, args, trip);
    TW_PUSH(s->scratch, args, condition);
    for (int i = 0; i < loop->carried_count; i++)
        TW_PUSH(s->scratch, args, carried[i]);
    return args;
}

static tw_ids trip_results(tw_site *s, const loop_state *loop) {
    tw_id trip = tw_number(s->b, TW_I64, (double)loop->trips);
    return inline_body(s, loop->body, loop->trips,
                       trip_arguments(s, loop, trip, tw_number(s->b, TW_BOOL, 1), loop->carried));
}

static void unroll_trip(tw_site *s, loop_state *loop) {
    const tw_id *results = trip_results(s, loop).items;
    loop->trips++;
    loop->condition = as_scalar(s, *results++);
    for (int i = 0; i < loop->carried_count; i++)
        loop->carried[i] = *results++;
    for (int i = 0; i < loop->scanned_count; i++)
        TW_PUSH(s->scratch, loop->scanned[i], results[i]);
}

/* The trips that are not unrolled, as one LOOP node. */
static void run_remaining_trips(tw_site *s, loop_state *loop, tw_id limit) {
    tw_frame frame = new_frame(s);
    tw_builder *b = &frame.builder;
    tw_id trip = tw_input(b, "trip", &(tw_type){.dtype = TW_I64});
    tw_id *formals = TW_NEW(s->scratch, tw_id, loop->carried_count);
    tw_ids args = {0}, results;
    for (int i = 0; i < loop->carried_count; i++) {
        tw_type type = tw_site_type(s, loop->carried[i]);
        formals[i] = tw_input(b, loop->body->inputs.items[2 + i].name, &type);
        TW_PUSH(s->scratch, args, loop->carried[i]);
    }
    frame.is_loop = true;
    frame.first_captured = 1 + loop->carried_count;
    trip = tw_binary_number(b, TW_FN_ADD, trip, (double)loop->trips);
    tw_ids inner = trip_arguments(s, loop, trip, tw_number(b, TW_BOOL, 1), formals);
    tw_site_check(s, lower_body(s, &frame, loop->body, s->label, inner, &results));
    results.items[0] = tw_reshape(b, results.items[0], 0, (int64_t[]){0});
    tw_site_check(s, give_results(&frame, loop->body, results));
    for (int i = 0; i < frame.captured.count; i++)
        TW_PUSH(s->scratch, args, frame.captured.items[i]);
    tw_id node = tw_loop(s->b, plus(s, limit, -(double)loop->trips), loop->condition, b->graph,
                         loop->carried_count, args.count, args.items);
    for (int i = 0; i < loop->carried_count; i++)
        loop->carried[i] = tw_result_of(s->b, node, i);
}

static void run_loop(tw_site *s, loop_state *loop, tw_id limit) {
    bool must_unroll = loop->scanned_count > 0; /* The trips decide a shape. */
    for (int i = 0; i < loop->carried_count; i++)
        must_unroll |= tw_is_sequence(loop->carried[i]);
    if (must_unroll) {
        int64_t most = tw_site_needed_int(s, limit, "trip count");
        while (loop->trips < most && tw_site_needed_int(s, loop->condition, "condition"))
            unroll_trip(s, loop);
        return;
    }
    double most, goes_on;
    if (tw_site_final_number(s, loop->condition, &goes_on))
        loop->condition = tw_number(s->b, TW_BOOL, goes_on);
    bool is_counted = tw_site_final_number(s, limit, &most);
    if (is_counted)
        limit = tw_number(s->b, TW_I64, most);
    if (is_counted && most <= MAX_OPTIONAL_TRIPS) {
        while ((double)loop->trips < most && tw_site_final_number(s, loop->condition, &goes_on)) {
            if (goes_on == 0)
                return;
            unroll_trip(s, loop);
        }
        if ((double)loop->trips >= most)
            return;
    }
    run_remaining_trips(s, loop, limit);
}

static tw_id repeat(tw_site *s) {
    tw_require(s, s->input_count >= 2 && s->output_count > 0, "lacks inputs or outputs");
    int carried = s->input_count - 2;
    loop_state loop = {
        .body = body_of(s, "body", 2 + carried, 1 + (int)tw_max(carried, s->output_count)),
        .condition = has_input(s, 1) ? as_scalar(s, s->in[1]) : tw_number(s->b, TW_BOOL, 1),
        .carried_count = carried,
        .carried = TW_CLONE(s->scratch, s->in + 2, carried)};
    loop.scanned_count = loop.body->outputs.count - 1 - carried;
    loop.scanned = TW_NEW(s->scratch, tw_ids, loop.scanned_count);
    run_loop(s, &loop, has_input(s, 0) ? as_scalar(s, s->in[0]) : tw_number(s->b, TW_I64, 0x1p62));
    for (int i = 0; i < carried; i++)
        tw_site_output(s, i, loop.carried[i]);
    /* With no trips, an unused one still shows the types of the empty results. */
    int64_t trips = loop.trips;
    if (!trips && loop.scanned_count)
        unroll_trip(s, &loop);
    for (int i = 0; i < loop.scanned_count; i++)
        tw_site_output(s, carried + i, cut(s, tw_stack(s, loop.scanned[i], 0), 0, 0, trips));
    return s->out[0];
}

static int64_t listed(tw_site *s, const char *attribute, int index) {
    tw_int64s list = tw_attr_ints(s, attribute);
    return index < list.count ? list.items[index] : 0;
}

static int scan_axis(tw_site *s, const char *attribute, int index, int rank) {
    return tw_site_axis(s, listed(s, attribute, index), rank);
}

/* Gives the final states and then the stacked results. */
static tw_id *scan_over(tw_site *s, const tw_id *inputs, int count, const char *directions) {
    int sequences = (int)tw_attr_size(s, "num_scan_inputs"), states = count - sequences;
    tw_require(s, states >= 0, "has fewer inputs than num_scan_inputs");
    const tw_onnx_graph *body = body_of(s, "body", count, (int)tw_max(states, s->output_count));
    int scanned_count = body->outputs.count - states;
    tw_id *ordered = TW_NEW(s->scratch, tw_id, sequences);
    for (int i = 0; i < sequences; i++) {
        tw_id x = inputs[states + i];
        x = tw_move_axis(s, x, scan_axis(s, "scan_input_axes", i, rank_of(s, x)), 0);
        ordered[i] = tw_flip(s, x, listed(s, directions, i) != 0);
        tw_require(s, size_along(s, x, 0) == size_along(s, ordered[0], 0),
                   "its scanned inputs differ in length");
    }
    check_trips(s, size_along(s, ordered[0], 0));
    tw_ids args = {TW_CLONE(s->scratch, inputs, count), count, count};
    tw_ids *scanned = TW_NEW(s->scratch, tw_ids, scanned_count);
    for (int64_t trip = 0; trip < size_along(s, ordered[0], 0); trip++) {
        tw_site_reserve_nodes(s, 2 * (int64_t)sequences);
        for (int i = 0; i < sequences; i++)
            args.items[states + i] = tw_pick(s, ordered[i], 0, trip);
        tw_ids results = inline_body(s, body, trip, args);
        for (int i = 0; i < states; i++)
            args.items[i] = results.items[i];
        for (int i = 0; i < scanned_count; i++)
            TW_PUSH(s->scratch, scanned[i], results.items[states + i]);
    }
    tw_attr_ignore(s, "scan_output_directions scan_output_axes"); /* if it stacks nothing */
    tw_id *outputs = TW_NEW(s->scratch, tw_id, body->outputs.count);
    for (int i = 0; i < states; i++)
        outputs[i] = args.items[i];
    for (int i = 0; i < scanned_count; i++) {
        tw_id y =
            tw_flip(s, tw_stack(s, scanned[i], 0), listed(s, "scan_output_directions", i) != 0);
        outputs[states + i] =
            tw_move_axis(s, y, 0, scan_axis(s, "scan_output_axes", i, rank_of(s, y)));
    }
    return outputs;
}

/* Opset 8's form has a batch axis in front of everything. */
static tw_id scan_batches(tw_site *s) {
    if (has_input(s, 0) || s->input_count < 2)
        tw_refuse(s, "sequence_lens is not supported");
    int count = s->input_count - 1;
    tw_id *inputs = TW_NEW(s->scratch, tw_id, count);
    tw_ids *batches = TW_NEW(s->scratch, tw_ids, s->output_count);
    tw_site_reserve_nodes(
        s, tw_mul_sat(size_along(s, s->in[1], 0), 4 * (int64_t)(count + s->output_count)));
    for (int64_t batch = 0; batch < size_along(s, s->in[1], 0); batch++) {
        for (int i = 0; i < count; i++)
            inputs[i] = tw_pick(s, s->in[1 + i], 0, batch);
        const tw_id *outputs = scan_over(s, inputs, count, "directions");
        for (int i = 0; i < s->output_count; i++)
            TW_PUSH(s->scratch, batches[i], outputs[i]);
    }
    for (int i = 0; i < s->output_count; i++)
        s->out[i] = tw_stack(s, batches[i], 0);
    return s->out[0];
}

static tw_id scan(tw_site *s) {
    tw_require(s, s->output_count > 0, "has no outputs");
    if (s->opset < 9)
        return scan_batches(s);
    s->out = scan_over(s, s->in, s->input_count, "scan_input_directions");
    return s->out[0];
}

static const tw_onnx_operator rows[] = {
    {"If", branch, .inputs = {1, 1}, .has_bodies = true,
     .note =
         "Inlined if constants or given inputs of up to 64 elements decide its condition. If the "
         "branches give different shapes, the condition is a size."},
    {"Loop", repeat, .inputs = {0, TW_ONNX_MANY}, .takes_sequences = true, .has_bodies = true,
     .note = "Up to 256 known trips are unrolled, and more run as a loop. With scan outputs or "
             "sequences the trips decide "
             "a shape, and up to 65536 are unrolled."},
    {"Scan", scan, .inputs = {0, TW_ONNX_MANY}, .has_bodies = true,
     .note = "Unrolled, up to 65536 trips."},
};
TW_ONNX_FAMILY(control, "Control flow", rows);
