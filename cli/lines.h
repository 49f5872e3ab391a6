/* Finding MIOpenDriver lines in text. */
#ifndef CLI_LINES_H
#define CLI_LINES_H

#include "cli.h"

#include <stdio.h>

typedef struct driver_line {
    const char *file; /* NULL for arguments and standard input */
    int64_t number;
    char *words; /* the operation and its flags, with one space between each two */
} driver_line;

typedef struct line_list {
    int count, capacity;
    driver_line *lines;
} line_list;

/* Appends the driver line within `text`, which it overwrites. False if there is none. */
bool lines_add(line_list *list, const char *file, int64_t number, char *text);

/* Appends those of a whole file, and returns an exit status. */
int lines_read(line_list *list, const char *file, FILE *source);

void lines_free(line_list *list);

#endif
