/* Prints the man page, from the commands' own tables. */
#include "cli/cli.h"

#include <stdio.h>
#include <string.h>

/* Roff would typeset these, or take them for requests. */
static const char *const escapes[128] = {['-'] = "\\-",   ['\\'] = "\\e",  ['\''] = "\\(aq",
                                         ['`'] = "\\(ga", ['^'] = "\\(ha", ['~'] = "\\(ti"};

static void print_span(const char *text, size_t length) {
    if (*text == '.')
        fputs("\\&", stdout);
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)text[i];
        if (byte < 128 && escapes[byte])
            fputs(escapes[byte], stdout);
        else
            putchar(byte);
    }
}

static void print_between(const char *before, const char *text, const char *after) {
    fputs(before, stdout);
    print_span(text, strlen(text));
    fputs(after, stdout);
}

/* Indented lines are examples, which keep their line breaks. */
static void print_paragraphs(const char *text) {
    while (*text) {
        size_t length = strcspn(text, "\n");
        bool is_example = *text == ' ';
        fputs(length == 0 ? ".PP" : is_example ? ".EX\n" : "", stdout);
        print_span(text, length);
        fputs(is_example ? "\n.EE\n" : "\n", stdout);
        text += length + (text[length] == '\n');
    }
}

static void print_option(const tw_command *command, const tw_option *option) {
    puts(".TP");
    if (option->letter)
        printf("\\fB\\-%c\\fR, ", option->letter);
    print_between("\\fB\\-\\-", option->name, "\\fR");
    if (option->value)
        print_between(" \\fI", option->value, option->repeats ? "\\fR..." : "\\fR");
    print_between(cli_requires(command, option) ? " (required)\n" : "\n",
                  option->help ? option->help : "", "\n");
}

static void print_command(const tw_command *command) {
    print_between(".SH \"tilewright ", command->name, command->operand ? " " : "");
    print_between("", command->operand ? command->operand : "", "\"\n");
    print_paragraphs(command->help);
    const tw_option *option;
    const char *models, *heading = NULL;
    for (int i = 0; (option = cli_option_at(command, i, &models)); i++) {
        if (models != heading)
            print_between(".SS For ", heading = models, "\n");
        print_option(command, option);
    }
}

int main(void) {
    printf(".TH TILEWRIGHT 1 \"\" \"tilewright %s\"\n", tw_version());
    puts(".nh\n.ad l\n"
         ".SH NAME\ntilewright \\- compile models for AI accelerators, and simulate them\n"
         ".SH SYNOPSIS\n\\fBtilewright\\fR \\fICOMMAND\\fR [\\fIARGUMENTS\\fR]\n.br\n"
         "\\fBtilewright\\fR [\\fICOMMAND\\fR] \\fB\\-\\-help\\fR\n.br\n"
         "\\fBtilewright \\-\\-version\\fR\n"
         ".SH COMMANDS");
    for (const tw_command *const *command = cli_commands; *command; command++) {
        print_between(".TP 11\n.B ", (*command)->name, "\n");
        print_paragraphs((*command)->summary);
    }
    for (const tw_command *const *command = cli_commands; *command; command++)
        print_command(*command);
    puts(".SH EXIT STATUS\n"
         "0 on success, 1 for a refusal or a failed check, and 2 for wrong usage.\n"
         ".SH SEE ALSO\n"
         "The manual in \\fIshare/doc/tilewright\\fR, starting with \\fItutorial.md\\fR.");
    return cli_finish(CLI_SUCCESS);
}
