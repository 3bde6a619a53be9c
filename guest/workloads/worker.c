#include "guest/workloads/worker.h"

#include <errno.h>
#include <limits.h>
#include <link.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define COMPUTE_ROUNDS 4000

/* Reading CPU time is a system call that also updates the scheduler's accounts, so it is rare. */
#define CPU_READ_EVERY_NS (2 * NS_PER_MS)

/* The linker defines it. */
extern const ElfW(Ehdr) program_header __asm__("__ehdr_start");

Worker worker_new(const WorkKind *kind, const uint64_t *values)
{
    return (Worker){
        .values = values,
        .team_size = work_team_size(kind, values),
        .pipes = {{-1, -1}, {-1, -1}},
        .vdso = (const void *)getauxval(AT_SYSINFO_EHDR), /* NOLINT(performance-no-int-to-ptr) */
    };
}

static void read_pages(const char *start, size_t size)
{
    size_t page_size = getpagesize();
    for (const char *page = start - (uintptr_t)start % page_size; page < start + size;
         page += page_size)
        (void)*(volatile const char *)page;
}

/* dl_iterate_phdr() would need the heap. Both objects are linked for address 0. */
static void read_segments(const ElfW(Ehdr) * object)
{
    const char *base = (const char *)object;
    const ElfW(Phdr) *segments = (const ElfW(Phdr) *)(base + object->e_phoff);
    for (size_t i = 0; i < object->e_phnum; i++)
        if (segments[i].p_type == PT_LOAD && (segments[i].p_flags & PF_R))
            read_pages(base + segments[i].p_vaddr, segments[i].p_filesz);
}

void worker_map_shared_pages(const Worker *worker)
{
    read_segments(&program_header);
    if (worker->vdso)
        read_segments(worker->vdso);
    read_pages((const char *)worker->team, (size_t)worker->team_size * WORKER_RECORD_BYTES);
}

bool worker_open_pipes(Worker *worker)
{
    return pipe(worker->pipes[0]) == 0 && pipe(worker->pipes[1]) == 0;
}

