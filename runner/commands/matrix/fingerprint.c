#include "runner/commands/matrix/fingerprint.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "host/arch/table.h"
#include "host/vm/qemu/qemu.h"
#include "kernels/modules/set.h"
#include "runner/base/process/resources.h"
#include "runner/base/text.h"
#include "runner/machine/agent/files/file_list.h"
#include "runner/machine/agent/files/initramfs.h"

struct Fingerprinter {
    const Matrix *matrix;
    char *results;      /* the result folder's real path, and a slash */
    GHashTable *files;  /* DigestText, by a ListedFile's version */
    GHashTable *inputs; /* DigestText, by the Demand, Choice or Matrix that it is of */
};

/* What a scenario, a scheduler or the matrix itself brings in. A file that cannot be had is left
 * out, which changes the digest as well; the cell's run will say what is wrong with it. */
typedef struct {
    Digest *digest;
    FileList *files;
} Inputs;

DigestText fingerprint_kernel(const Matrix *matrix, const Kernel *kernel)
{
    g_autoptr(Digest) digest = digest_new();
    g_autoptr(Initramfs) initramfs = initramfs_new(kernel, NULL);
    digest_add_text(digest, kernel->sha256);
    if (initramfs)
        initramfs_digest(initramfs, digest);
    if (kernel->config_path)
        digest_add_file(digest, kernel->config_path, G_MAXUINT64);

    /* The guest can load any of them. */
    g_autoptr(ModuleSet) set = module_set_new(kernel);
    g_auto(GStrv) module_files = module_set_list_files(set);
    for (char **path = module_files; *path; path++)
        digest_add_file(digest, *path, G_MAXUINT64);

    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GList) demands = g_hash_table_get_values(matrix->demands);
    for (GList *demand = demands; demand; demand = demand->next)
        for (const char *const *name = ((Demand *)demand->data)->scenario->modules; *name; name++)
            if (g_path_is_absolute(*name))
                g_hash_table_add(wanted, (char *)*name);
    guint count;
    g_autofree char **names = (char **)g_hash_table_get_keys_as_array(wanted, &count);
    text_sort(names, count);
    for (char **name = names; *name; name++)
        digest_add_file(digest, *name, G_MAXUINT64);
    return digest_text(digest);
}

Fingerprinter *fingerprinter_new(const Matrix *matrix, const char *dir)
{
    g_autofree char *real = realpath(dir, NULL);
    Fingerprinter *fingerprinter = g_new(Fingerprinter, 1);
    *fingerprinter = (Fingerprinter){
        .matrix = matrix,
        .results = g_strconcat(real ? real : dir, "/", NULL),
        .files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .inputs = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    return fingerprinter;
}

void fingerprinter_free(Fingerprinter *fingerprinter)
{
    g_free(fingerprinter->results);
    g_hash_table_unref(fingerprinter->files);
    g_hash_table_unref(fingerprinter->inputs);
    g_free(fingerprinter);
}

void fingerprinter_refresh(Fingerprinter *fingerprinter)
{
    g_hash_table_remove_all(fingerprinter->inputs);
}

static void add_texts(const Inputs *inputs, char **texts)
{
    for (; texts && *texts; texts++)
        digest_add_text(inputs->digest, *texts);
}

/* @name starts from the working directory. A program brings its interpreter and libraries. */
static void add_path(const Inputs *inputs, const char *name)
{
    g_autofree char *start = g_canonicalize_filename(".", NULL);
    g_autofree char *path =
        g_path_is_absolute(name) ? g_strdup(name) : g_build_filename(start, name, NULL);
    gboolean found = file_list_add_path(inputs->files, path, NULL, NULL);
    digest_add(inputs->digest, &found, sizeof found);
}

static void add_program(const Inputs *inputs, const char *name)
{
    g_autofree char *path = g_find_program_in_path(name);
    if (path)
        add_path(inputs, path);
}

/* A shipped scheduler or policy is one of coldread's own files. */
static void add_if_file(const Inputs *inputs, const char *name, const char *folder)
{
    g_autofree char *path = g_canonicalize_filename(name, folder);
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
        add_path(inputs, path);
}

static void add_scheduler(const Inputs *inputs, const char *name, const char *folder)
{
    add_if_file(inputs, name, folder);
    if (!strchr(name, '/'))
        add_program(inputs, name);
}

static void add_scheduler_spec(const Inputs *inputs, const SchedulerSpec *spec, const char *folder)
{
    if (spec)
        add_scheduler(inputs,
                      spec->argv     ? spec->argv[0]
                      : spec->object ? spec->object
                                     : spec->name,
                      folder);
}

static void gather_scenario(const Inputs *inputs, const void *demand)
{
    const Scenario *scenario = ((const Demand *)demand)->scenario;
    g_autoptr(GHashTable) programs = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) swapped_in = g_hash_table_new(NULL, NULL);
    digest_add_text(inputs->digest, scenario->source);
    for (guint i = 0; i < scenario->work->len; i++) {
        const Work *work = scenario->work->pdata[i];
        if (work->argv && g_hash_table_add(programs, (char *)work->argv[0]))
            add_program(inputs, work->argv[0]);
    }
    for (guint i = 0; i < scenario->includes->len; i++)
        add_path(inputs, g_array_index(scenario->includes, Include, i).host_path);
    add_scheduler_spec(inputs, scenario->scheduler, scenario->folder);
    for (guint i = 0; i < scenario->steps->len; i++) {
        const Step *step = scenario->steps->pdata[i];
        if (step->kind == STEP_SCHEDULER_SWAP &&
            g_hash_table_add(swapped_in, (void *)step->scheduler))
            add_scheduler_spec(inputs, step->scheduler, scenario->folder);
    }
    if (scenario->trace_name)
        add_if_file(inputs, scenario->trace_name, scenario->folder);
}

