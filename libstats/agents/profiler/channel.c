#include "channel.h"

#include "common/os/process.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    UNRESERVED_BYTES = 4 << 20,
    /* A record that ends another is the shorter of the two, so this reserve is enough. */
    QUEUE_BYTES = 2 * UNRESERVED_BYTES,
    BUFFER_BYTES = 2 * QUEUE_BYTES,
    NS_PER_MS = 1000000
};

static int monitor_fd;
static bool is_broken;
static uint64_t last_received_ns;
static atomic_uint_fast64_t lost_samples;

/* Threads fill one half of the buffer while the other is sent. The lock is held only to copy. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *buffer, *queue;
static size_t queued_bytes;

static bool wait_for(int fd, short event, int timeout_ms) {
    int ready;
    do
        ready = poll(&(struct pollfd){.fd = fd, .events = event}, 1, timeout_ms);
    while (ready < 0 && errno == EINTR);
    return ready > 0;
}

static bool write_all(int fd, const char *bytes, size_t size, int timeout_ms) {
    while (size) {
        ssize_t sent = send(fd, bytes, size, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent < 0 && (errno != EAGAIN || !wait_for(fd, POLLOUT, timeout_ms)))
            return false;
        bytes += sent > 0 ? sent : 0;
        size -= sent > 0 ? (size_t)sent : 0;
    }
    return true;
}

static bool write_record(int fd, uint32_t type, const void *payload, size_t size, int timeout_ms) {
    struct wire_header header = {type, (uint32_t)size};
    return write_all(fd, (const char *)&header, sizeof header, timeout_ms) &&
           write_all(fd, payload, size, timeout_ms);
}

static bool enqueue(size_t limit, uint32_t type, const struct part *parts, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += parts[i].size;
    struct wire_header header = {type, (uint32_t)size};
    pthread_mutex_lock(&lock);
    bool fits = queue && size <= WIRE_MAX_PAYLOAD && queued_bytes + sizeof header + size <= limit;
    if (fits) {
        char *end = mempcpy(queue + queued_bytes, &header, sizeof header);
        for (size_t i = 0; i < count; i++)
            end = parts[i].size ? mempcpy(end, parts[i].bytes, parts[i].size) : end;
        queued_bytes += sizeof header + size;
    }
    pthread_mutex_unlock(&lock);
    return fits;
}

bool channel_post(uint32_t type, const struct part *parts, size_t count) {
    return enqueue(UNRESERVED_BYTES, type, parts, count);
}

bool channel_post_reserved(uint32_t type, const void *payload, size_t size) {
    return enqueue(QUEUE_BYTES, type, &(struct part){payload, size}, 1);
}

void channel_count_lost(void) {
    lost_samples++;
}

/* Makes `next` the empty queue, and returns the old one's content. */
static struct part swap_queue(char *next) {
    pthread_mutex_lock(&lock);
    struct part old = {queue, queued_bytes};
    queue = next;
    queued_bytes = 0;
    pthread_mutex_unlock(&lock);
    return old;
}

void channel_flush(void) {
    struct part full = swap_queue(queue == buffer ? buffer + QUEUE_BYTES : buffer);
    uint64_t lost = atomic_exchange(&lost_samples, 0);
    is_broken = is_broken || !write_all(monitor_fd, full.bytes, full.size, WIRE_LEASE_MS) ||
                (lost && !write_record(monitor_fd, WIRE_LOST, &lost, sizeof lost, WIRE_LEASE_MS));
}

void channel_send(uint32_t type, const void *payload, size_t size) {
    /* Each write wakes the monitor, so the record goes with the queue if it fits. */
    bool is_queued = channel_post(type, &(struct part){payload, size}, 1);
    channel_flush();
    if (!is_queued)
        is_broken = is_broken || !write_record(monitor_fd, type, payload, size, WIRE_LEASE_MS);
}

bool channel_open(int fd) {
    buffer = mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (buffer == MAP_FAILED)
        return false;
    madvise(buffer, BUFFER_BYTES, MADV_NOHUGEPAGE);
    monitor_fd = fd;
    is_broken = false;
    last_received_ns = vmci_clock_ns(CLOCK_MONOTONIC);
    lost_samples = 0;
    swap_queue(buffer);
    return true;
}

bool channel_close(void) {
    channel_flush();
    swap_queue(NULL);
    munmap(buffer, BUFFER_BYTES);
    return !is_broken;
}

void channel_shutdown(int fd, const struct wire_end *end, int timeout_ms) {
    if (end)
        write_record(fd, WIRE_END, end, sizeof *end, timeout_ms);
    close(fd);
}

bool channel_read_request(struct wire_request *request) {
    /* The monitor sends the request with one write. */
    if (!wait_for(monitor_fd, POLLIN, WIRE_LEASE_MS) ||
        recv(monitor_fd, request, sizeof *request, MSG_DONTWAIT) != sizeof *request)
        return false;
    request->kind[sizeof request->kind - 1] = '\0';
    request->thread[sizeof request->thread - 1] = '\0';
    request->operand[sizeof request->operand - 1] = '\0';
    request->depth = request->depth < WIRE_MAX_DEPTH ? request->depth : WIRE_MAX_DEPTH;
    return true;
}

enum channel_event channel_poll(int wake_fd, int timeout_ms) {
    if (is_broken)
        return CHANNEL_LOST;
    struct pollfd fds[] = {{.fd = monitor_fd, .events = POLLIN}, {.fd = wake_fd, .events = POLLIN}};
    poll(fds, 2, timeout_ms);
    /* Read the clock first, so that time in which the JVM was stopped does not end the lease. */
    uint64_t now_ns = vmci_clock_ns(CLOCK_MONOTONIC);
    char commands[256];
    ssize_t size = recv(monitor_fd, commands, sizeof commands, MSG_DONTWAIT);
    if (size > 0) {
        last_received_ns = vmci_clock_ns(CLOCK_MONOTONIC);
        return memchr(commands, WIRE_STOP, (size_t)size) ? CHANNEL_STOP : CHANNEL_CONTINUE;
    }
    bool has_lease = now_ns - last_received_ns < (uint64_t)WIRE_LEASE_MS * NS_PER_MS;
    return size < 0 && errno == EAGAIN && has_lease ? CHANNEL_CONTINUE : CHANNEL_LOST;
}
