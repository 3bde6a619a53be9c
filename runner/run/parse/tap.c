#include "runner/run/parse/tap.h"

#include "runner/base/text.h"
#include "runner/run/parse/tap_line.h"

#define LINE_MAX_BYTES 1024
#define DIAGNOSTICS_MAX_BYTES 4096
#define ALL_DIAGNOSTICS_MAX_BYTES (16U << 20)
#define FAULTS_KEPT 10
#define SUBTEST_INDENT 4
#define SKIPPED_BY_STATUS "SKIP by exit code 4"

/* A stream of results at one depth. The subtests of a result come before it. */
typedef struct {
    int width;      /* of what comes before its lines; -1 for the command itself */
    gint64 planned; /* or -1 */
    gboolean needs_plan, plan_came_last, bailed_out;
    guint64 results;
    GHashTable *numbers; /* of those results */

    /* What its next result takes over. */
    guint first_subtest;     /* in TestResults.cases */
    GPtrArray *faults;       /* of the subtests' stream, as sentences */
    char *shortfall;         /* that stream's, which a skip excuses; or NULL */
    char *skip_all;          /* that stream's plan was 1..0, with this comment; or NULL */
    char *announced_subtest; /* its name, or NULL */
} Level;

struct TapReader {
    char *name;
    gboolean is_one_test;
    TestResults *results;
    GPtrArray *levels;
    GString *line;
    guint64 line_number, result_line; /* of the latest line, and of the latest result */

    GString *text;             /* since the last result */
    gboolean text_comes_first; /* as in KTAP; in TAP it follows the result that it is about */
    TestCase *explained;       /* the case that text is going to instead, or NULL */
    TestCase *latest;          /* that the line before gave, or NULL */
    int yaml_indent;           /* inside a YAML block, or 0 */
    size_t diagnostics_bytes;
};

static void level_free(void *data)
{
    Level *level = data;

    g_hash_table_unref(level->numbers);
    g_ptr_array_unref(level->faults);
    g_free(level->shortfall);
    g_free(level->skip_all);
    g_free(level->announced_subtest);
    g_free(level);
}

/* With @up 1, the level that encloses the innermost. */
static Level *level_at(const TapReader *reader, guint up)
{
    return reader->levels->pdata[reader->levels->len - 1 - up];
}

