#include "runner/commands/debug/journal.h"

#include "host/base/files.h"
#include "runner/base/error.h"

typedef struct {
    char *path, *checksum;
    guint64 at_us;
} JournalFile;

struct Journal {
    GPtrArray *actions, *files;
    guint done;             /* of the actions, in this pass */
    const GArray *recorded; /* NULL too once the run has differed from it */
    GArray *known;          /* VmMoments of the passes so far, in order */
    guint compared;         /* of this pass's moments */
};

static void action_free(void *action)
{
    g_free(((JournalAction *)action)->line);
    g_free(action);
}

static void file_free(void *data)
{
    JournalFile *file = data;
    g_free(file->path);
    g_free(file->checksum);
    g_free(file);
}

Journal *journal_new(const GArray *recorded)
{
    Journal *journal = g_new(Journal, 1);
    *journal = (Journal){.actions = g_ptr_array_new_with_free_func(action_free),
                         .files = g_ptr_array_new_with_free_func(file_free),
                         .recorded = recorded,
                         .known = g_array_new(FALSE, FALSE, sizeof(VmMoment))};
    return journal;
}

void journal_free(Journal *journal)
{
    g_ptr_array_unref(journal->actions);
    g_ptr_array_unref(journal->files);
    g_array_unref(journal->known);
    g_free(journal);
}

static char *checksum_of(const char *path)
{
    g_autoptr(GBytes) bytes =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? files_map(path, NULL) : NULL;
    return bytes ? g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes) : NULL;
}

void journal_note_file(Journal *journal, const char *path, guint64 at_us)
{
    char *checksum = path ? checksum_of(path) : NULL;
    if (!checksum)
        return;
    JournalFile *file = g_new(JournalFile, 1);
    *file = (JournalFile){.path = g_strdup(path), .checksum = checksum, .at_us = at_us};
    g_ptr_array_add(journal->files, file);
}

/* How many of @moments are no later than @guest_ns. */
static guint count_up_to(const GArray *moments, guint64 guest_ns)
{
    guint low = 0, high = moments->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (g_array_index(moments, VmMoment, middle).guest_ns <= guest_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void forget_moments_after(Journal *journal, guint64 guest_ns)
{
    g_array_set_size(journal->known, count_up_to(journal->known, guest_ns));
}

JournalAction *journal_add(Journal *journal, const char *line, guint64 at_us, VmMoment before)
{
    forget_moments_after(journal, before.guest_ns);
    JournalAction *action = g_new(JournalAction, 1);
    *action = (JournalAction){.before = before, .at_us = at_us, .line = g_strdup(line)};
    g_ptr_array_add(journal->actions, action);
    journal->done = journal->actions->len;
    return action;
}

gboolean journal_check_way(const Journal *journal, guint64 to_us, GError **error)
{
    for (guint i = 0; i < journal->files->len; i++) {
        const JournalFile *file = journal->files->pdata[i];
        if (file->at_us > 0 && file->at_us >= to_us)
            continue;
        g_autofree char *checksum = checksum_of(file->path);
        if (g_strcmp0(checksum, file->checksum) != 0)
            return runner_fail(error, RUNNER_ERROR_USAGE,
                               "going back runs the scenario again, but %s has changed since it "
                               "was loaded at %.4f s",
                               file->path, (double)file->at_us / 1e6);
    }
    for (guint i = 0; i < journal->actions->len; i++) {
        const JournalAction *action = journal->actions->pdata[i];
        if (action->obstacle && action->at_us < to_us)
            return runner_fail(error, RUNNER_ERROR_USAGE,
                               "\"%s\" cannot be done again, because %s; go to %.4fs or earlier",
                               action->line, action->obstacle, (double)action->at_us / 1e6);
    }
    return TRUE;
}

void journal_rewind(Journal *journal)
{
    journal->done = journal->compared = 0;
}

const JournalAction *journal_peek(const Journal *journal)
{
    return journal->done < journal->actions->len ? journal->actions->pdata[journal->done] : NULL;
}

const JournalAction *journal_take(Journal *journal)
{
    return journal->actions->pdata[journal->done++];
}

guint journal_forget_rest(Journal *journal)
{
    const JournalAction *first = journal_peek(journal);
    if (!first)
        return 0;
    forget_moments_after(journal, first->before.guest_ns);
    for (guint i = journal->files->len; i-- > 0;)
        if (((JournalFile *)journal->files->pdata[i])->at_us >= first->at_us)
            g_ptr_array_remove_index(journal->files, i);
    guint count = journal->actions->len - journal->done;
    g_ptr_array_set_size(journal->actions, (int)journal->done);
    return count;
}

static gboolean contradicts(const GArray *moments, VmMoment moment)
{
    guint count = moments ? count_up_to(moments, moment.guest_ns) : 0;
    const VmMoment *other = count ? &g_array_index(moments, VmMoment, count - 1) : NULL;
    return other && other->guest_ns == moment.guest_ns && other->fingerprint != moment.fingerprint;
}

static gboolean follows_action(const Journal *journal, VmMoment moment)
{
    return journal->actions->len > 0 &&
           moment.guest_ns > ((JournalAction *)journal->actions->pdata[0])->before.guest_ns;
}

gboolean journal_compare(Journal *journal, const GArray *moments, Divergence *out)
{
    gboolean same = TRUE;
    for (; journal->compared < moments->len; journal->compared++) {
        const VmMoment *moment = &g_array_index(moments, VmMoment, journal->compared);
        gboolean from_recorded =
            !follows_action(journal, *moment) && contradicts(journal->recorded, *moment);
        if (from_recorded || contradicts(journal->known, *moment)) {
            *out = (Divergence){.same_ns = journal->compared ? moment[-1].guest_ns : 0,
                                .different_ns = moment->guest_ns,
                                .from_recorded = from_recorded};
            forget_moments_after(journal, out->same_ns);
            journal->recorded = NULL;
            same = FALSE;
        }
        GArray *known = journal->known;
        if (!known->len ||
            g_array_index(known, VmMoment, known->len - 1).guest_ns < moment->guest_ns)
            g_array_append_val(known, *moment);
    }
    return same;
}