static void gather_scheduler(const Inputs *inputs, const void *choice)
{
    const Choice *scheduler = choice;
    if (!scheduler->value)
        return;
    if (!g_path_is_absolute(scheduler->value))
        digest_add_text(inputs->digest, scheduler->value);
    add_scheduler(inputs, scheduler->value, NULL);
    add_texts(inputs, scheduler->args);
}

/* What every cell has. The agent and busybox are in the kernel's boot image. */
static void gather_common(const Inputs *inputs, const void *data)
{
    const Matrix *matrix = data;
    add_texts(inputs, matrix->options);
    for (char **include = matrix->parsed_options.includes; include && *include; include++)
        add_path(inputs, *include);
    if (matrix->parsed_options.trace)
        add_if_file(inputs, matrix->parsed_options.trace, NULL);

    g_autofree char *self = resource_self();
    g_autofree char *qemu = qemu_find(arch_default(), NULL);
    g_autofree char *policies = resource_find("policies", "runner/scenario/policies", NULL);
    g_auto(GStrv) built = resource_list_built();
    const char *own[] = {self, qemu, policies};
    for (guint i = 0; i < G_N_ELEMENTS(own); i++)
        if (own[i])
            add_path(inputs, own[i]);
    for (char **path = built; *path; path++)
        add_path(inputs, *path);
}

static const char *contents_of(Fingerprinter *fingerprinter, const ListedFile *item)
{
    if (!S_ISREG(item->mode))
        return item->source ? item->source : "";
    DigestText *known = g_hash_table_lookup(fingerprinter->files, item->version);
    if (!known) {
        g_autoptr(Digest) digest = digest_new();
        digest_add_file(digest, item->source, item->size_bytes);
        known = g_new(DigestText, 1);
        *known = digest_text(digest);
        g_hash_table_insert(fingerprinter->files, g_strdup(item->version), known);
    }
    return known->digits;
}

/* By contents and by paths from the matrix's folder, since a CI job's checkout has new times, and
 * perhaps a new place. A folder is listed in no fixed order, so the lines are sorted. */
static void add_files(Fingerprinter *fingerprinter, const Inputs *inputs)
{
    g_autofree char *home = realpath(fingerprinter->matrix->folder, NULL);
    g_autofree char *home_folder = g_strconcat(home ? home : "", "/", NULL);
    g_autofree char *around = g_path_get_dirname(fingerprinter->results);
    g_autofree char *above = g_path_get_dirname(around);
    /* With `-o .` the inputs lie in the result folder, and must count. */
    gboolean includes_results = g_hash_table_contains(inputs->files->listed, around) &&
                                g_hash_table_contains(inputs->files->listed, above) &&
                                !g_str_has_prefix(home_folder, fingerprinter->results);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    for (guint i = 0; i < inputs->files->items->len; i++) {
        const ListedFile *item = inputs->files->items->pdata[i];
        const char *path = item->guest_path;
        if (includes_results && g_str_has_prefix(path, fingerprinter->results))
            continue;
        if (home && g_str_has_prefix(path, home))
            path += strlen(home);
        g_ptr_array_add(
            lines, g_strdup_printf("%o %s %s", item->mode, contents_of(fingerprinter, item), path));
    }
    text_sort((char **)lines->pdata, lines->len);
    add_texts(inputs, (char **)lines->pdata);
}

static const char *digest_input(Fingerprinter *fingerprinter, const void *subject,
                                void (*gather)(const Inputs *inputs, const void *subject))
{
    DigestText *known = g_hash_table_lookup(fingerprinter->inputs, subject);
    if (!known) {
        g_autoptr(Digest) digest = digest_new();
        g_autoptr(FileList) files = file_list_new(NULL);
        Inputs inputs = {.digest = digest, .files = files};
        gather(&inputs, subject);
        add_files(fingerprinter, &inputs);
        known = g_new(DigestText, 1);
        *known = digest_text(digest);
        g_hash_table_insert(fingerprinter->inputs, (void *)subject, known);
    }
    return known->digits;
}

DigestText fingerprint_cell(Fingerprinter *fingerprinter, const Cell *cell,
                            const DigestText *kernel)
{
    const Matrix *matrix = fingerprinter->matrix;
    const Choice *scheduler = matrix_choice(matrix, cell, AXIS_SCHEDULER);
    g_autoptr(Digest) digest = digest_new();
    digest_add_text(digest, kernel->digits);
    digest_add_text(digest, matrix_choice(matrix, cell, AXIS_TOPOLOGY)->value);
    digest_add_text(digest, scheduler->claims);
    digest_add_text(digest,
                    matrix_choice(matrix, cell, AXIS_SCENARIO)->in_suite ? "suite" : "named");
    digest_add_text(digest, digest_input(fingerprinter, matrix, gather_common));
    digest_add_text(digest, digest_input(fingerprinter, scheduler, gather_scheduler));
    digest_add_text(digest,
                    digest_input(fingerprinter, matrix_demand(matrix, cell), gather_scenario));
    return digest_text(digest);
}
