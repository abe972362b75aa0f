/* pool_member BYTES lazy|eager SEED [TRAP]: joins the pool "deaths", then answers each line of its
 * input with a result and, after a failure, the message. `lazy` drops views as a JVM does. With
 * $VMC_NAME it is a VM on the monitor. */
#include "member.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    WATERMARK_PCT = 70,
    PAUSE_NS = 300000 /* between operations, so that several members fit on one core */
};

vmc_pool *member_pool;
static struct vmc_pool_options options = {.size = sizeof options,
                                          .flags = VMC_POOL_CREATE,
                                          .name = "deaths",
                                          .watermark_pct = WATERMARK_PCT};
static struct pool_client client;
static vmc_lock *lock;

void member_fail(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: pid %d expected %s; latest error: %s\n", file, line, getpid(),
            condition, vmc_pool_error());
    _exit(EXIT_FAILURE);
}

int member_rejoin(void) {
    heap_check();
    vmc_pool_close(member_pool);
    heap_forget();
    int error;
    do
        error = pool_open(&options, &client, &member_pool);
    while (error == -ETIMEDOUT);
    EXPECT(error == 0);
    return 0;
}

/* Until the next command. */
static int64_t work(void) {
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    int64_t operations = 0;
    for (; ppoll(&input, 1, &(struct timespec){.tv_nsec = PAUSE_NS}, NULL) <= 0; operations++)
        work_at_random();
    return operations;
}

static int64_t collect(void) {
    struct vmc_shared_cycle cycle = {.size = sizeof cycle};
    int error = vmc_pool_collect(member_pool, &cycle);
    return error ? error : (int64_t)cycle.value[VMC_SHARED_USED_AFTER_BYTES];
}

static int64_t create_zeros(size_t size) {
    void *zeros = calloc(1, size);
    int64_t version = vmc_pool_create(member_pool, "zeros", zeros, size);
    free(zeros);
    return version;
}

/* Without `moves_on`, the view of the call before stays for ever. */
static int64_t map_zeros(bool moves_on) {
    static vmc_view *view;
    if (moves_on)
        vmc_view_release(view);
    return vmc_pool_map(member_pool, "zeros", &view);
}

static int64_t run_command(const char *verb, const char *argument) {
    if (strcmp(verb, "work") == 0)
        return work();
    if (strcmp(verb, "check") == 0)
        return heap_check();
    if (strcmp(verb, "collect") == 0)
        return collect();
    if (strcmp(verb, "map") == 0)
        return work_map(argument);
    if (strcmp(verb, "replace-all") == 0)
        return work_replace_all();
    if (strcmp(verb, "delete-all") == 0)
        return work_delete_all();
    if (strcmp(verb, "zeros") == 0)
        return create_zeros(strtoull(argument, NULL, 10));
    if (strcmp(verb, "map-zeros") == 0)
        return map_zeros(strcmp(argument, "anew") == 0);
    if (strcmp(verb, "lock") == 0)
        return vmc_pool_lock(member_pool, argument, 0, &lock);
    if (strcmp(verb, "pid") == 0)
        return getpid();
    EXPECT(strcmp(verb, "drop") == 0);
    heap_drop_all();
    return 0;
}

int main(int count, char **arguments) {
    EXPECT(count >= 4);
    options.bytes = strtoull(arguments[1], NULL, 10);
    client.collector = strcmp(arguments[2], "lazy") == 0 ? &heap_collector : NULL;
    work_open_ledger("ledger", strtoull(arguments[3], NULL, 10));
    if (count > 4)
        trap_set(arguments[4]);
    vmc_vm *vm = NULL;
    if (getenv("VMC_NAME"))
        EXPECT(vmc_open(&(struct vmc_options){.size = sizeof(struct vmc_options)}, &vm) == 0);
    client.reporter = REPORTER_FOR(vm);
    member_rejoin();

    /* Unbuffered, so that work() sees the next command. */
    setvbuf(stdin, NULL, _IONBF, 0);
    for (char line[200]; fgets(line, sizeof line, stdin);) {
        char verb[32] = "", argument[160] = "";
        sscanf(line, "%31s %159s", verb, argument);
        int64_t result = run_command(verb, argument);
        printf("%" PRId64 " %s\n", result, result < 0 ? vmc_pool_error() : "");
        fflush(stdout);
    }
    heap_check();
    vmc_pool_close(member_pool);
    vmc_close(vm);
    return 0;
}
