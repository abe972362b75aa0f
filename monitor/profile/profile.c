#include "profile/profile.h"

#include "attach/preflight.h"
#include "common/os/thread.h"
#include "common/shm/layout.h"
#include "profile/connect.h"
#include "profile/cost.h"
#include "profile/descriptor.h"
#include "util/text.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

_Static_assert((int)PROFILE_MAX_DEPTH == (int)WIRE_MAX_DEPTH, "the library must go as deep");

enum {
    START_TIMEOUT_S = 20,
    /* This is short because all but the last moment's results have already arrived. */
    STOP_TIMEOUT_S = 5,
    /* The limit for a start or a stop that keeps reporting progress. */
    MAX_STEP_S = 120,
    POLL_MS = 100,
    KEEPALIVES_PER_LEASE = 10,
    BUFFER_SIZE = 2 * WIRE_MAX_PAYLOAD,
    MAX_DATA_MB = 256
};

struct profile {
    const struct profile_kind *kind;
    struct wire_request request;
    atomic_bool should_stop;
    atomic_int references; /* the caller and the thread, so that neither waits for the other */

    pthread_mutex_t lock; /* protects the rest */
    struct profile_status status;
    struct profile_data data;
    uint64_t started_ns;
    uint64_t progress_ns; /* when the JVM last reported progress in a long step */
};

const struct profile_data *profile_lock(struct profile *profile) {
    pthread_mutex_lock(&profile->lock);
    return &profile->data;
}

void profile_unlock(struct profile *profile) {
    pthread_mutex_unlock(&profile->lock);
}

static void release(struct profile *profile) {
    if (--profile->references)
        return;
    profile->kind->free_state(profile->data.state);
    free(profile->data.state);
    map_free(&profile->data.stacks.rows);
    symbols_free(&profile->data.symbols);
    pthread_mutex_destroy(&profile->lock);
    free(profile);
}

static double seconds_since(uint64_t start_ns) {
    return (double)(vmc_now() - start_ns) / VMC_NS_PER_S;
}

static bool is_over(const struct profile *profile) {
    return profile->status.phase >= PROFILE_DONE;
}

/* Ends the profile. An empty cause means success. */
static void finish_locked(struct profile *profile, const char *cause, const char *fix) {
    struct profile_status *status = &profile->status;
    bool has_run = status->phase == PROFILE_RUNNING;
    if (has_run)
        status->elapsed_s = seconds_since(profile->started_ns);
    status->phase = has_run ? PROFILE_DONE : PROFILE_FAILED;
    status->ended_early = has_run && *cause;
    text_clean(status->error.cause, sizeof status->error.cause, cause, strlen(cause));
    text_clean(status->error.fix, sizeof status->error.fix, fix, strlen(fix));
    status->is_bad_operand = !has_run && profile->kind->explain_failure &&
                             profile->kind->explain_failure(profile->data.state, &status->error);
}

static void finish(struct profile *profile, const char *cause, const char *fix) {
    profile_lock(profile);
    finish_locked(profile, cause, fix);
    profile_unlock(profile);
}

/* Reading records */

static bool read_record(struct profile *profile, uint32_t type, struct payload *payload) {
    struct profile_data *data = &profile->data;
    struct wire_end end;
    uint64_t lost;
    switch (type) {
    case WIRE_STARTED:
        if (profile->status.phase != PROFILE_STARTING)
            return false;
        profile->status.phase = PROFILE_RUNNING;
        profile->started_ns = vmc_now();
        return true;
    case WIRE_END:
        if (!payload_read(payload, &end, sizeof end) || (!*end.cause && !profile->started_ns))
            return false;
        end.cause[sizeof end.cause - 1] = end.fix[sizeof end.fix - 1] = '\0';
        finish_locked(profile, end.cause, end.fix);
        return true;
    case WIRE_LOST:
        if (!payload_read(payload, &lost, sizeof lost))
            return false;
        data->lost_samples += (double)lost;
        return true;
    case WIRE_METHOD:
        return symbols_read_method(&data->symbols, payload);
    case WIRE_HEARTBEAT:
        profile->progress_ns = vmc_now();
        return true;
    default:
        return profile->kind->read_record(data, type, payload);
    }
}

static bool is_too_large(const struct profile_data *data) {
    return symbols_bytes(&data->symbols) + data->stacks.rows.bytes + data->state_bytes >
           (size_t)MAX_DATA_MB << 20;
}

