/* Prints the completion script for Bash, from the commands' own tables. The arguments are the names
 * of the preset chips. */
#include "cli/cli.h"

#include <stdio.h>
#include <string.h>

/* A value such as "max|vendor|none" lists its choices. */
static void print_choices(const char *value) {
    if (strcmp(value, "CHIP") == 0) {
        fputs("$chips", stdout);
    } else if (strchr(value, '|')) {
        for (; *value; value++)
            putchar(*value == '|' ? ' ' : *value);
    }
}

static void print_command(const tw_command *command) {
    const tw_option *option;
    const char *models;
    printf("    %s,*,-*) words=\"--help", command->name);
    for (int i = 0; (option = cli_option_at(command, i, &models)); i++)
        printf(" --%s", option->name);
    puts("\" ;;");
    for (int i = 0; (option = cli_option_at(command, i, &models)); i++) {
        if (option->value && (strchr(option->value, '|') || strcmp(option->value, "CHIP") == 0)) {
            printf("    %s,--%s,*) words=\"", command->name, option->name);
            print_choices(option->value);
            puts("\" ;;");
        }
    }
}

int main(int argc, char **argv) {
    fputs("# Bash completion for tilewright. Where no word fits, Bash offers files.\n"
          "_tilewright() {\n    local words= chips=\"",
          stdout);
    for (int i = 1; i < argc; i++)
        printf(" %s", argv[i]);
    fputs("\"\n    case ${COMP_WORDS[1]},$3,$2 in\n"
          "    \"$2,$1,$2\" | help,help,*) words=\"--help --version",
          stdout);
    for (const tw_command *const *command = cli_commands; *command; command++)
        printf(" %s", (*command)->name);
    puts("\" ;;");
    for (const tw_command *const *command = cli_commands; *command; command++)
        print_command(*command);
    puts("    chips,chips,*) words=$chips ;;\n"
         "    esac\n"
         "    COMPREPLY=($(compgen -W \"$words\" -- \"$2\"))\n"
         "}\n"
         "complete -o default -F _tilewright tilewright");
    return cli_finish(CLI_SUCCESS);
}
