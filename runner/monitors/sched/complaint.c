#include "runner/monitors/sched/complaint.h"

#include <string.h>

#define COMPLAINT_LINES 3
#define COMPLAINT_BYTES 600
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

/* The verifier ends with its complaint, and then lines of statistics. */
static char *verifier_complaint(const char *errors, char *log)
{
    static const char *const statistics[] = {"\nprocessed ", "\nverification time "};
    for (guint i = 0; i < G_N_ELEMENTS(statistics); i++) {
        char *line = g_strrstr(log, statistics[i]);
        if (line)
            *line = '\0';
    }
    g_autofree char *complaint = scheduler_last_lines(log, 1, "");
    g_auto(GStrv) around = g_regex_split_simple("prog '(\\w+)': -- BEGIN", errors, G_REGEX_RAW, 0);
    guint count = g_strv_length(around);
    return g_strdup_printf("the verifier rejected %s: %.*s",
                           count >= 3 ? around[count - 2] : "a program", COMPLAINT_BYTES,
                           complaint);
}

char *scheduler_complaint(const char *errors)
{
    g_autofree char *log = scheduler_verifier_log(errors);
    if (log && !g_str_has_prefix(log, "processed "))
        return verifier_complaint(errors, log);
    g_autofree char *lines = scheduler_last_lines(errors, COMPLAINT_LINES, "; ");
    return *lines ? g_strdup_printf("it said: %.*s", COMPLAINT_BYTES, lines) : NULL;
}
