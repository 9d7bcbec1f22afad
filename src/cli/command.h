/* A command of the program. commands/NAME.c defines the constant tw_command_NAME. */
#ifndef TW_CLI_COMMAND_H
#define TW_CLI_COMMAND_H

#include <tilewright/report.h>

/* The operand becomes the job's model and the options its options. The command then performs the
 * action of its own name, and prints the report. */
typedef struct {
    const char *name;
    const char *operand;  /* "MODEL", "[NAME]" if it is optional, or NULL */
    const char *required; /* options that must be given, with spaces between; may be NULL */
    const char *summary;  /* one line */
    const char *help;     /* what it does, and examples */
} tw_command;

#define TW_ENTRY(name) extern const tw_command tw_command_##name;
#include "registry/commands.inc"
#undef TW_ENTRY

#endif