void worker_prepare(Worker *worker)
{
    worker->record->tid = gettid();
    worker->cpu = -1;
    prctl(PR_SET_TIMERSLACK, 1);
    worker->record->seen_ns = now_ns();
    /* In a seeded run, the time follows from the seed. */
    worker->random = 0x9e3779b97f4a7c15ULL * (worker->record->seen_ns + worker->record->tid) | 1;
    worker->cpu_before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

void worker_run(Worker *worker, const WorkKind *kind, uint64_t lifetime_ns)
{
    /* It has been due since it was let go. */
    if (lifetime_ns)
        worker->halt_ns = worker->record->due_ns + lifetime_ns + WORK_OVERTIME_NS;
    worker_progress(worker);
    kind->run(worker);
    _exit(1);
}

static void note_gap(WorkerRecord *record, WorkerGap gap)
{
    if (gap.length_ns > record->longest_gap_ns)
        record->longest_gap_ns = gap.length_ns;

    size_t place = 0;
    while (place < WORKER_GAPS && record->gaps[place].length_ns > gap.length_ns / 8 * 9)
        place++;
    if (place == WORKER_GAPS) {
        /* The oldest goes once the host has had time to see it; until then, the shortest. */
        place--;
        if (gap.end_ns - record->gaps[0].end_ns > WORKER_GAP_MEMORY_NS)
            memmove(record->gaps, record->gaps + 1, place * sizeof gap);
    }
    record->gaps[place] = gap;
    if (place + 1 < WORKER_GAPS)
        record->gaps[place + 1] = (WorkerGap){0};
}

static uint64_t read_cpu_time(Worker *worker)
{
    worker->cpu_read_ns = worker->record->seen_ns;
    return worker->record->cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - worker->cpu_before_ns;
}

/* The agent may be waiting in the kernel for a task that this worker starves. It kills the worker
 * once it is back. */
static _Noreturn void halt(WorkerRecord *record, uint64_t now)
{
    if (!record->ended_ns)
        record->ended_ns = now;
    for (;;)
        pause();
}

static void note_progress(Worker *worker, uint64_t now)
{
    WorkerRecord *record = worker->record;
    uint64_t due = record->due_ns;
    if (due && now > due)
        note_gap(record, (WorkerGap){.end_ns = now, .length_ns = now - due});
    atomic_store_explicit(&record->due_ns, now, memory_order_relaxed);
    record->seen_ns = now;
    int cpu = sched_getcpu();
    if (cpu != worker->cpu && cpu >= 0 && cpu < AGENT_MAX_CPUS) {
        record->migrations += worker->cpu >= 0;
        record->cpus[cpu / 64] |= 1ULL << (cpu % 64);
        worker->cpu = cpu;
    }
    if (now - worker->cpu_read_ns >= CPU_READ_EVERY_NS)
        read_cpu_time(worker);
    if (worker->halt_ns && now >= worker->halt_ns)
        halt(record, now);
}

uint64_t worker_progress(Worker *worker)
{
    uint64_t now = now_ns();
    note_progress(worker, now);
    return now;
}

void worker_iterate(Worker *worker)
{
    worker->record->iterations++;
    worker_progress(worker);
}

uint64_t worker_random(Worker *worker)
{
    worker->random ^= worker->random << 13;
    worker->random ^= worker->random >> 7;
    worker->random ^= worker->random << 17;
    return worker->random;
}

void worker_compute(Worker *worker)
{
    for (int i = 0; i < COMPUTE_ROUNDS; i++)
        worker_random(worker);
}

/* CPU time passes no faster than the clock, so it needs reading only when that much has. */
void worker_burn(Worker *worker, uint64_t cpu_us)
{
    if (cpu_us == 0)
        return;
    uint64_t used_ns = read_cpu_time(worker), goal_ns = used_ns + cpu_us * NS_PER_US;
    for (; used_ns < goal_ns; used_ns = read_cpu_time(worker)) {
        uint64_t until_ns = worker_progress(worker) + goal_ns - used_ns;
        do
            worker_compute(worker);
        while (worker_progress(worker) < until_ns);
    }
}

void worker_sleep_until(Worker *worker, uint64_t time_ns)
{
    struct timespec time = timespec_of(time_ns);
    worker->record->due_ns = time_ns;
    worker->record->asleep = true;
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) == EINTR)
        continue;
    worker_woke(worker);
}

void worker_sleep(Worker *worker, uint64_t duration_us)
{
    if (duration_us > 0)
        worker_sleep_until(worker, worker_progress(worker) + duration_us * NS_PER_US);
}

void worker_will_wait(Worker *worker)
{
    worker_progress(worker);
    worker->record->due_ns = 0;
    worker->record->asleep = true;
}

void worker_woke(Worker *worker)
{
    uint64_t due = worker->record->due_ns;
    uint64_t now = now_ns();
    if (due && now >= due)
        worker->record->wakeups[histogram_bucket(now - due)]++;
    worker->record->asleep = false;
    note_progress(worker, now);
}

void worker_rouse(WorkerRecord *sleeper)
{
    uint64_t waiting = 0;
    atomic_compare_exchange_strong(&sleeper->due_ns, &waiting, now_ns());
}

char *worker_map(Worker *worker, size_t size)
{
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        worker_fail(worker, "cannot map memory");
    return memory;
}

void worker_find_cgroup(Worker *worker, char *path)
{
    char text[PATH_MAX];
    char *line =
        file_read_start("/proc/self", "cgroup", text, sizeof text) ? strstr(text, "0::/") : NULL;
    if (line)
        line[strcspn(line, "\n")] = '\0';
    if (!line || !path_join(path, AGENT_CGROUP_MOUNT, line + strlen("0::/")))
        worker_fail(worker, "cannot find its cgroup");
}

void worker_fail(Worker *worker, const char *what)
{
    snprintf(worker->record->problem, sizeof worker->record->problem, "%s: %s", what,
             strerror(errno));
    _exit(1);
}
