/* Finding MIOpenDriver lines in logs, scripts and text pasted from elsewhere. */
#include "lines.h"

#include "problem.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LINE_BYTES = 1 << 20, MAX_LINES = 1 << 24 };

/* How many bytes at `text` only separate words. No flag or value holds a quote, a comma or a colour. */
static size_t separator_length(const char *text)
{
    static const char *const wide[] = {"\uFEFF", "\u00A0", "\u200B", "\u2018", "\u2019", "\u201C", "\u201D"};
    if (text[0] == '\033' && text[1] == '[') {
        const size_t length = 2 + strspn(text + 2, "0123456789;");
        return length + (text[length] != '\0');
    }
    for (int i = 0; text[0] & 0x80 && i < COUNT_OF(wide); i++)
        if (strncmp(text, wide[i], strlen(wide[i])) == 0)
            return strlen(wide[i]);
    return (unsigned char)text[0] <= ' ' || strchr("\"'`,;=", text[0]) != NULL;
}

/* Leaves one space between words, and drops the backslash of a flag escaped for the shell, as in -\$. */
static void normalise(char *text)
{
    char *end = text;
    for (const char *at = text; *at != '\0';) {
        const size_t skipped = separator_length(at);
        if (skipped == 0 && !(*at == '\\' && end > text && end[-1] == '-'))
            *end++ = *at;
        else if (skipped > 0 && end > text && end[-1] != ' ')
            *end++ = ' ';
        at += skipped > 0 ? skipped : 1;
    }
    end -= end > text && end[-1] == ' ';
    *end = '\0';
}

static char *next_word(char *word)
{
    word += strcspn(word, " ");
    return word + (*word == ' ');
}

static bool is_flag(const char *word)
{
    return word[0] == '-' && (isalpha((unsigned char)word[word[1] == '-' ? 2 : 1]) ||
                              (word[1] != '\0' && strchr("!@#$%^_", word[1]) != NULL));
}

static bool is_driver(const char *word)
{
    static const char *const endings[] = {"MIOpenDriver", "MIOpenDriver.exe"};
    const size_t length = strcspn(word, " ");
    for (int i = 0; i < COUNT_OF(endings); i++) {
        const size_t ending = strlen(endings[i]);
        if (length >= ending && strncasecmp(word + length - ending, endings[i], ending) == 0)
            return true;
    }
    return false;
}

/* A driver line has two of three signs: the driver's name, a known operation, and a flag after that. An
 * operation alone on its line is one too. */
static char *find_operation(char *text)
{
    bool after_driver = false;
    for (char *word = text; *word != '\0' && *text != '#'; word = next_word(word)) {
        const char *next = next_word(word);
        const bool known = is_operation(word, strcspn(word, " "));
        if (after_driver + known + is_flag(next) >= 2 || (known && word == text && *next == '\0'))
            return word;
        after_driver = is_driver(word);
    }
    return NULL;
}

bool lines_add(line_list *list, const char *file, int64_t number, char *text)
{
    normalise(text);
    char *start = find_operation(text);
    if (start == NULL)
        return false;
    char *end = next_word(start);
    while (strchr("#|&<>", *end) == NULL && strncmp(end, "2>", 2) != 0) /* the rest is for a shell */
        end = next_word(end);
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 64;
        list->lines = allocated(reallocarray(list->lines, (size_t)list->capacity, sizeof *list->lines));
    }
    const size_t length = (size_t)(end - start) - (*end != '\0');
    list->lines[list->count++] = (driver_line){file, number, allocated(strndup(start, length))};
    return true;
}

/* Reads up to a line ending of any system that no backslash escapes, and counts the endings. Returns the
 * length, which is MAX_LINE_BYTES if that did not reach the end. */
static size_t read_line(FILE *source, char *text, int64_t *endings)
{
    size_t length = 0;
    while (length < MAX_LINE_BYTES) {
        const int c = getc_unlocked(source);
        if (c == '\r') {
            const int next = getc_unlocked(source);
            if (next != '\n')
                ungetc(next, source);
        } else if (c != '\n' && c != EOF) {
            text[length++] = (char)(c != '\0' ? c : ' ');
            continue;
        }
        ++*endings;
        while (length > 0 && isblank((unsigned char)text[length - 1]))
            length--;
        if (length == 0 || text[length - 1] != '\\')
            break;
        text[length - 1] = ' ';
    }
    text[length] = '\0';
    return length;
}

int lines_read(line_list *list, const char *file, FILE *source)
{
    static char text[MAX_LINE_BYTES + 1];
    const char *name = file != NULL ? file : "standard input";
    const int before = list->count;
    for (int64_t endings = 0; !feof(source);) {
        const int64_t number = endings + 1;
        if (read_line(source, text, &endings) == MAX_LINE_BYTES)
            return complain(STATUS_BAD_INPUT, "%s: line %" PRId64 " is 1 MiB or longer", name, number);
        if (ferror(source))
            return complain(STATUS_BAD_INPUT, "%s: %s", name, strerror(errno));
        if (list->count == MAX_LINES)
            return complain(STATUS_BAD_INPUT, "%s: more than %d driver lines", name, MAX_LINES);
        lines_add(list, file, number, text);
    }
    if (list->count == before)
        return complain(STATUS_BAD_INPUT,
                        "%s: found no MIOpenDriver line, such as \"conv -n 8 -c 64\", in it as UTF-8 text",
                        name);
    return STATUS_RIGHT;
}

void lines_free(line_list *list)
{
    for (int i = 0; i < list->count; i++)
        free(list->lines[i].words);
    free(list->lines);
}
