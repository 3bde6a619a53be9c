/* coldread-qemu: the emulator that libvirt is given. It runs the QEMU that the link "qemu" beside
 * it points to, and does two things that libvirt has no setting for. */
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define ADOPTION_WAIT_MS 5000

/* libvirt daemonizes QEMU, and the runner adopts it as a subreaper. From then on the kernel ends
 * QEMU when the runner ends, even by SIGKILL. */
static int tie_to(pid_t runner)
{
    for (int waited = 0; getppid() != runner && waited < ADOPTION_WAIT_MS; waited++) {
        if (getppid() == 1)
            return -1;
        usleep(1000);
    }
    return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == runner ? 0 : -1;
}

int main(int argc, char **argv)
{
    const char *runner = getenv("COLDREAD_RUNNER");
    if (runner && tie_to((pid_t)strtol(runner, NULL, 10)) != 0) {
        fputs("coldread-qemu: the runner is gone\n", stderr);
        return 1;
    }

    /* With a thread for each vCPU, one can run stale code while another patches the kernel's
     * text, and a healthy kernel dies of an int3. */
    static char single_threaded[] = "tcg,thread=single";
    for (int i = 1; i + 1 < argc; i++) {
        if (strcmp(argv[i], "-accel") == 0 && strcmp(argv[i + 1], "tcg") == 0)
            argv[i + 1] = single_threaded;
    }

    static char link[PATH_MAX], qemu[PATH_MAX];
    snprintf(link, sizeof(link), "%s/qemu", dirname(argv[0]));
    if (readlink(link, qemu, sizeof(qemu) - 1) > 0) {
        argv[0] = qemu;
        execv(qemu, argv);
    }
    perror(link);
    return 1;
}
