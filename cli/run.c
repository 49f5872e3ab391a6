/* pumice run: gathering driver lines, running them in turn, and reporting. */
#include "lines.h"
#include "measure.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const direction_names[DIRECTIONS + 1] = {
    "forward", "backward_data", "backward_weights", NULL /* of an operation whose flags are unknown */};
static const char *const outcome_names[OUTCOMES] = {"ok", "wrong", "failed", "skipped", "bad"};

typedef struct batch {
    const options *given;
    pumice_stream *stream;
    const driver_line *line; /* the current one */
    bool headed;             /* the table's heading is printed */
    int totals[OUTCOMES];
} batch;

static json_object *start_object(const batch *b, const problem *p, int direction)
{
    json_object *object = allocated(json_object_new_object());
    json_add_text(object, "file", b->line->file);
    json_add_count(object, "line", b->line->number);
    json_add_text(object, "op", p->name);
    json_add_text(object, "direction", direction_names[direction]);
    json_add_text(object, "dtype", p->dtype != PUMICE_NO_DTYPE ? pumice_dtype_name(p->dtype) : NULL);
    json_object *description = p->input_count > 0 ? allocated(json_object_new_object()) : NULL;
    if (description != NULL)
        p->operation->describe(p, description);
    json_object_object_add(object, "problem", description);
    return object;
}

static bool has_run(const measurement *m)
{
    return m->outcome == OUTCOME_OK || m->outcome == OUTCOME_WRONG;
}

static void print_object(const batch *b, const problem *p, int direction, const measurement *m)
{
    json_object *object = start_object(b, p, direction);
    const bool ran = has_run(m);
    json_add_text(object, "device", pumice_device_describe(pumice_stream_device(b->stream))->name);
    json_add_text(object, "solver", ran ? m->solver : NULL);
    json_add_number(object, "ms", ran ? m->seconds * 1e3 : NAN);
    json_add_number(object, "gflops", ran ? m->flops / m->seconds * 1e-9 : NAN);
    json_add_number(object, "error", ran ? m->error : NAN);
    json_object_object_add(object, "workspace_bytes",
                           ran ? json_object_new_uint64(m->workspace_bytes) : NULL);
    json_object_object_add(object, "ok", json_object_new_boolean(m->outcome == OUTCOME_OK));
    json_add_text(object, "status", outcome_names[m->outcome]);
    json_add_text(object, "reason", m->outcome != OUTCOME_OK ? m->message : NULL);
    json_print(object);
}

static void print_row(batch *b, const problem *p, int direction, const measurement *m)
{
    if (!b->headed)
        printf("%5s  %-7s %-16s %-16s %10s %8s %8s  %-7s  %s\n", "line", "op", "direction", "solver", "ms",
               "GFLOP/s", "error", "result", "problem");
    b->headed = true;
    printf("%5" PRId64 "  %-7s %-16s ", b->line->number, p->name,
           direction < DIRECTIONS ? direction_names[direction] : "-");
    if (has_run(m))
        printf("%-16s %10.4f %8.1f %8.1e", m->solver, m->seconds * 1e3, m->flops / m->seconds * 1e-9,
               m->error);
    else
        printf("%-16s %10s %8s %8s", "-", "-", "-", "-");
    printf("  %-7s  %s\n", outcome_names[m->outcome], has_run(m) ? m->description : m->message);
}

static void show_progress(const batch *b, int done, int count)
{
    if (!b->given->list && isatty(STDERR_FILENO))
        fprintf(stderr, "[%d/%d] line %" PRId64 ": %.50s\r", done + 1, count, b->line->number,
                b->line->words);
}

static void clear_progress(void)
{
    if (isatty(STDERR_FILENO))
        fputs("\033[K", stderr);
}

static void tally(batch *b, outcome how, const char *message)
{
    const char *file = b->line->file;
    clear_progress();
    b->totals[how]++;
    if (how != OUTCOME_OK && how != OUTCOME_SKIPPED)
        complain(0, "%s%sline %" PRId64 ": %s", file != NULL ? file : "", file != NULL ? ", " : "",
                 b->line->number, message);
}