static void open_level(TapReader *reader, int width)
{
    Level *level = g_new(Level, 1);

    *level = (Level){.width = width,
                     .planned = -1,
                     .numbers = g_hash_table_new(NULL, NULL),
                     .first_subtest = reader->levels->len ? level_at(reader, 0)->first_subtest : 0,
                     .faults = g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(reader->levels, level);
}

TapReader *tap_reader_new(const char *name, gboolean is_one_test)
{
    TapReader *reader = g_new(TapReader, 1);

    *reader = (TapReader){.name = g_utf8_make_valid(name, -1),
                          .is_one_test = is_one_test,
                          .results = test_results_new(),
                          .levels = g_ptr_array_new_with_free_func(level_free),
                          .line = g_string_new(""),
                          .text = g_string_new(""),
                          .result_line = G_MAXUINT64,
                          .text_comes_first = is_one_test};
    open_level(reader, -1);
    open_level(reader, 0);
    return reader;
}

void tap_reader_free(TapReader *reader)
{
    g_free(reader->name);
    g_clear_pointer(&reader->results, test_results_free);
    g_ptr_array_unref(reader->levels);
    g_string_free(reader->line, TRUE);
    g_string_free(reader->text, TRUE);
    g_free(reader);
}

/* @parent is the level whose next result encloses the stream that is at fault. Takes @text. */
static void add_fault(Level *parent, char *text)
{
    if (parent->faults->len < FAULTS_KEPT &&
        !g_ptr_array_find_with_equal_func(parent->faults, text, g_str_equal, NULL))
        g_ptr_array_add(parent->faults, text);
    else
        g_free(text);
}

static void fault_line(TapReader *reader, const TapLine *line, const char *what)
{
    add_fault(level_at(reader, 1), g_strdup_printf("line %" G_GUINT64_FORMAT ", \"%s\", %s",
                                                   reader->line_number, line->body, what));
}

/* Hands the text over, after what @test has already. */
static void give_text(TapReader *reader, TestCase *test)
{
    GString *text = reader->text;

    if (test && test->outcome != OUTCOME_PASS && text->len &&
        reader->diagnostics_bytes < ALL_DIAGNOSTICS_MAX_BYTES) {
        g_autofree char *before = test->diagnostics;
        if (before)
            g_string_prepend(g_string_prepend_c(text, '\n'), before);
        const char *tail = text->str + text->len - MIN(text->len, DIAGNOSTICS_MAX_BYTES);
        test->diagnostics = g_strchomp(g_utf8_make_valid(tail, -1));
        reader->diagnostics_bytes += strlen(tail);
    }
    g_string_truncate(text, 0);
}

static void add_text(TapReader *reader, const char *line)
{
    GString *text = g_string_append_c(g_string_append(reader->text, line), '\n');

    if (text->len > 2 * DIAGNOSTICS_MAX_BYTES)
        g_string_erase(text, 0, (gssize)text->len - DIAGNOSTICS_MAX_BYTES);
}

static void end_explanation(TapReader *reader)
{
    if (reader->explained)
        give_text(reader, g_steal_pointer(&reader->explained));
    reader->yaml_indent = 0;
}

static void name_subtests(TapReader *reader, Level *level, const char *name)
{
    g_autoptr(GRefString) shared = g_ref_string_new(name);
    const GPtrArray *cases = reader->results->cases;

    for (; level->first_subtest < cases->len; level->first_subtest++)
        g_ptr_array_insert(((TestCase *)cases->pdata[level->first_subtest])->path, 0,
                           g_ref_string_acquire(shared));
}

static void forget_subtests(Level *level)
{
    g_ptr_array_set_size(level->faults, 0);
    g_clear_pointer(&level->shortfall, g_free);
    g_clear_pointer(&level->skip_all, g_free);
    g_clear_pointer(&level->announced_subtest, g_free);
}

static void check_plan(const Level *level, Level *parent)
{
    guint64 planned = level->planned, distinct = 0;
    GHashTableIter numbers;
    void *number;

    g_hash_table_iter_init(&numbers, level->numbers);
    while (g_hash_table_iter_next(&numbers, &number, NULL))
        distinct += GPOINTER_TO_SIZE(number) >= 1 && GPOINTER_TO_SIZE(number) <= planned;
    if (level->bailed_out || (level->planned < 0 && !level->needs_plan))
        return;
    g_autofree char *miscount =
        g_strdup_printf("%" G_GUINT64_FORMAT " %s planned, but %" G_GUINT64_FORMAT " came", planned,
                        planned == 1 ? "result was" : "results were", level->results);
    if (level->planned < 0 && !parent->shortfall)
        parent->shortfall = g_strdup("there is no plan, so results may be missing");
    else if (level->planned < 0)
        return;
    else if (level->results < planned && !parent->shortfall)
        parent->shortfall = g_steal_pointer(&miscount);
    else if (level->results != planned)
        add_fault(parent, g_steal_pointer(&miscount));
    else if (distinct < planned && !g_hash_table_contains(level->numbers, NULL))
        add_fault(parent,
                  g_strdup_printf("the results are not numbered from 1 to %" G_GUINT64_FORMAT
                                  ", so some are missing",
                                  planned));
}

/* Judges the innermost stream, and leaves its level ready for another. */
static void end_stream(TapReader *reader)
{
    Level *level = level_at(reader, 0), *parent = level_at(reader, 1);

    check_plan(level, parent);
    if (level->first_subtest < reader->results->cases->len || level->faults->len ||
        level->shortfall) {
        const char *name = level->announced_subtest;
        add_fault(parent, name ? g_strdup_printf("\"%s\" began, but gave no result", name)
                               : g_strdup("subtests are not followed by a result for their test"));
        if (name)
            name_subtests(reader, level, name);
    }
    forget_subtests(level);
    level->first_subtest = reader->results->cases->len;
    level->planned = -1;
    level->results = 0;
    level->needs_plan = level->plan_came_last = level->bailed_out = FALSE;
    g_hash_table_remove_all(level->numbers);
}

static void close_levels_beyond(TapReader *reader, int width)
{
    while (level_at(reader, 0)->width > width) {
        end_stream(reader);
        g_ptr_array_set_size(reader->levels, (int)reader->levels->len - 1);
    }
}

static CaseOutcome outcome_of(const TapLine *line)
{
    switch (line->directive) {
    case DIRECTIVE_SKIP:
        return OUTCOME_SKIP;
    case DIRECTIVE_TODO:
        return line->ok ? OUTCOME_UNEXPECTED_PASS : OUTCOME_KNOWN_FAILURE;
    case DIRECTIVE_XFAIL:
        return OUTCOME_KNOWN_FAILURE;
    case DIRECTIVE_XPASS:
        return line->ok ? OUTCOME_UNEXPECTED_PASS : OUTCOME_FAIL;
    case DIRECTIVE_ABORT:
        return OUTCOME_FAIL;
    default:
        return line->ok ? OUTCOME_PASS : OUTCOME_FAIL;
    }
}

/* Adds a case for @line, unless its subtests say all that it does. */
static TestCase *add_result(TapReader *reader, const TapLine *line)
{
    Level *level = level_at(reader, 0);
    const GPtrArray *cases = reader->results->cases;
    CaseOutcome outcome = outcome_of(line);
    gboolean has_subtests = level->first_subtest < cases->len, is_said = FALSE;

    for (guint i = level->first_subtest; i < cases->len; i++) {
        TestCase *subtest = cases->pdata[i];
        if (outcome == OUTCOME_KNOWN_FAILURE && subtest->outcome == OUTCOME_FAIL)
            subtest->outcome = outcome;
        is_said |= subtest->outcome == outcome || outcome == OUTCOME_PASS;
    }
    if (level->shortfall && outcome != OUTCOME_SKIP)
        add_fault(level, g_strdup(level->shortfall));
    for (guint i = 0; i < level->faults->len; i++)
        add_text(reader, level->faults->pdata[i]);
    if (level->faults->len && outcome != OUTCOME_KNOWN_FAILURE)
        outcome = OUTCOME_FAIL;
    else if (level->skip_all && outcome == OUTCOME_PASS && !has_subtests)
        outcome = OUTCOME_SKIP;

    TestCase *test = NULL;
    if (!is_said || level->faults->len || level->shortfall || line->directive == DIRECTIVE_ABORT) {
        test = test_results_add(reader->results, outcome);
        test->directive = g_strdup(line->comment ? line->comment : level->skip_all);
    }
    give_text(reader, test);
    g_autofree char *number = g_strdup_printf(
        "%" G_GUINT64_FORMAT, line->number < 0 ? level->results : (guint64)line->number);
    name_subtests(reader, level,
                  line->name                 ? line->name
                  : level->announced_subtest ? level->announced_subtest
                                             : number);
    forget_subtests(level);
    return test;
}

static void take_result(TapReader *reader, const TapLine *line)
{
    Level *level = level_at(reader, 0);

    if (level->plan_came_last)
        end_stream(reader);
    level->results++;
    if (reader->results->cases->len >= TAP_MAX_CASES) {
        add_fault(reader->levels->pdata[0],
                  g_strdup_printf("there are over %d results, which is the limit", TAP_MAX_CASES));
        return;
    }
    g_hash_table_add(level->numbers,
                     GSIZE_TO_POINTER(line->number < 0 ? level->results : (guint64)line->number));
    TestCase *test = reader->latest = add_result(reader, line);
    if (test && test->outcome != OUTCOME_PASS && !test->diagnostics && !reader->text_comes_first)
        reader->explained = test;
}

static void take_plan(TapReader *reader, const TapLine *line)
{
    Level *level = level_at(reader, 0), *parent = level_at(reader, 1);

    /* A script may run several programs. */
    if (level->planned >= 0)
        end_stream(reader);
    level->planned = line->number;
    level->plan_came_last = level->results > 0 && level->results == (guint64)line->number;
    if (line->number == 0 && !parent->skip_all)
        parent->skip_all = g_strdup(line->comment ? line->comment : "SKIP no tests were planned");
}

static void take_version(TapReader *reader, const TapLine *line)
{
    Level *level = level_at(reader, 0);
    gboolean is_ktap = *line->body == 'K';

    if (level->results || level->planned >= 0)
        end_stream(reader);
    /* KTAP may go without a plan, and kselftest, which calls itself TAP, often does. */
    level->needs_plan = !is_ktap && !line->in_comment && !reader->is_one_test;
    reader->text_comes_first |= is_ktap || line->in_comment;
}

/* "# Subtest: name" stands at the depth of the test or of its subtests. */
static void take_text(TapReader *reader, const TapLine *line)
{
    gboolean is_subtest = g_str_has_prefix(line->body, "Subtest: ");

    if (!line->in_comment || !(is_subtest || g_str_has_prefix(line->body, "selftests: "))) {
        if (*line->body)
            add_text(reader, line->in_comment ? line->body : line->text);
        return;
    }
    end_explanation(reader);
    int width = (int)(line->body - line->text) - (int)strlen("# ");
    Level *level = level_at(reader, 0);
    if (width > 0 && width == level->width && level->results == 0 && level->planned < 0)
        level = level_at(reader, 1);
    if (!level->announced_subtest)
        level->announced_subtest = g_strdup(line->body + (is_subtest ? strlen("Subtest: ") : 0));
    reader->text_comes_first |= !is_subtest;
}

/* A YAML block follows a result, and may hold any text. */
static gboolean take_yaml(TapReader *reader, const TapLine *line, gboolean follows_result)
{
    int width = (int)(line->body - line->text);

    if (follows_result && g_str_equal(line->body, "---") &&
        width == level_at(reader, 0)->width + 2 && line->body[-2] == ' ') {
        reader->yaml_indent = width;
        reader->explained = reader->latest;
        return TRUE;
    }
    if (!reader->yaml_indent)
        return FALSE;
    gboolean is_end = width == reader->yaml_indent && g_str_equal(line->body, "...");
    if (is_end || (width < reader->yaml_indent && *line->body)) {
        give_text(reader, reader->explained);
        end_explanation(reader);
        return is_end;
    }
    add_text(reader, line->text + MIN(width, reader->yaml_indent));
    return TRUE;
}

/* Comments and other output have words such as "ok" in them too. */
static gboolean is_tap(const TapReader *reader, const TapLine *line, int width)
{
    gboolean has_level = FALSE;

    for (guint i = 0; i < reader->levels->len; i++)
        has_level |= ((const Level *)reader->levels->pdata[i])->width == width;
    if (line->kind == TAP_MALFORMED)
        return width == 0 && !reader->is_one_test;
    if (line->kind == TAP_RESULT && line->number < 0)
        return has_level || (!line->in_comment && width % SUBTEST_INDENT == 0);
    return line->kind != TAP_TEXT;
}

static void take_line(TapReader *reader)
{
    g_autofree char *text =
        g_strchomp(g_utf8_make_valid(reader->line->str, (gssize)reader->line->len));
    g_auto(TapLine) line;

    g_string_truncate(reader->line, 0);
    tap_line_parse(&line, text);
    gboolean follows_result = reader->result_line == reader->line_number++;
    int width = (int)(line.body - line.text);
    if (take_yaml(reader, &line, follows_result))
        return;
    if (!is_tap(reader, &line, width)) {
        take_text(reader, &line);
        return;
    }

    end_explanation(reader);
    close_levels_beyond(reader, width);
    if (level_at(reader, 0)->width < width && reader->levels->len > TAP_MAX_DEPTH) {
        add_fault(reader->levels->pdata[0],
                  g_strdup_printf("the tests are nested over %d deep", TAP_MAX_DEPTH));
        return;
    }
    if (level_at(reader, 0)->width < width)
        open_level(reader, width);

    if (line.kind == TAP_RESULT) {
        reader->latest = NULL;
        reader->result_line = reader->line_number;
        take_result(reader, &line);
    } else if (line.kind == TAP_PLAN) {
        take_plan(reader, &line);
    } else if (line.kind == TAP_VERSION) {
        take_version(reader, &line);
    } else if (line.kind == TAP_BAIL_OUT) {
        level_at(reader, 0)->bailed_out = TRUE;
        fault_line(reader, &line, "gives up");
    } else {
        fault_line(reader, &line, "is malformed TAP");
    }
}

void tap_reader_feed(TapReader *reader, const char *bytes, size_t size)
{
    for (const char *end = bytes + size; bytes < end;) {
        const char *newline = memchr(bytes, '\n', end - bytes);
        size_t length = (newline ? newline : end) - bytes;
        g_string_append_len(reader->line, bytes,
                            (gssize)MIN(length, LINE_MAX_BYTES - reader->line->len));
        bytes += length + (newline != NULL);
        if (newline)
            take_line(reader);
    }
}

/* The line that kselftest's own runner would print for the command. */
static void add_own_result(TapReader *reader, int status)
{
    g_autofree char *comment = status == TAP_UNFINISHED          ? g_strdup("did not finish")
                               : status == KSELFTEST_SKIP_STATUS ? g_strdup(SKIPPED_BY_STATUS)
                               : status ? g_strdup_printf("exit=%d", status)
                                        : NULL;
    TapLine line = {.ok = status == 0,
                    .name = reader->name,
                    .comment = comment,
                    .directive = status == KSELFTEST_SKIP_STATUS ? DIRECTIVE_SKIP
                                 : status == 0 || status == 1    ? DIRECTIVE_NONE
                                                                 : DIRECTIVE_ABORT};
    add_result(reader, &line);
}

static void judge_output(TapReader *reader, int status, gboolean had_plan)
{
    TestResults *results = reader->results;
    Level *command = level_at(reader, 0);
    gboolean skipped =
        status == KSELFTEST_SKIP_STATUS && test_results_count(results, OUTCOME_FAIL) == 0;

    if (command->shortfall && !skipped)
        add_fault(command, g_strdup(command->shortfall));
    if ((skipped && (command->shortfall || test_results_count(results, OUTCOME_SKIP) == 0)) ||
        (command->skip_all && results->cases->len == 0)) {
        TestCase *test = test_results_add(results, OUTCOME_SKIP);
        g_ptr_array_add(test->path, g_ref_string_new(reader->name));
        test->directive = g_strdup(command->skip_all ? command->skip_all : SKIPPED_BY_STATUS);
        give_text(reader, test);
    }
    if (results->cases->len == 0 && command->faults->len == 0)
        add_fault(command, g_strdup("there are no TAP results"));
    else if (!had_plan && status == TAP_UNFINISHED)
        add_fault(command, g_strdup("there is no plan, so results may be missing"));
    else if (!had_plan && !skipped && command->faults->len == 0)
        g_ptr_array_add(results->warnings,
                        g_strdup("there is no plan, so a missing result would not be noticed"));
    while (command->faults->len)
        g_ptr_array_add(results->problems, g_ptr_array_steal_index(command->faults, 0));
}

TestResults *tap_reader_finish(TapReader *reader, int status)
{
    if (reader->line->len)
        take_line(reader);
    end_explanation(reader);
    close_levels_beyond(reader, 0);
    gboolean had_plan = level_at(reader, 0)->planned >= 0;
    close_levels_beyond(reader, -1);
    if (reader->is_one_test)
        add_own_result(reader, status);
    else
        judge_output(reader, status, had_plan);
    return g_steal_pointer(&reader->results);
}
