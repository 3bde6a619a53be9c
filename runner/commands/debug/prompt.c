#include "runner/commands/debug/prompt.h"

#include "runner/base/text.h"
#include "runner/commands/debug/motion.h"
#include "runner/commands/debug/verbs/commands.h"
#include "runner/commands/exec/terminal.h"

#include <histedit.h>
#include <unistd.h>
#include <wchar.h>

#define HISTORY_LINES 1000
#define LINE_MAX_BYTES 65536
#define LISTED_MAX 300

typedef struct {
    Debugger *debugger;
    EditLine *editor;
    History *history;
    char *history_path;
    char text[64];
    gboolean interrupted;
} Prompt;

static Prompt *prompt_of(EditLine *editor)
{
    void *prompt;
    el_get(editor, EL_CLIENTDATA, &prompt);
    return prompt;
}

static char *prompt_text(EditLine *editor)
{
    Prompt *prompt = prompt_of(editor);
    const Debugger *debugger = prompt->debugger;
    g_autofree char *now = debugger_now_text(debugger);
    g_snprintf(prompt->text, sizeof prompt->text, debugger->running ? "(%s) " : "(%s %ss) ",
               debugger_state(debugger), now);
    return prompt->text;
}

/* libedit reads keys through this, so the run goes on while the user types. */
static int read_key(EditLine *editor, wchar_t *key)
{
    Prompt *prompt = prompt_of(editor);
    mbstate_t state = {0};
    for (;;) {
        Wake wake = debugger_wait(prompt->debugger, -1);
        prompt->interrupted = wake == WAKE_INTERRUPT;
        if (prompt->interrupted)
            return -1;
        /* News goes above the line that is being typed. */
        g_autofree char *news = debugger_take_news(prompt->debugger);
        if (news) {
            fprintf(stderr, "\n%s\n", news);
            commands_print_news(prompt->debugger);
            el_set(editor, EL_REFRESH);
        }
        if (wake != WAKE_INPUT)
            continue;
        char byte;
        if (read(STDIN_FILENO, &byte, 1) != 1)
            return 0;
        size_t used = mbrtowc(key, &byte, 1, &state);
        if (used <= 1)
            return 1;
        if (used == (size_t)-1)
            state = (mbstate_t){0};
    }
}

static void list_words(char **words)
{
    guint count = g_strv_length(words), shown = MIN(count, LISTED_MAX), width = 0;
    for (guint i = 0; i < shown; i++)
        width = MAX(width, strlen(words[i]) + 2);
    guint across = MAX(terminal_size().columns / MAX(width, 1), 1);
    for (guint i = 0; i < shown; i++) {
        g_autofree char *safe = text_safe(words[i]);
        gboolean last = (i + 1) % across == 0;
        printf("%s%-*s", i % across ? "" : "\n", last ? 0 : width, safe);
    }
    printf(count > shown ? "\nand %u more\n" : "\n", count - shown);
}

/* What all of @words begin with, as far as it is safe to echo. */
static char *common_prefix(char **words)
{
    g_autofree char *safe = text_safe(words[0]);
    char *prefix = g_strdup(safe);
    for (char **word = words; *word; word++) {
        size_t length = 0;
        while (prefix[length] && prefix[length] == (*word)[length])
            length++;
        prefix[length] = '\0';
    }
    const char *valid_end;
    g_utf8_validate(prefix, -1, &valid_end);
    prefix[valid_end - prefix] = '\0';
    return prefix;
}

static unsigned char complete(EditLine *editor, G_GNUC_UNUSED int key)
{
    Debugger *debugger = prompt_of(editor)->debugger;
    const LineInfo *info = el_line(editor);
    g_autofree char *line = g_strndup(info->buffer, info->cursor - info->buffer);
    size_t start;
    g_auto(GStrv) words = complete_line(debugger, line, &start);
    debugger_settle(debugger);
    if (!words[0])
        return CC_ERROR;
    g_autofree char *prefix = common_prefix(words);
    size_t typed = strlen(line + start);
    if (strlen(prefix) > typed)
        el_insertstr(editor, prefix + typed);
    if (!words[1] && start == 0)
        el_insertstr(editor, " ");
    if (!words[1] || strlen(prefix) > typed)
        return CC_REFRESH;
    list_words(words);
    return CC_REDISPLAY;
}

