/* Text for people. Free every result with g_free(). */
#pragma once

#include <glib.h>

/* A list of strings that ends with NULL. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* @text with invalid UTF-8, control characters and direction overrides shown as \xNN or \uNNNN,
 * so that it cannot drive a terminal. The second form keeps newlines and tabs. */
char *text_safe(const char *text);
char *text_safe_lines(const char *text);

/* Sorts by bytes, whatever the locale. */
void text_sort(char **strings, guint count);

/* "850 us", "12.3 ms", "2.40 s". */
char *text_duration(double us);

/* "512 MiB". */
char *text_size(guint64 bytes);

/* @text up to its first newline. */
char *text_first_line(const char *text);

/* @text as one harmless component of a path. */
char *text_file_name(const char *text);

/* @argv as a line for a shell, quoted only where it needs to be. */
char *text_command_line(const char *const *argv);

/* A bar for each of @values, which run from 0 to 1; a space for a NaN. ASCII unless @unicode. */
char *text_sparkline(const double *values, guint count, gboolean unicode);

/* Columns that @text, which is valid UTF-8, takes on a terminal. */
guint text_width(const char *text);

/* In a variadic function: the text that @format and the arguments after it make. */
#define TEXT_FORMAT_REST(format)                                                                   \
    __extension__({                                                                                \
        va_list rest;                                                                              \
        va_start(rest, format);                                                                    \
        char *formatted = g_strdup_vprintf(format, rest);                                          \
        va_end(rest);                                                                              \
        formatted;                                                                                 \
    })
