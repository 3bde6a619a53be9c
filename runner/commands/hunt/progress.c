#include "runner/commands/hunt/progress.h"

#include "host/base/files.h"
#include "runner/base/text.h"
#include "runner/hunt/record.h"

#define LOG_EVERY_US (30 * (gint64)G_USEC_PER_SEC)
#define MOST_NAMES_LISTED 12

static guint count_lines(const Draft *draft)
{
    g_autofree char *text = draft_write(draft);
    guint lines = 0;
    for (const char *byte = text; *byte; byte++)
        lines += *byte == '\n';
    return lines;
}

static char *clock_text(gint64 time_us)
{
    gint64 seconds = time_us / G_USEC_PER_SEC;
    return g_strdup_printf("%" G_GINT64_FORMAT ":%02d", seconds / 60, (int)(seconds % 60));
}

/* A record that cannot be written now is an error at the end. */
static void update_record(const Hunt *hunt)
{
    G_GNUC_UNUSED gboolean written = record_write(hunt, FALSE, NULL);
}

void progress_news(const Hunt *hunt, const Finding *finding, void *data)
{
    static const char *const stages[] = {[FINDING_CONFIRMING] = "failed; confirming",
                                         [FINDING_SHRINKING] = "confirmed; shrinking",
                                         [FINDING_MEASURING] = "shrunk; counting its failures",
                                         [FINDING_SEEDING] = "flaky; looking for a seed",
                                         [FINDING_DONE] = "finished",
                                         [FINDING_KNOWN] = "failed, as is known",
                                         [FINDING_UNCONFIRMED] = "not confirmed"};
    HuntDisplay *progress = data;
    g_autofree char *now = clock_text(hunt_elapsed_us(hunt));
    if (!progress->ui.quiet)
        ui_note(&progress->ui, "[%s] %s: %s (%u lines)", now, finding->failure->name,
                stages[finding->stage], count_lines(finding->minimal));
    update_record(hunt);
}

void progress_tick(const Hunt *hunt, void *data)
{
    HuntDisplay *progress = data;
    const Search *search = hunt->search;
    gint64 elapsed_us = hunt_elapsed_us(hunt);
    gboolean is_due = elapsed_us >= progress->logged_us + LOG_EVERY_US;
    if (!is_due && !ui_is_terminal(stderr))
        return;
    g_autofree char *now = clock_text(elapsed_us), *end = clock_text(hunt->settings.budget_us);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "[%s of %s]", now, end);
    if (search->generator)
        g_string_append_printf(line, " scenarios: %u; pairs of features: %u; findings: %u",
                               search_runs(search), coverage_pairs(search->coverage),
                               hunt_finding_count(hunt));
    else if (!hunt->findings->len)
        g_string_append(line, " starting");
    for (guint i = 0; i < hunt->findings->len; i++) {
        const Finding *finding = hunt->findings->pdata[i];
        if (finding->stage == FINDING_SHRINKING)
            g_string_append_printf(line, "%s shrinking, at %u lines", search->generator ? ";" : "",
                                   count_lines(finding->minimal));
    }
    (is_due ? ui_progress : ui_tick)(&progress->ui, "%s", line->str);
    if (is_due) {
        progress->logged_us = elapsed_us;
        update_record(hunt);
    }
}

static void print_safely(const char *format, ...) G_GNUC_PRINTF(1, 2);
static void print_safely(const char *format, ...)
{
    g_autofree char *text = TEXT_FORMAT_REST(format);
    g_autofree char *safe = text_safe_lines(text);
    fputs(safe, stdout);
}

static void print_finding(const Hunt *hunt, const Finding *finding)
{
    const KnownFailure *known = hunt_find_known(hunt, finding->failure->name);
    g_autofree char *folder = g_build_filename(hunt->settings.dir, finding->folder, NULL);
    g_autofree char *reason = text_first_line(finding->failure->text);
    g_autofree char *runs = finding_describe_runs(finding), *command = finding_command(finding);
    gboolean counts = finding_counts(finding);
    printf("\n%s%s%s", ui_style(stdout, counts ? STYLE_BAD : STYLE_WARN),
           counts  ? "finding"
           : known ? "known"
                   : "unconfirmed",
           ui_style(stdout, STYLE_PLAIN));
    print_safely(" %s\n  %s\n", finding->failure->name, reason);
    if (!counts) {
        print_safely("  %s\n  results: %s\n", known && known->why ? known->why : runs, folder);
        return;
    }
    g_autofree char *text = draft_write(finding->minimal);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
    for (char **line = lines; *line; line++)
        print_safely("    %s\n", *line);
    print_safely("  %s\n  reproduce: %s\n", runs, command);
    if (files_has(folder, "postmortem.txt"))
        print_safely("  post-mortem: %s/postmortem.txt\n", folder);
}

static void print_names(const char *heading, char **names)
{
    guint count = g_strv_length(names);
    printf("%s: %s", heading, count ? "" : "none");
    for (guint i = 0; i < MIN(count, MOST_NAMES_LISTED); i++)
        print_safely("%s%s", i ? ", " : "", names[i]);
    if (count > MOST_NAMES_LISTED)
        printf(", and %u more in " HUNT_FILE, count - MOST_NAMES_LISTED);
    putchar('\n');
}

static void print_coverage(const Search *search)
{
    g_auto(GStrv) features = search_features_missed(search);
    g_auto(GStrv) operations = search_operations_missed(search);
    guint all = generator_features(search->generator)->len;
    printf("Covered %u of %u features, and %u of their %u pairs\n", all - g_strv_length(features),
           all, coverage_pairs(search->coverage), generator_pair_count(search->generator));
    if (*features)
        print_names("Features that were not tried", features);
    if (g_hash_table_size(search->operations))
        print_names("Operations of the scheduler that never ran", operations);
}

void progress_print_summary(const Hunt *hunt)
{
    const Search *search = hunt->search;
    for (guint i = 0; i < hunt->findings->len; i++)
        print_finding(hunt, hunt->findings->pdata[i]);
    g_autofree char *elapsed = clock_text(hunt_elapsed_us(hunt));
    const guint *counts = search->counts;
    if (!hunt->settings.given)
        printf("\n%u scenarios in %s, from seed %" G_GUINT64_FORMAT
               ": %u pass, %u fail, %u broken, %u skip\n",
               search_runs(search), elapsed, hunt->settings.seed, counts[VERDICT_PASS],
               counts[VERDICT_FAIL], counts[VERDICT_BROKEN], counts[VERDICT_SKIP]);
    else if (!counts[VERDICT_FAIL])
        printf("The scenario did not fail in %u runs, so there is nothing to shrink\n",
               search_runs(search));
    for (guint i = 0; i < search->obstacles->len; i++) {
        const Obstacle *obstacle = search->obstacles->pdata[i];
        print_safely("  %s by %s: %u\n", verdict_name(obstacle->verdict), obstacle->code,
                     obstacle->count);
    }
    if (search->generator)
        print_coverage(search);
    if (hunt->unkept)
        printf("%u more failures were not kept, because there were too many kinds\n", hunt->unkept);
    if (store_files_left_out(hunt->store))
        printf("%u large files, such as snapshots, were not kept; raise --disk-limit\n",
               store_files_left_out(hunt->store));
    if (search->problem)
        print_safely("%s: %s\n", verdict_name(search->problem_verdict), search->problem);
    guint count = hunt_finding_count(hunt);
    print_safely("%u finding%s. Results: %s/report.html\n", count, count == 1 ? "" : "s",
                 hunt->settings.dir);
}