static void open_editor(Prompt *prompt)
{
    g_autofree char *folder = g_build_filename(g_get_user_state_dir(), "coldread", NULL);
    g_mkdir_with_parents(folder, 0700);
    prompt->history_path = g_build_filename(folder, "history", NULL);
    prompt->history = history_init();
    HistEvent event;
    history(prompt->history, &event, H_SETSIZE, HISTORY_LINES);
    history(prompt->history, &event, H_SETUNIQUE, 1);
    history(prompt->history, &event, H_LOAD, prompt->history_path);

    EditLine *editor = prompt->editor = el_init("coldread", stdin, stdout, stderr);
    el_set(editor, EL_CLIENTDATA, prompt);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_PROMPT, prompt_text);
    el_set(editor, EL_GETCFN, read_key);
    el_set(editor, EL_HIST, history, prompt->history);
    /* el_set() would make wide copies of these strings, and never free them. */
    el_wset(editor, EL_ADDFN, L"complete", L"Complete the word", complete);
    el_set(editor, EL_BIND, "^I", "complete", NULL);
    el_set(editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(editor, EL_BIND, "\\e[3~", "ed-delete-next-char", NULL);
    el_source(editor, NULL);
}

static void take_command(Prompt *prompt)
{
    Debugger *debugger = prompt->debugger;
    commands_print_news(debugger);
    el_resize(prompt->editor);
    int length;
    g_autofree char *line = g_strdup(el_gets(prompt->editor, &length));
    if (!line || prompt->interrupted) {
        putchar('\n');
        debugger->wants_quit |= !prompt->interrupted;
        if (debugger->running && !debugger->wants_quit)
            commands_run(debugger, "freeze");
    } else if (*g_strstrip(line)) {
        HistEvent event;
        history(prompt->history, &event, H_ENTER, line);
        history(prompt->history, &event, H_SAVE, prompt->history_path);
        commands_run(debugger, line);
    }
}

void prompt_run(Debugger *debugger)
{
    g_autoptr(TerminalGuard) guard = terminal_guard_new(NULL);
    Prompt prompt = {.debugger = debugger};
    open_editor(&prompt);
    while (!debugger->wants_quit && !debugger->wants_dashboard)
        take_command(&prompt);
    el_end(prompt.editor);
    history_end(prompt.history);
    g_free(prompt.history_path);
}

/* FALSE at the end of the input. A line past the limit is cut just beyond it. */
static gboolean read_line(Debugger *debugger, GString *line)
{
    g_string_truncate(line, 0);
    while (line->len <= LINE_MAX_BYTES) {
        Wake wake = debugger_wait(debugger, -1);
        commands_print_news(debugger);
        if (wake == WAKE_INTERRUPT)
            return FALSE;
        if (wake != WAKE_INPUT)
            continue;
        char byte;
        if (read(STDIN_FILENO, &byte, 1) != 1)
            return line->len > 0;
        if (byte == '\n')
            break;
        g_string_append_c(line, byte);
    }
    return TRUE;
}

gboolean prompt_run_script(Debugger *debugger)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    g_autoptr(GString) line = g_string_new(NULL);
    gboolean ok = TRUE;
    while (!debugger->wants_quit && read_line(debugger, line)) {
        if (line->len > LINE_MAX_BYTES) {
            fprintf(stderr, "error: a line of the script is longer than %d bytes\n",
                    LINE_MAX_BYTES);
            return FALSE;
        }
        if (strlen(line->str) != line->len) {
            fputs("error: the script holds a NUL byte; save it as UTF-8 text\n", stderr);
            return FALSE;
        }
        size_t mark = g_str_has_prefix(line->str, byte_order_mark) ? strlen(byte_order_mark) : 0;
        ok &= commands_run(debugger, line->str + mark);
    }
    return ok;
}
