/* Kernel classes: the engines of a stage that can share one source. */
#ifndef TW_TARGETS_TENSIX_CLASSES_H
#define TW_TARGETS_TENSIX_CLASSES_H

#include "chip/cover.h"
#include "tile/engine.h"

typedef struct {
    int core;
    int64_t *arguments; /* a value for each of the class's */
} tw_class_member;

/* Members have one signature: equal operations, but for the values of their arguments. An engine
 * has the same NoC on every core, so a class is also one launch. */
typedef struct {
    tw_core_engine engine;
    const char *name;          /* "dm0_a_send_writer"; unique in its stage */
    tw_engine_program program; /* of the first member */
    TW_LIST(tw_class_member) members;
    tw_rectangles rectangles;
} tw_kernel_class;

typedef TW_LIST(tw_kernel_class) tw_kernel_classes;

/* Each engine of each core of a verified stage is in one class. They are ordered by engine, and
 * then by first member. */
tw_kernel_classes tw_classes_of(tw_arena *arena, const tw_program *program, const tw_stage *stage);

/* Expands every class with each member's arguments, and fails unless that gives just the operations
 * that the stage gives that member. */
tw_status tw_prove_classes(tw_arena *arena, const tw_program *program, const tw_stage *stage,
                           const tw_kernel_classes *classes, tw_error *err);

typedef TW_LIST(int64_t) tw_words;

/* Appends all that an operation is, except its expressions. */
void tw_sign_operation(tw_arena *arena, const tw_statement *statement, tw_words *words);

/* Sets each class's name, from what it does. */
void tw_name_classes(tw_arena *arena, const tw_program *program, tw_kernel_classes *classes);

/* A buffer's name as part of an identifier: short, in lower case, less any "_12" at its end. */
const char *tw_name_stem(tw_arena *arena, const char *name);

#endif