size_t profile_feed(struct profile *profile, const char *bytes, size_t size) {
    profile_lock(profile);
    profile->data.elapsed_s = profile->started_ns ? seconds_since(profile->started_ns) : 0;
    size_t consumed = 0;
    struct wire_header header;
    while (!is_over(profile) && size - consumed >= sizeof header) {
        memcpy(&header, bytes + consumed, sizeof header);
        bool fits = header.size <= WIRE_MAX_PAYLOAD;
        if (fits && header.size > size - consumed - sizeof header)
            break;
        struct payload payload = {bytes + consumed + sizeof header, header.size};
        if (!fits || !read_record(profile, header.type, &payload))
            finish_locked(profile, "its profiler sent a damaged record", "try again");
        else if (is_too_large(&profile->data))
            finish_locked(profile, "the profile's tables have reached their memory limit",
                          "profile for a shorter time, or with less depth");
        else
            consumed += sizeof header + header.size;
    }
    profile_unlock(profile);
    return consumed;
}

/* The profile's thread. Only it changes the phase, so it may read the phase without the lock. */

struct connection {
    int fd;
    uint64_t opened_ns, keepalive_ns, stop_sent_ns, memory_check_due_ns;
};

static void handle_disconnect(struct profile *profile, const struct target *target) {
    /* An exiting process closes its sockets a moment before it is gone. */
    struct deadline deadline = deadline_in(1, NULL);
    while (target_is_alive(target) && deadline_sleep(&deadline))
        continue;
    bool has_ended = !target_is_alive(target);
    profile_lock(profile);
    profile->status.jvm_has_ended = has_ended;
    if (has_ended)
        finish_locked(profile, "the JVM has ended", "see its own output for the reason");
    else
        finish_locked(profile, "it gave up waiting for vmctop",
                      "leave vmctop running while it profiles");
    profile_unlock(profile);
}

static void check_timeout(struct profile *profile, uint64_t requested_ns, int timeout_s) {
    double waited_s = seconds_since(requested_ns);
    if (waited_s > MAX_STEP_S)
        finish(profile, "its profiler is working, but gets too little CPU time",
               "try again when the host is less busy");
    else if (waited_s > timeout_s && seconds_since(profile->progress_ns) > timeout_s)
        finish(profile, "it does not answer: it may be in a long pause, short of CPU, or frozen",
               "the profiler turns itself off once the JVM runs again");
}

static void send_keepalive_or_stop(struct profile *profile, struct connection *connection) {
    bool is_running = profile->status.phase == PROFILE_RUNNING;
    bool is_due = profile->should_stop ||
                  (is_running && seconds_since(profile->started_ns) >= profile->status.duration_s);
    if (is_due && !connection->stop_sent_ns) {
        send(connection->fd, &(char){WIRE_STOP}, 1, MSG_NOSIGNAL);
        connection->stop_sent_ns = vmc_now();
    } else if (seconds_since(connection->keepalive_ns) * 1000 * KEEPALIVES_PER_LEASE >=
               WIRE_LEASE_MS) {
        send(connection->fd, &(char){WIRE_KEEPALIVE}, 1, MSG_NOSIGNAL);
        connection->keepalive_ns = vmc_now();
    }
    if (connection->stop_sent_ns)
        check_timeout(profile, connection->stop_sent_ns, STOP_TIMEOUT_S);
    else if (!is_running)
        check_timeout(profile, connection->opened_ns, START_TIMEOUT_S);
}

static void check_memory(struct profile *profile, struct connection *connection) {
    if (connection->stop_sent_ns || vmc_now() < connection->memory_check_due_ns)
        return;
    struct error error;
    if (!profile_cost_check_running(profile->data.pid, &connection->memory_check_due_ns, &error))
        finish(profile, error.cause, error.fix);
}

static void receive_records(struct profile *profile, const struct target *target, int fd) {
    struct connection connection = {.fd = fd, .opened_ns = vmc_now(), .keepalive_ns = vmc_now()};
    /* If this fails, the library has already sent the reason, which the loop reads. */
    send(fd, &profile->request, sizeof profile->request, MSG_NOSIGNAL);
    char *buffer = xreallocarray(NULL, BUFFER_SIZE, 1);
    for (size_t size = 0; !is_over(profile);) {
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, POLL_MS);
        ssize_t received = recv(fd, buffer + size, BUFFER_SIZE - size, 0);
        if (received > 0) {
            size += (size_t)received;
            size_t consumed = profile_feed(profile, buffer, size);
            memmove(buffer, buffer + consumed, size -= consumed);
        } else if (received == 0 || errno != EAGAIN) {
            handle_disconnect(profile, target);
        }
        if (!is_over(profile))
            send_keepalive_or_stop(profile, &connection);
        if (!is_over(profile))
            check_memory(profile, &connection);
    }
    free(buffer);
}

