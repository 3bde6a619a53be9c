#include "runner/commands/debug/watchpoints.h"

#include "runner/base/error.h"

#define WORD_BYTES_MAX 8
#define WORDS_MAX 512

struct Watchpoints {
    Run *run;
    GArray *words; /* ExprReads, each of a size and alignment that a watchpoint can have */
    guint64 told;  /* StubHit.number */
};

Watchpoints *watchpoints_new(Run *run)
{
    Watchpoints *set = g_new(Watchpoints, 1);
    *set = (Watchpoints){.run = run, .words = g_array_new(FALSE, FALSE, sizeof(ExprRead))};
    return set;
}

void watchpoints_free(Watchpoints *set)
{
    g_autoptr(GArray) nothing = g_array_new(FALSE, FALSE, sizeof(ExprRead));
    g_autoptr(GError) error = NULL;
    if (!machine_has_ended(run_machine(set->run)) && !watchpoints_move(set, nothing, &error))
        run_warn(run_view(set->run), "%s", error->message);
    g_array_unref(set->words);
    g_free(set);
}

static ExprRead *find_word(const GArray *words, VirtAddr addr)
{
    for (guint i = 0; i < words->len; i++)
        if (g_array_index(words, ExprRead, i).addr.value == addr.value)
            return &g_array_index(words, ExprRead, i);
    return NULL;
}

/* An address gets one word, since a watchpoint is removed by its address. */
static void add_words(GArray *words, ExprRead rest)
{
    while (rest.size_bytes > 0 && words->len <= WORDS_MAX) {
        ExprRead word = rest, *known = find_word(words, rest.addr);
        for (word.size_bytes = WORD_BYTES_MAX;
             word.size_bytes > rest.size_bytes || word.addr.value % word.size_bytes;)
            word.size_bytes /= 2;
        if (!known)
            g_array_append_val(words, word);
        else if (word.size_bytes >= known->size_bytes)
            *known = word;
        rest.addr = virt_add(rest.addr, word.size_bytes);
        rest.size_bytes -= word.size_bytes;
    }
}

static StubHit present_hit(const Watchpoints *set)
{
    return vm_trap_hit(machine_vm(run_machine(set->run)));
}

static gboolean add_watchpoint(Watchpoints *set, ExprRead word, GError **error)
{
    if (!run_watch(run_view(set->run), word.addr, word.size_bytes, error)) {
        if (machine_boot_record(run_machine(set->run))->accel == ACCEL_KVM)
            g_prefix_error(error, "KVM watches at most four words, one of them for a scheduler's "
                                  "error; try --accel tcg: ");
        return FALSE;
    }
    /* The guest may still stand at an earlier write. */
    if (set->words->len == 0)
        set->told = present_hit(set).number;
    g_array_append_val(set->words, word);
    return TRUE;
}

gboolean watchpoints_move(Watchpoints *set, const GArray *reads, GError **error)
{
    g_autoptr(GArray) wanted = g_array_new(FALSE, FALSE, sizeof(ExprRead));
    for (guint i = 0; i < reads->len; i++)
        add_words(wanted, g_array_index(reads, ExprRead, i));
    if (wanted->len > WORDS_MAX)
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "at most %d words can be watched; name a member or an element",
                           WORDS_MAX);

    for (guint i = set->words->len; i-- > 0;) {
        ExprRead *word = &g_array_index(set->words, ExprRead, i);
        const ExprRead *kept = find_word(wanted, word->addr);
        if (kept && kept->size_bytes == word->size_bytes)
            *word = *kept;
        else if (run_unwatch(run_view(set->run), word->addr, error))
            g_array_remove_index_fast(set->words, i);
        else
            return FALSE;
    }
    for (guint i = 0; i < wanted->len; i++) {
        ExprRead word = g_array_index(wanted, ExprRead, i);
        if (!find_word(set->words, word.addr) && !add_watchpoint(set, word, error))
            return FALSE;
    }
    return TRUE;
}

CaughtWrite watchpoints_take_write(Watchpoints *set)
{
    StubHit hit = present_hit(set);
    const ExprRead *word = find_word(set->words, hit.addr);
    if (!word || hit.number == set->told)
        return (CaughtWrite){0};
    set->told = hit.number;
    return (CaughtWrite){
        .happened = TRUE, .cpu = hit.cpu, .addr = hit.addr, .to_result = word->is_result};
}
