#include "runner/commands/debug/dashboard/dashboard.h"

#include "runner/base/text.h"
#include "runner/commands/debug/dashboard/panels.h"
#include "runner/commands/debug/motion.h"
#include "runner/commands/debug/verbs/commands.h"
#include "runner/commands/exec/terminal.h"

#include <curses.h>
#include <poll.h>
#include <unistd.h>

#define REFRESH_US (250 * G_TIME_SPAN_MILLISECOND)
#define OVERVIEW (-1)
#define HELP_PAGE (-2)
#define TOP_ROWS 1
#define BOTTOM_ROWS 3
#define ESCAPE 0x1b
#define ESCAPE_DELAY_MS 50
/* Leaves the alternate screen, and shows the cursor, on any terminal of xterm's kind. */
#define SCREEN_RESET "\033[?1049l\033[?25h\033[?1l\033>\033[m"

static const char *const step_lengths[] = {"1ms", "10ms", "100ms", "1s"};

static const char *const help_lines[] = {
    "KEYS",
    "space         freeze the guest, or let it run",
    "f, c          freeze; continue",
    "s             run for one step of guest time, then freeze",
    "b             go back by one step, under --seed",
    "+, -          a longer or a shorter step",
    "m             the next pressure metric, for the trends",
    "0, Esc        the overview",
    "1 to 9        one panel, on the whole screen",
    "arrows, PgUp, PgDn, Home, End     scroll it",
    ":, Enter      the prompt; its command \"view\" comes back here",
    "q             quit",
    NULL,
};

typedef struct {
    Debugger *debugger;
    int page;        /* a panel's index, OVERVIEW or HELP_PAGE */
    int row, column; /* how far the page is scrolled; a row of G_MAXINT follows its end */
    int last_first;  /* the row that was drawn first */
    PsiMetric metric;
    guint step;
    GPtrArray *news; /* told again on the normal screen afterwards */
    char *message;
    gint64 drawn_us;
    gboolean wants_prompt;
} Dashboard;

/* Where @text leaves the screen. */
static const char *visible_end(const char *text)
{
    for (int width = 0; *text; text = g_utf8_next_char(text)) {
        width += g_unichar_iswide(g_utf8_get_char(text)) ? 2 : 1;
        if (width > MAX(COLS, 2))
            break;
    }
    return text;
}

/* Takes @lines. */
static char **wrap(char **lines)
{
    g_autoptr(GStrvBuilder) wrapped = g_strv_builder_new();
    for (char **line = lines; *line; line++) {
        const char *rest = *line;
        do {
            g_autofree char *piece = g_strndup(rest, visible_end(rest) - rest);
            g_strv_builder_add(wrapped, piece);
            rest += strlen(piece);
        } while (*rest);
    }
    g_strfreev(lines);
    return g_strv_builder_end(wrapped);
}

/* Pads the line to the screen's width, and cuts it there. */
static void draw_line(int y, attr_t attributes, const char *text, int skip)
{
    for (; skip > 0 && *text; skip--)
        text = g_utf8_next_char(text);
    attrset(attributes);
    mvhline(y, 0, ' ' | attributes, COLS);
    mvaddnstr(y, 0, text, visible_end(text) - text);
    attrset(A_NORMAL);
}

/* Draws the heading and @height - 1 rows from the one numbered @first, which it corrects. */
static int draw_panel(const Dashboard *board, char **lines, int y, int height, int first)
{
    int rows = (int)g_strv_length(lines) - 1, room = height - 1;
    if (height < 1)
        return 0;
    first = CLAMP(first, 0, MAX(rows - room, 0));
    draw_line(y, A_REVERSE, lines[0], board->column);
    for (int i = 0; i < room && first + i < rows; i++)
        draw_line(y + 1 + i, A_NORMAL, lines[1 + first + i], board->column);
    g_autofree char *hidden = g_strdup_printf(" +%d", rows - room);
    if (rows > room && (int)(strlen(lines[0]) + strlen(hidden)) <= COLS) {
        attrset(A_REVERSE);
        mvaddstr(y, COLS - strlen(hidden), hidden);
        attrset(A_NORMAL);
    }
    return first;
}

