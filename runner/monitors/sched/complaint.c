#include "runner/monitors/sched/complaint.h"

#include <string.h>

#define COMPLAINT_LINES 3
#define COMPLAINT_BYTES 600
#define SOURCE_BYTES 120
#define REPORT_BEGIN "Verification failed: "
#define LOG_BEGIN "-- BEGIN PROG LOAD LOG --\n"
#define LOG_END "-- END PROG LOAD LOG --"

char *scheduler_last_lines(const char *text, guint count, const char *separator)
{
    GString *lines = g_string_new(NULL);
    for (const char *end = text + strlen(text); end > text && count > 0;) {
        const char *newline = memrchr(text, '\n', end - text);
        const char *start = newline ? newline + 1 : text;
        if (start < end) {
            g_string_prepend(lines, lines->len ? separator : "");
            g_string_prepend_len(lines, start, end - start);
            count--;
        }
        end = newline ? newline : text;
    }
    return g_string_free(lines, FALSE);
}

char *scheduler_verifier_log(const char *errors)
{
    const char *end = g_strrstr(errors, LOG_END);
    if (!end)
        return NULL;
    /* The beginning of a very long log has been dropped. */
    const char *begin = g_strrstr_len(errors, end - errors, LOG_BEGIN);
    begin = begin ? begin + strlen(LOG_BEGIN) : errors;
    return g_strndup(begin, end - begin);
}

/* The first group of the last match of @pattern, or NULL. */
static char *last_match(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    char *found = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_free(found);
        found = g_match_info_fetch(match, 1);
    }
    return found;
}

/* A log is a trace of the path that failed, the error, a report with advice if the kernel makes
 * one, and statistics. */
char *scheduler_verifier_trace(const char *log)
{
    static const char *const after[] = {"\nprocessed ", "\nverification time ",
                                        ("\n" REPORT_BEGIN)};
    char *trace = g_strdup(log);
    for (guint i = 0; i < G_N_ELEMENTS(after); i++) {
        char *line = g_strrstr(trace, after[i]);
        if (line)
            *line = '\0';
    }
    return trace;
}

/* The lines after the trace's last instruction, source line or state. */
static char *verifier_error(const char *log, const char *trace)
{
    g_autofree char *tail = scheduler_last_lines(trace, COMPLAINT_LINES, "\n");
    g_auto(GStrv) lines = g_strsplit(tail, "\n", -1);
    guint first = g_strv_length(lines);
    while (first > 0 &&
           !g_regex_match_simple("^(\\d+: |; |from \\d+ to |\\s*(frame\\d+: )?R\\d+\\w*=)",
                                 lines[first - 1], G_REGEX_RAW, 0))
        first--;
    char *headline = lines[first] ? NULL : last_match("^" REPORT_BEGIN "(.*)", log);
    return headline ? headline : g_strjoinv("; ", lines + first);
}

/* " at FILE:LINE (SOURCE)", or as much of that as the log has. */
static char *verifier_place(const char *log, const char *trace)
{
    g_autofree char *line = last_match("^; (.* @ \\S+:\\d+)$", trace);
    char *mark = line ? g_strrstr(line, " @ ") : NULL;
    if (mark) {
        *mark = '\0';
        return *line ? g_strdup_printf(" at %s (%.*s)", mark + strlen(" @ "), SOURCE_BYTES, line)
                     : g_strdup_printf(" at %s", mark + strlen(" @ "));
    }
    g_autofree char *reported = last_match("^At:\\n  (?:\\S+ @ )?(\\S+:\\d+):\\d+$", log);
    return reported ? g_strconcat(" at ", reported, NULL) : g_strdup("");
}

static char *verifier_complaint(const char *errors, const char *log)
{
    g_autofree char *trace = scheduler_verifier_trace(log);
    g_autofree char *complaint = verifier_error(log, trace), *place = verifier_place(log, trace);
    g_autofree char *name =
        last_match("prog '(\\w+)': (?:-- BEGIN|BPF program load failed)", errors);
    return g_strdup_printf("the verifier rejected %s%s: %.*s", name ? name : "a program", place,
                           COMPLAINT_BYTES, complaint);
}

char *scheduler_complaint(const char *errors)
{
    g_autofree char *log = scheduler_verifier_log(errors);
    if (log && !g_str_has_prefix(log, "processed "))
        return verifier_complaint(errors, log);

    /* libbpf gives the cause once, and then each of its layers says that it has failed. */
    g_autoptr(GRegex) echo = g_regex_new(
        "^libbpf: (failed to load (object|BPF skeleton) |prog '\\w+': failed to load: ).*$",
        G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *causes = g_regex_replace_literal(echo, errors, -1, 0, "", 0, NULL);
    g_autofree char *lines = scheduler_last_lines(causes ? causes : errors, COMPLAINT_LINES, "; ");
    return *lines ? g_strdup_printf("it said: %.*s", COMPLAINT_BYTES, lines) : NULL;
}
