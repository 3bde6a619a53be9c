#include "runner/commands/matrix/batch/fetch.h"

#include <sys/mman.h>

#include "host/base/files.h"
#include "kernels/kernel.h"
#include "runner/base/process/pool.h"

#define TIMEOUT_US (G_GINT64_CONSTANT(1800) * G_USEC_PER_SEC)

struct Fetch {
    const Matrix *matrix;
    Ui *ui;
    GPtrArray *kernels; /* Choice: those that the cells use */
    Fetched *fetched;   /* for each, in memory that the children share */
};

static int fetch_one(PoolJob *job, void *data)
{
    const Fetch *fetch = data;
    Fetched *fetched = &fetch->fetched[job->index];
    const Choice *choice = fetch->kernels->pdata[job->index];
    g_autoptr(GError) error = NULL;
    g_autoptr(Kernel) kernel = kernel_open(choice->value, ui_progress_line, fetch->ui, &error);
    ui_clear(fetch->ui);
    if (kernel) {
        fetched->fingerprint = fingerprint_kernel(fetch->matrix, kernel);
    } else {
        g_strlcpy(fetched->problem, error->message, sizeof fetched->problem);
        fetched->verdict = error_verdict(error);
    }
    return 0;
}

static gint64 timeout_us(G_GNUC_UNUSED guint job, G_GNUC_UNUSED void *data)
{
    return TIMEOUT_US;
}

Fetch *fetch_kernels(const Matrix *matrix, const GPtrArray *cells, Ui *ui, int *signal,
                     GError **error)
{
    g_autoptr(GPtrArray) kernels = g_ptr_array_new();
    for (guint i = 0; i < cells->len; i++) {
        const Choice *kernel = matrix_choice(matrix, cells->pdata[i], AXIS_KERNEL);
        if (!g_ptr_array_find(kernels, kernel, NULL))
            g_ptr_array_add(kernels, (void *)kernel);
    }
    Fetched *fetched = mmap(NULL, kernels->len * sizeof(Fetched), PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (fetched == MAP_FAILED) {
        files_fail(error, "map", "shared memory");
        return NULL;
    }
    for (guint i = 0; i < kernels->len; i++)
        fetched[i] = (Fetched){.problem = "fetching the kernel crashed or timed out",
                               .verdict = VERDICT_BROKEN};

    Fetch *fetch = g_new(Fetch, 1);
    *fetch = (Fetch){
        .matrix = matrix, .ui = ui, .kernels = g_ptr_array_ref(kernels), .fetched = fetched};
    *signal = pool_run(&(Pool){.job_count = kernels->len,
                               .parallel = 1,
                               .run = fetch_one,
                               .timeout_us = timeout_us,
                               .data = fetch});
    return fetch;
}

void fetch_free(Fetch *fetch)
{
    munmap(fetch->fetched, fetch->kernels->len * sizeof(Fetched));
    g_ptr_array_unref(fetch->kernels);
    g_free(fetch);
}

const Fetched *fetch_find(const Fetch *fetch, const Cell *cell)
{
    guint index = 0;
    g_ptr_array_find(fetch->kernels, matrix_choice(fetch->matrix, cell, AXIS_KERNEL), &index);
    return &fetch->fetched[index];
}