static void draw_overview(const Dashboard *board, int height)
{
    /* Rows are dealt out in rounds, this many to each panel that still has use for them. */
    static const int portions[OVERVIEW_PANEL_COUNT] = {3, 2, 2, 1, 1};
    char **lines[OVERVIEW_PANEL_COUNT];
    int wanted[OVERVIEW_PANEL_COUNT], given[OVERVIEW_PANEL_COUNT];
    for (guint i = 0; i < OVERVIEW_PANEL_COUNT; i++) {
        lines[i] = panel_lines(&dashboard_panels[i], board->debugger, board->metric);
        wanted[i] = g_strv_length(lines[i]);
        given[i] = height > 0 ? 1 : 0; /* its heading */
        height -= given[i];
    }
    for (int round = 0, rounds = height; round < rounds; round++) {
        for (guint i = 0; i < OVERVIEW_PANEL_COUNT; i++) {
            int more = MIN(MIN(portions[i], wanted[i] - given[i]), height);
            given[i] += more;
            height -= more;
        }
    }
    for (int i = 0, y = TOP_ROWS; i < OVERVIEW_PANEL_COUNT; y += given[i++]) {
        draw_panel(board, lines[i], y, given[i], dashboard_panels[i].shows_end ? G_MAXINT : 0);
        g_strfreev(lines[i]);
    }
}

static void draw_page(Dashboard *board, int height)
{
    g_auto(GStrv) lines = board->page == HELP_PAGE ? g_strdupv((char **)help_lines)
                                                   : panel_lines(&dashboard_panels[board->page],
                                                                 board->debugger, board->metric);
    if (board->page >= 0 && dashboard_panels[board->page].is_prose)
        lines = wrap(lines);
    int first = draw_panel(board, lines, TOP_ROWS, height, board->row);
    gboolean at_end = first + height >= (int)g_strv_length(lines);
    board->row = at_end && board->row > 0 ? G_MAXINT : first;
    board->last_first = first;
}

static void draw_frame(const Dashboard *board)
{
    const Debugger *debugger = board->debugger;
    const Run *run = debugger->run;
    const char *name = run ? run_view(run)->scenario->name : debugger->snapshot->notes.scenario;
    const char *release = run ? run_view(run)->release : debugger->snapshot->notes.release;
    g_autofree char *state = g_ascii_strup(debugger_state(debugger), -1);
    g_autofree char *title =
        g_strdup_printf("%-8s %.3f s%s  %s  %s", state, debugger_now_us(debugger) / 1e6,
                        run && run_view(run)->status->verdict == VERDICT_FAIL ? "  FAILED" : "",
                        name ? name : "", release ? release : "");
    g_autofree char *safe = text_safe(title);
    draw_line(0, A_BOLD, safe, 0);

    g_autoptr(GString) pages = g_string_new("0 overview");
    for (guint i = 0; i < PANEL_COUNT; i++)
        g_string_append_printf(pages, " %u %s", i + 1, dashboard_panels[i].name);
    g_autofree char *keys =
        g_strdup_printf("f freeze  c continue  s step %s  +/-  m metric  : prompt  ? help  q quit",
                        step_lengths[board->step]);
    draw_line(LINES - 3, A_BOLD, board->message ? board->message : "", 0);
    draw_line(LINES - 2, A_NORMAL, pages->str, 0);
    draw_line(LINES - 1, A_REVERSE, run ? keys : "m metric  : prompt  ? help  q quit", 0);
}

static void set_message(Dashboard *board, const char *text)
{
    g_autofree char *first_line = text_first_line(text);
    g_free(board->message);
    board->message = text_safe(first_line);
}

static void draw(Dashboard *board)
{
    TerminalSize size = terminal_size();
    if (is_term_resized(size.rows, size.columns))
        resizeterm(size.rows, size.columns);
    erase();
    int height = LINES - TOP_ROWS - BOTTOM_ROWS;
    if (board->page == OVERVIEW)
        draw_overview(board, height);
    else
        draw_page(board, height);
    debugger_settle(board->debugger);
    for (char *news; (news = debugger_take_news(board->debugger));) {
        set_message(board, news);
        g_ptr_array_add(board->news, news);
    }
    draw_frame(board);
    refresh();
    board->drawn_us = g_get_monotonic_time();
}

