#include "core/calls.h"

#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "core/directory.h"
#include "core/segment.h"

enum {
    PATIENCE_MS = 10000,
    HOLD_MS = 2,
};

static void (*converse)(void);
static bool (*tidy)(void);
static sem_t calls_waiting;

/* Held while a descriptor is open that `line` does not name, so that no fork copies it. */
static pthread_mutex_t descriptors = PTHREAD_MUTEX_INITIALIZER;
static int line = -1;
static ino_t line_inode;

/* A program that closes all descriptors may since have put one of its own in this place. */
static bool line_is_ours(void)
{
    struct stat status;
    return line >= 0 && fstat(line, &status) == 0 && S_ISSOCK(status.st_mode) &&
           status.st_ino == line_inode;
}

static void lock_descriptors(void)
{
    pthread_mutex_lock(&descriptors);
}

static void unlock_descriptors(void)
{
    pthread_mutex_unlock(&descriptors);
}

static void close_line_and_unlock(void)
{
    GT_KEEP_ERRNO;
    if (line_is_ours())
        close(line);
    line = -1;
    unlock_descriptors();
}

static void hang_up(void)
{
    lock_descriptors();
    close_line_and_unlock();
}

/* An address holds 107 bytes, so the folder is named by its descriptor. */
static int connect_in(int folder)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path,
             "/proc/thread-self/fd/%d/%s" GT_SOCKET_SUFFIX, folder, gt_segment_id());
    int made = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (made < 0)
        return -1;
    /* In a program that has closed a standard stream, output must not land in the call. */
    int moved = fcntl(made, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(made);
    if (moved < 0 || connect(moved, (struct sockaddr *)&address, sizeof address) == 0)
        return moved;
    close(moved);
    return -1;
}

static bool pick_up(void)
{
    lock_descriptors();
    int folder = gt_reopen_user_folder();
    if (folder >= 0) {
        line = connect_in(folder);
        close(folder);
    }
    struct stat status;
    if (line >= 0 && fstat(line, &status) == 0)
        line_inode = status.st_ino;
    unlock_descriptors();
    return line >= 0;
}

static void *take_calls(void *unused)
{
    for (;;) {
        if (!tidy()) {
            if (sem_wait(&calls_waiting) != 0)
                continue;
        } else if (sem_trywait(&calls_waiting) != 0) {
            gt_sleep_ns(10 * GT_MILLISECOND);
            continue;
        }
        if (pick_up())
            converse();
        hang_up();
    }
    return unused;
}

/* On the heartbeat's thread. */
static void ring(void)
{
    static bool prepared, started;
    pthread_t thread;
    prepared =
        prepared || (sem_init(&calls_waiting, 0, 0) == 0 &&
                     gt_on_fork(lock_descriptors, unlock_descriptors, close_line_and_unlock));
    started = started || (prepared && gt_spawn(&thread, "gputap-calls", take_calls, NULL));
    if (started)
        sem_post(&calls_waiting);
}

void gt_answer_calls(void (*converse_once)(void), bool (*tidy_after)(void))
{
    if (converse)
        return;
    converse = converse_once;
    tidy = tidy_after;
    gt_on_call_request(ring);
}

static bool becomes_ready(short events, int timeout_ms)
{
    return line_is_ours() && poll(&(struct pollfd){line, events, 0}, 1, timeout_ms) > 0 &&
           line_is_ours();
}

bool gt_call_receive(void *request, size_t size)
{
    return becomes_ready(POLLIN, PATIENCE_MS) &&
           recv(line, request, size, MSG_TRUNC | MSG_DONTWAIT) == (ssize_t)size;
}

static bool send_message(struct gt_call_heading heading, const char *bytes, size_t size)
{
    struct iovec parts[] = {{&heading, sizeof heading}, {(void *)bytes, size}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = GT_COUNT(parts)};
    if (becomes_ready(POLLOUT, PATIENCE_MS)) {
        if (sendmsg(line, &message, MSG_NOSIGNAL | MSG_DONTWAIT) >= 0)
            return true;
        if (errno == EFAULT)
            return false;
    }
    hang_up();
    return false;
}

bool gt_call_send(uint32_t kind, uint32_t number, const void *bytes, size_t size)
{
    for (const char *next = bytes;; next += GT_CALL_MAX_BYTES, size -= GT_CALL_MAX_BYTES) {
        if (!send_message((struct gt_call_heading){kind, number}, next,
                          gt_min(size, GT_CALL_MAX_BYTES)))
            return false;
        if (size <= GT_CALL_MAX_BYTES)
            return true;
    }
}

bool gt_call_hold(void)
{
    /* The command has nothing more to say, so whatever can be read is its end. */
    if (becomes_ready(POLLIN, HOLD_MS))
        hang_up();
    return line_is_ours();
}

void *gt_call_map_file(const char *path, size_t *size)
{
    void *memory = MAP_FAILED;
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    lock_descriptors();
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file >= 0) {
        memory = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
        close(file);
    }
    unlock_descriptors();
    *size = status.st_size;
    return memory == MAP_FAILED ? NULL : memory;
}