static bool check_jvm(struct profile *profile, const struct target *target, struct error *error) {
    const struct profile_kind *kind = profile->kind;
    int release = target->jvm_flags.release;
    if (release && release < kind->first_jdk)
        return error_set(error, "`vmctop heap classes` works on any JDK",
                         "the profile %s needs JDK %d or later, and it runs JDK %d", kind->name,
                         kind->first_jdk, release);
    if (!preflight_check(target, error))
        return false;
    struct headroom headroom = headroom_read(profile->data.pid);
    if (!profile_cost_check_start(&headroom, kind->needs_budget, &profile->request.available_mb,
                                  error))
        return false;
    headroom_raise_oom_score();
    return true;
}

/* A deadline's callback has no context argument. */
static _Thread_local struct profile *current;

static bool is_cancelled(void) {
    return current->should_stop;
}

static void *run_thread(void *context) {
    struct profile *profile = current = context;
    struct deadline deadline = deadline_in(START_TIMEOUT_S, is_cancelled);
    struct target target;
    struct error error;
    bool ok =
        target_find(profile->data.pid, &target, &error) && check_jvm(profile, &target, &error);
    int fd = ok ? connect_profiler(&target, &deadline, &error) : -1;
    if (fd < 0) {
        finish(profile, error.cause, error.fix);
    } else {
        receive_records(profile, &target, fd);
        close(fd);
    }
    release(profile);
    return NULL;
}

/* The caller's side */

static bool start_thread(struct profile *profile, struct error *error) {
    profile->references++;
    int number = vmci_start_thread(run_thread, profile, NULL);
    if (!number)
        return true;
    profile->references--;
    return error_set_errno(error, number, "check the limit on processes", "cannot start a thread");
}

static bool copy_text(char *to, size_t size, const char *text, struct error *error) {
    return (size_t)snprintf(to, size, "%s", text ? text : "") < size ||
           error_set(error, "shorten it", "'%.40s...' is longer than %zu bytes", text, size - 1);
}

struct profile *profile_create(const struct profile_kind *kind) {
    struct profile *profile = xcalloc(1, sizeof *profile);
    pthread_mutex_init(&profile->lock, NULL);
    profile->kind = kind;
    profile->references = 1;
    profile->data.state = xcalloc(1, kind->state_size);
    if (kind->weight_key)
        profile->data.stacks = (struct stack_table){
            .table = kind->table, .weight = table_field(kind->table, kind->weight_key)};
    return profile;
}

struct profile *profile_start(const struct profile_request *request) {
    struct profile *profile = profile_create(request->kind);
    struct wire_request *wire = &profile->request;
    struct error *error = &profile->status.error;
    profile->data.pid = request->pid;
    profile->status.duration_s = request->duration_s;
    wire->version = WIRE_VERSION;
    wire->is_forced = request->is_forced;
    wire->depth = request->depth > 0 ? (uint32_t)request->depth : PROFILE_DEFAULT_DEPTH;
    if (!copy_text(wire->kind, sizeof wire->kind, request->kind->name, error) ||
        !copy_text(wire->thread, sizeof wire->thread, request->thread, error) ||
        !copy_text(wire->operand, sizeof wire->operand, request->operand, error) ||
        !start_thread(profile, error))
        profile->status.phase = PROFILE_FAILED;
    return profile;
}

struct profile_status profile_poll(struct profile *profile) {
    const struct profile_data *data = profile_lock(profile);
    struct profile_status status = profile->status;
    status.samples = data->samples;
    status.lost_samples = data->lost_samples;
    if (status.phase == PROFILE_RUNNING)
        status.elapsed_s = seconds_since(profile->started_ns);
    profile_unlock(profile);
    return status;
}

void profile_stop(struct profile *profile) {
    profile->should_stop = true;
}

void profile_free(struct profile *profile) {
    if (!profile)
        return;
    profile_stop(profile);
    release(profile);
}

struct profile_report *profile_report(struct profile *profile, const struct profile_view *view) {
    struct profile_report *report = xcalloc(1, sizeof *report);
    report->table = view->part ? view->part : profile->kind->table;
    const struct profile_data *data = profile_lock(profile);
    if (data->lost_samples)
        report_note(report, "%.0f samples were lost, so the figures are too low.",
                    data->lost_samples);
    profile->kind->fill_report(data, view, report);
    profile_unlock(profile);
    for (size_t i = 0, has_roots = report->roots.count; !has_roots && i < report->rows.count; i++)
        vector_add(&report->roots, report->rows.items[i]);
    return report;
}

char *profile_fold(struct profile *profile, const struct profile_view *view) {
    char *text = NULL;
    size_t size;
    FILE *out = profile->kind->weight_key ? open_memstream(&text, &size) : NULL;
    if (!out)
        return NULL;
    stack_table_fold(&profile_lock(profile)->stacks, view, out);
    profile_unlock(profile);
    fclose(out);
    return text;
}