static void call(Dashboard *board, const char *command, const char *argument)
{
    g_autofree char *line = g_strjoin(" ", command, argument, NULL);
    g_autoptr(GError) error = NULL;
    if (!commands_call(board->debugger, line, &(SectionOut){0}, &error))
        set_message(board, error->message);
}

static void open_page(Dashboard *board, int page)
{
    board->page = page;
    board->column = 0;
    board->row = page >= 0 && dashboard_panels[page].shows_end ? G_MAXINT : 0;
}

static void press_to_move(Dashboard *board, int key)
{
    int screenful = LINES - TOP_ROWS - BOTTOM_ROWS - 1;
    int rows = (key == KEY_DOWN || key == 'j') - (key == KEY_UP || key == 'k') +
               ((key == KEY_NPAGE) - (key == KEY_PPAGE)) * screenful;
    if (rows)
        board->row = MAX(board->last_first + rows, 0);
    if (key == KEY_HOME || key == KEY_END)
        board->row = key == KEY_HOME ? 0 : G_MAXINT;
    board->column = MAX(board->column + ((key == KEY_RIGHT) - (key == KEY_LEFT)) * COLS / 4, 0);
    if (key == ESCAPE || key == '0')
        open_page(board, OVERVIEW);
    if (key >= '1' && key < '1' + PANEL_COUNT)
        open_page(board, key - '1');
}

static void press(Dashboard *board, int key)
{
    switch (key) {
    case ' ':
        call(board, board->debugger->running ? "freeze" : "continue", NULL);
        break;
    case 'f':
        call(board, "freeze", NULL);
        break;
    case 'c':
    case 'r':
        call(board, "continue", NULL);
        break;
    case 's':
        call(board, "step", step_lengths[board->step]);
        break;
    case 'b':
        call(board, "back", step_lengths[board->step]);
        break;
    case '+':
        board->step = MIN(board->step + 1, G_N_ELEMENTS(step_lengths) - 1);
        break;
    case '-':
        board->step -= board->step > 0;
        break;
    case 'm':
        board->metric = (board->metric + 1) % PSI_METRIC_COUNT;
        break;
    case '?':
    case 'h':
        open_page(board, board->page == HELP_PAGE ? OVERVIEW : HELP_PAGE);
        break;
    case ':':
    case '\n':
        board->wants_prompt = TRUE;
        break;
    case 'q':
        board->debugger->wants_quit = TRUE;
        break;
    default:
        press_to_move(board, key);
    }
}

static gboolean is_open(const Dashboard *board)
{
    return !board->wants_prompt && !board->debugger->wants_quit;
}

static void show(Dashboard *board)
{
    Debugger *debugger = board->debugger;
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    draw(board);
    while (is_open(board)) {
        Wake wake = debugger_wait(debugger, REFRESH_US);
        struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
        if (wake == WAKE_INPUT && poll(&input, 1, 0) > 0 && (input.revents & (POLLHUP | POLLERR)))
            debugger->wants_quit = TRUE;
        for (int key; wake == WAKE_INPUT && is_open(board) && (key = getch()) != ERR;)
            press(board, key);
        /* Ctrl-C freezes a guest that runs, and otherwise quits. */
        if (wake == WAKE_INTERRUPT)
            press(board, debugger->running ? 'f' : 'q');
        if (is_open(board) &&
            (wake != WAKE_OTHER || g_get_monotonic_time() - board->drawn_us >= REFRESH_US))
            draw(board);
    }
}

gboolean dashboard_run(Debugger *debugger, GError **error)
{
    debugger->wants_dashboard = FALSE;
    g_autoptr(TerminalGuard) guard = terminal_guard_new(SCREEN_RESET);
    SCREEN *screen = newterm(NULL, stdout, stdin);
    gboolean capable = screen && tigetstr("cup");
    g_autoptr(GPtrArray) news = g_ptr_array_new_with_free_func(g_free);
    Dashboard board = {.debugger = debugger, .page = OVERVIEW, .step = 1, .news = news};
    if (capable)
        show(&board);
    if (screen) {
        endwin();
        delscreen(screen);
    }
    for (guint i = 0; i < news->len; i++)
        fprintf(stderr, "%s\n", (char *)news->pdata[i]);
    g_free(board.message);
    return capable || runner_fail(error, RUNNER_ERROR_USAGE,
                                  "this terminal cannot draw the view; check the variable TERM");
}
