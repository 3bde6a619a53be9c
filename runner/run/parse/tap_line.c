#include "runner/run/parse/tap_line.h"

#include "runner/base/text.h"

#define DIGITS "0123456789"
#define BLANKS " \t"

static gboolean take(const char **text, const char *prefix)
{
    gboolean found = g_str_has_prefix(*text, prefix);
    *text += found ? strlen(prefix) : 0;
    return found;
}

static gboolean ends_word(const char *text)
{
    return !*text || strchr(BLANKS, *text);
}

/* A number that is a word of its own, or -1. */
static gint64 take_number(const char **text)
{
    size_t length = strspn(*text, DIGITS);
    if (length == 0 || !(ends_word(*text + length) || strchr("#:", (*text)[length])))
        return -1;
    gint64 number = g_ascii_strtoll(*text, NULL, 10);
    *text += length + strspn(*text + length, BLANKS ":");
    return number;
}

/* "[   12.345678] ", with which KUnit's results come out of dmesg. */
static const char *skip_time_stamp(const char *text)
{
    const char *rest = text;
    if (!take(&rest, "["))
        return text;
    rest += strspn(rest, " ." DIGITS);
    return rest > text + 1 && take(&rest, "] ") ? rest : text;
}

/* Sets @rest to what follows the directive's word. */
static TapDirective find_directive(const char *comment, const char **rest)
{
    static const struct {
        const char *word;
        TapDirective directive;
    } words[] = {
        {"SKIP", DIRECTIVE_SKIP},   {"SKIPPED", DIRECTIVE_SKIP}, {"TODO", DIRECTIVE_TODO},
        {"XFAIL", DIRECTIVE_XFAIL}, {"XPASS", DIRECTIVE_XPASS},  {"TIMEOUT", DIRECTIVE_ABORT},
        {"ERROR", DIRECTIVE_ABORT},
    };

    comment += strspn(comment, BLANKS);
    size_t length = strcspn(comment, BLANKS ":,");
    *rest = comment + length + strspn(comment + length, BLANKS ":,");
    for (guint i = 0; i < G_N_ELEMENTS(words); i++) {
        /* KTAP's own two are ordinary words in a comment of TAP's. */
        gboolean exact = words[i].directive == DIRECTIVE_ABORT;
        if (strlen(words[i].word) == length &&
            (exact ? strncmp : g_ascii_strncasecmp)(comment, words[i].word, length) == 0)
            return words[i].directive;
    }
    *rest = comment;
    return DIRECTIVE_NONE;
}

/* The "#" of the first directive, or else of the first comment. "bug #12" has neither. */
static const char *find_comment(const char *text)
{
    const char *comment = NULL, *rest;

    for (const char *mark = text; (mark = strchr(mark, '#')); mark++) {
        if (mark > text && !strchr(BLANKS, mark[-1]))
            continue;
        if (find_directive(mark + 1, &rest))
            return mark;
        if (!comment && ends_word(mark + 1))
            comment = mark;
    }
    return comment;
}

static char *unescape(const char *text, size_t size)
{
    GString *plain = g_string_sized_new(size);

    for (size_t i = 0; i < size; i++) {
        i += text[i] == '\\' && i + 1 < size && (text[i + 1] == '#' || text[i + 1] == '\\');
        g_string_append_c(plain, text[i]);
    }
    g_strstrip(plain->str);
    return g_string_free(plain, !*plain->str);
}

static void parse_description(TapLine *line, const char *text)
{
    if (*text == '-' && ends_word(text + 1))
        text++;
    const char *mark = find_comment(text), *reason = "";
    line->name = unescape(text, mark ? (size_t)(mark - text) : strlen(text));
    line->comment = mark ? unescape(mark + 1, strlen(mark + 1)) : NULL;
    if (!line->comment)
        return;
    line->directive = find_directive(line->comment, &reason);
    if (g_str_has_prefix(line->comment, "exit=") && !line->ok &&
        !g_str_equal(line->comment, "exit=1"))
        line->directive = DIRECTIVE_ABORT;
    /* kselftest puts the name after the directive. */
    if (!line->name && *reason)
        line->name = g_strdup(reason);
}

static TapLineKind parse_body(TapLine *line, const char *text)
{
    if (take(&text, "TAP version ")) {
        return g_strv_contains(WORDS("12", "13", "14"), text) ? TAP_VERSION : TAP_MALFORMED;
    }
    if (take(&text, "KTAP version "))
        return take_number(&text) >= 0 && !*text ? TAP_VERSION : TAP_MALFORMED;
    if (g_ascii_strncasecmp(text, "Bail out!", strlen("Bail out!")) == 0)
        return TAP_BAIL_OUT;
    if (take(&text, "1..")) {
        if (*text == '.')
            return TAP_TEXT;
        line->number = take_number(&text);
        if (line->number < 0 || (*text && *text != '#'))
            return TAP_MALFORMED;
        line->comment = *text ? unescape(text + 1, strlen(text + 1)) : NULL;
        return TAP_PLAN;
    }
    line->ok = !take(&text, "not ");
    if (!take(&text, "ok") || !(ends_word(text) || (!line->ok && !g_ascii_isalpha(*text))))
        return TAP_TEXT;
    text += strspn(text, BLANKS);
    line->number = take_number(&text);
    parse_description(line, text);
    return TAP_RESULT;
}

void tap_line_parse(TapLine *line, const char *text)
{
    text = skip_time_stamp(text);
    size_t width = strspn(text, BLANKS "#");
    *line = (TapLine){.text = text,
                      .body = text + width,
                      .in_comment = memchr(text, '#', width) != NULL,
                      .number = -1};
    line->kind = parse_body(line, line->body);
}

void tap_line_clear(TapLine *line)
{
    g_free(line->name);
    g_free(line->comment);
}
