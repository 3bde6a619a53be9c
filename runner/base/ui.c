#include "runner/base/ui.h"

#include "runner/base/text.h"

#include <sys/ioctl.h>
#include <unistd.h>

gboolean ui_is_terminal(FILE *stream)
{
    return isatty(fileno(stream)) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

gboolean ui_has_unicode(void)
{
    return g_get_charset(NULL);
}

const char *ui_style(FILE *stream, Style style)
{
    static const char *const sequences[] = {
        [STYLE_PLAIN] = "\033[0m", [STYLE_BOLD] = "\033[1m",  [STYLE_DIM] = "\033[2m",
        [STYLE_GOOD] = "\033[32m", [STYLE_WARN] = "\033[33m", [STYLE_BAD] = "\033[31m",
    };
    const char *no_color = g_getenv("NO_COLOR");
    return ui_is_terminal(stream) && !(no_color && *no_color) ? sequences[style] : "";
}

void ui_clear(Ui *ui)
{
    if (ui->status_shown)
        fputs("\r\033[K", stderr);
    ui->status_shown = FALSE;
}

/* Runs that share the terminal have prefixes, and would overwrite each other's status. */
static gboolean has_status_line(const Ui *ui)
{
    return !ui->sink && !ui->prefix && ui_is_terminal(stderr);
}

static void show_line(Ui *ui, const char *text)
{
    g_autofree char *line = g_strconcat(ui->prefix ? ui->prefix : "", text, NULL);
    g_autofree char *safe = text_safe_lines(line);
    ui_clear(ui);
    if (ui->sink)
        ui->sink(safe, ui->sink_data);
    else
        fprintf(stderr, "%s\n", safe);
}

static void show_status(Ui *ui, const char *text)
{
    struct winsize size = {0};
    gboolean sized = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1;
    guint columns = sized ? size.ws_col - 1 : 79;
    g_autofree char *safe = text_safe(text);
    while (text_width(safe) > columns)
        *g_utf8_prev_char(safe + strlen(safe)) = '\0';
    fprintf(stderr, "\r%s\033[K", safe);
    ui->status_shown = TRUE;
}

void ui_progress_line(const char *line, void *data)
{
    Ui *ui = data;
    if (ui->quiet)
        return;
    if (has_status_line(ui))
        show_status(ui, line);
    else
        show_line(ui, line);
}

void ui_progress(Ui *ui, const char *format, ...)
{
    g_autofree char *text = TEXT_FORMAT_REST(format);
    ui_progress_line(text, ui);
}

void ui_tick(Ui *ui, const char *format, ...)
{
    if (ui->quiet || !has_status_line(ui))
        return;
    g_autofree char *text = TEXT_FORMAT_REST(format);
    show_status(ui, text);
}

void ui_note(Ui *ui, const char *format, ...)
{
    g_autofree char *text = TEXT_FORMAT_REST(format);
    show_line(ui, text);
}
