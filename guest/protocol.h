/* What the host and the agent say to each other over the virtio-serial port.
 *
 * A frame is a FrameHeader and then fields (see guest/wire.h): n is a number, s a string, b bytes,
 * and [..] a count followed by that many. The host picks each request's id. The agent answers
 * with any number of REPLY_DATA, then REPLY_DONE or REPLY_REFUSED, under the same id. A spawn is
 * known by the id of the request that made it, and so are its notices and events. */
#pragma once

#include <stdint.h>

#define PROTOCOL_VERSION 1
#define PROTOCOL_MAGIC 0xc01d
#define PROTOCOL_MAX_PAYLOAD (1 << 20)
#define PROTOCOL_CHUNK (1 << 16)        /* files and streams travel in pieces of this size */
#define PROTOCOL_INPUT_WINDOW (1 << 20) /* input that a spawn may have been sent and not taken */

#define AGENT_PORT_NAME "coldread.agent"
#define AGENT_NAME "coldread-agent"
#define AGENT_PROGRAM "/bin/" AGENT_NAME
#define AGENT_HOME "/.coldread"         /* no userland or share covers it */
#define AGENT_APPLETS AGENT_HOME "/bin" /* busybox, its applets and the agent; last in PATH */
#define AGENT_SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define AGENT_HOST_NAME "coldread"
#define AGENT_HOSTS "127.0.0.1 localhost " AGENT_HOST_NAME "\n::1 ip6-localhost ip6-loopback\n"
#define AGENT_BOOT_MODULES "/.modules" /* init loads what it finds here, in order of name */
/* A host program may replace the link to an applet, /bin/sh included, so they are run by this. */
#define AGENT_BUSYBOX "/bin/busybox"
#define AGENT_CGROUP_MOUNT "/sys/fs/cgroup"
#define AGENT_SCRATCH_DISK "/dev/vda"
#define AGENT_MAX_CPUS 1024
#define QUESTION_MAX_NAME 512

/* Begins the console line on which init says why it cannot go on. */
#define AGENT_CONSOLE_PREFIX "coldread-agent: "

typedef struct {
    uint16_t magic;
    uint16_t type;
    uint32_t id;
    uint32_t size; /* of the fields that follow */
} FrameHeader;

typedef enum {
    /* n wall_ns, b seed -> n version, s release, s text_symbol, n text, n text_phys, n hz,
     * n page_size, n monotonic_ns */
    REQUEST_HELLO,
    REQUEST_PING,
    REQUEST_WRITE,   /* s path, b value */
    REQUEST_READ,    /* s path, n limit -> data */
    REQUEST_LIST,    /* s path -> data, each of which is: s name, n st_mode */
    REQUEST_MKDIR,   /* s path, n mode or 0 */
    REQUEST_RMDIR,   /* s path */
    REQUEST_PUT,     /* s path, n mode, n offset, b bytes */
    REQUEST_SYMLINK, /* s path, s target */
    REQUEST_MKNOD,   /* s path, n mode, n device */
    REQUEST_EXISTS,  /* s path; refused if nothing is there */
    REQUEST_MOUNT,   /* s path, s source, s type, n flags, s options */
    REQUEST_MODULE,  /* s path, s parameters; removes the file */
    /* s cgroup, n held, n lifetime_us, n policy, n nice, n priority, n runtime_us, n deadline_us,
     * n period_us, [n cpu], s kind, and then
     *   with a kind: n count, n value * WORK_MAX_PARAMS, n threads, s comm or ""
     *   without: [s argument], [s variable], s cwd, n input, n pty, n rows, n columns,
     *     s user or "", and with a user: s home, n uid, n gid, [n group]
     * -> for each worker, or the command: [n its process's pid, n physical address of its
     *    WorkerRecord or 0] */
    REQUEST_SPAWN,
    REQUEST_GATHER, /* -> n held workers that are not yet at the gate, after a short wait */
    REQUEST_RELEASE,
    REQUEST_SIGNAL,      /* n spawn, n signal */
    REQUEST_STOP,        /* n spawn, n grace_us */
    REQUEST_MOVE,        /* n spawn or 0, s cgroup or "", s destination */
    REQUEST_AFFINITY,    /* n spawn or 0, s cgroup or "", [n cpu] */
    REQUEST_KILL,        /* s cgroup, n timeout_us */
    REQUEST_WRITE_ASIDE, /* s path, b value; later requests are served while it blocks */

    /* About a spawn, and not answered. */
    NOTICE_INPUT,  /* b bytes; none for the end */
    NOTICE_RESIZE, /* n rows, n columns */
    NOTICE_PAUSE,  /* n paused */

    NOTICE_ANSWER, /* b part of the answer to the latest EVENT_QUESTION; none for the end */

    REPLY_DATA, /* b bytes, unless the request says otherwise; empty as a sign of progress */
    REPLY_DONE,
    REPLY_REFUSED, /* n errno, s message */

    EVENT_OUTPUT, /* n stream, b bytes */
    EVENT_TAKEN,  /* n bytes of input */
    EVENT_EXIT,   /* n wait status, n stopped, s problem, n ns since it was let go */

    EVENT_QUESTION, /* n kind, s name. Its id is 0. The next waits for the end of its answer. */

    FRAME_TYPE_COUNT
} FrameType;

/* An answer is itself frames: any number of REPLY_DATA, then REPLY_DONE or REPLY_REFUSED. */
typedef enum {
    /* A module's name or alias -> data for each module to load, in order: s name, n wanted (and not
     * only a dependency). There is none for a module that is built in. */
    QUESTION_FIND_MODULE,
    QUESTION_FETCH_MODULE, /* a module's name -> data: b bytes */
    QUESTION_KIND_COUNT
} QuestionKind;

typedef enum {
    SPAWN_POLICY_OTHER,
    SPAWN_POLICY_BATCH,
    SPAWN_POLICY_IDLE,
    SPAWN_POLICY_FIFO,
    SPAWN_POLICY_RR,
    SPAWN_POLICY_DEADLINE,
    SPAWN_POLICY_EXT,
    SPAWN_POLICY_COUNT
} SpawnPolicy;

typedef enum {
    SPAWN_INPUT_NULL,   /* /dev/null */
    SPAWN_INPUT_STREAM, /* what the host sends */
} SpawnInput;