static void run_direction(batch *b, const problem *p, int direction)
{
    const bool runs = direction == FORWARD && p->message[0] == '\0';
    if (b->given->list) {
        if (runs && b->given->json)
            json_print(start_object(b, p, direction));
        else if (runs)
            puts(b->line->words);
        return;
    }
    measurement m = {.outcome = OUTCOME_SKIPPED, .message = "only the forward direction is supported"};
    if (runs)
        m = measure(b->stream, p, b->given->solver);
    else if (p->message[0] != '\0')
        memcpy(m.message, p->message, sizeof m.message);
    tally(b, m.outcome, m.message);
    if (m.outcome == OUTCOME_BAD)
        return;
    if (b->given->json)
        print_object(b, p, direction, &m);
    else
        print_row(b, p, direction, &m);
    fflush(stdout);
}

static void run_line(batch *b)
{
    char *words = allocated(strdup(b->line->words));
    problem p;
    if (!problem_read(words, b->given->batch, &p))
        tally(b, OUTCOME_BAD, p.message);
    else if (p.directions == 0)
        run_direction(b, &p, DIRECTIONS);
    else
        for (int direction = 0; direction < DIRECTIONS; direction++)
            if (p.directions & 1U << direction)
                run_direction(b, &p, direction);
    free(words);
}

static int run_lines(batch *b, const line_list *list)
{
    for (int i = 0; i < list->count && !ferror(stdout); i++) {
        b->line = &list->lines[i];
        show_progress(b, i, list->count);
        run_line(b);
    }
    const int *totals = b->totals;
    if (b->headed && list->count > 1)
        printf("%d ok, %d wrong, %d failed, %d skipped, %d bad\n", totals[OUTCOME_OK], totals[OUTCOME_WRONG],
               totals[OUTCOME_FAILED], totals[OUTCOME_SKIPPED], totals[OUTCOME_BAD]);
    fflush(stdout);
    if (totals[OUTCOME_BAD] > 0)
        return STATUS_BAD_INPUT;
    if (totals[OUTCOME_WRONG] + totals[OUTCOME_FAILED] > 0)
        return STATUS_FAILED;
    if (totals[OUTCOME_OK] == 0 && totals[OUTCOME_SKIPPED] > 0)
        return complain(STATUS_FAILED, "nothing ran: every problem was skipped");
    return STATUS_RIGHT;
}

static int read_file(const char *name, line_list *list)
{
    if (strcmp(name, "-") == 0) {
        if (isatty(STDIN_FILENO))
            complain(0, "paste MIOpenDriver lines, then press Ctrl-D");
        return lines_read(list, NULL, stdin);
    }
    FILE *source = fopen(name, "re");
    if (source == NULL)
        return complain(STATUS_BAD_INPUT, "%s: %s", name, strerror(errno));
    const int status = lines_read(list, name, source);
    fclose(source);
    return status;
}

static bool read_arguments(const options *given, line_list *list)
{
    char *text = NULL;
    size_t length = 0;
    FILE *joined = allocated(open_memstream(&text, &length));
    for (int i = 0; i < given->word_count; i++)
        fprintf(joined, "%s ", given->words[i]);
    fclose(joined);
    const bool found = lines_add(list, NULL, 1, allocated(text));
    free(text);
    return found;
}

/* Arguments are files if they all exist, and otherwise a driver line if they hold one. */
static int gather_lines(const options *given, line_list *list)
{
    const char *missing = NULL;
    const char *option = NULL;
    for (int i = given->word_count - 1; i >= 0; i--) {
        const char *word = given->words[i];
        struct stat file;
        if (strcmp(word, "-") != 0 && (stat(word, &file) != 0 || S_ISDIR(file.st_mode))) {
            missing = word;
            option = word[0] == '-' ? word : option;
        }
    }
    if (missing != NULL && read_arguments(given, list))
        return STATUS_RIGHT;
    if (option != NULL)
        return complain(STATUS_BAD_INPUT,
                        "\"%s\" is not a file, an operation or an option; see pumice --help", missing);
    int status = given->word_count == 0 ? read_file("-", list) : STATUS_RIGHT;
    for (int i = 0; i < given->word_count; i++)
        if (read_file(given->words[i], list) != STATUS_RIGHT)
            status = STATUS_BAD_INPUT;
    return status;
}

int command_run(const options *given)
{
    batch b = {.given = given};
    if (!open_stream(given, &b.stream))
        return STATUS_BAD_INPUT;

    line_list list = {0};
    const int reading = gather_lines(given, &list);
    const int running = run_lines(&b, &list);
    lines_free(&list);
    pumice_stream_destroy(b.stream);
    return reading > running ? reading : running;
}
