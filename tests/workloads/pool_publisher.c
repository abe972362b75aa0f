/* A shared heap of 1000 bytes and its one VM, on the public API alone. The first argument names the
 * heap, and the rest are steps: `used=BYTES`, `start` and `finish` of a shared GC, `wait`, and
 * `exec`, which runs the remaining steps in a new image of this process. */
#include <vmc/stats.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SIZE_BYTES = 1000,
    WATERMARK_BYTES = 900,
    FREED_BYTES = 300,
    PAUSE_NS = 2000000,
    WALL_NS = 5000000
};

static vmc_vm *vm;
static vmc_shared *heap;
static uint64_t pool_id;
static struct vmc_shared_cycle cycle;

static void publish_fill(long used_bytes) {
    struct vmc_fill fill = {.size = sizeof fill, .time_ns = vmc_now()};
    VMC_SET(&fill, VMC_FILL_SIZE_BYTES, SIZE_BYTES);
    VMC_SET(&fill, VMC_FILL_USED_BYTES, used_bytes);
    VMC_SET(&fill, VMC_FILL_WATERMARK_BYTES, WATERMARK_BYTES);
    VMC_SET(&fill, VMC_FILL_VMS, 1);
    vmc_shared_publish_fill(heap, &fill);
}

static void start_cycle(void) {
    cycle = (struct vmc_shared_cycle){.size = sizeof cycle,
                                      .reason = VMC_REASON_EXPLICIT,
                                      .phase = VMC_PHASE_CONTRIBUTION,
                                      .start_ns = vmc_now(),
                                      .shared_id = cycle.shared_id + 1,
                                      .started_by = vmc_token(vm),
                                      .waiting_for = {vmc_token(vm)}};
    VMC_SET(&cycle, VMC_SHARED_VMS, 1);
    VMC_SET(&cycle, VMC_SHARED_CONTRIBUTED, 0);
    vmc_shared_publish_cycle(heap, &cycle);
}

static void finish_cycle(void) {
    struct vmc_contribution part = {.size = sizeof part,
                                    .time_ns = vmc_now(),
                                    .pool_id = pool_id,
                                    .shared_id = cycle.shared_id};
    VMC_SET(&part, VMC_CONTRIBUTION_PAUSE_NS, PAUSE_NS);
    vmc_publish_contribution(vm, &part);
    cycle.phase = VMC_PHASE_DONE;
    cycle.waiting_for[0] = 0;
    VMC_SET(&cycle, VMC_SHARED_CONTRIBUTED, 1);
    VMC_SET(&cycle, VMC_SHARED_WALL_NS, WALL_NS);
    VMC_SET(&cycle, VMC_SHARED_FREED_BYTES, FREED_BYTES);
    vmc_shared_publish_cycle(heap, &cycle);
}

static int open_both(const char *name) {
    struct vmc_options options = {.size = sizeof options, .runtime = "publisher"};
    int error = vmc_open(&options, &vm);
    pool_id = vmc_token(vm);
    struct vmc_shared_options shared = {.size = sizeof shared, .name = name, .pool_id = pool_id};
    return error ? error : vmc_shared_open(&shared, &heap);
}

int main(int argc, char **argv) {
    int error = open_both(argv[1]);
    if (error) {
        fprintf(stderr, "cannot open: %s\n", strerror(-error));
        return EXIT_FAILURE;
    }
    for (int i = 2; i < argc; i++) {
        if (strncmp(argv[i], "used=", 5) == 0) {
            publish_fill(strtol(argv[i] + 5, NULL, 10));
        } else if (strcmp(argv[i], "start") == 0) {
            start_cycle();
        } else if (strcmp(argv[i], "finish") == 0) {
            finish_cycle();
        } else if (strcmp(argv[i], "exec") == 0) {
            argv[i] = argv[1];
            argv[i - 1] = argv[0];
            execv(argv[0], argv + i - 1);
            return EXIT_FAILURE;
        } else {
            puts("waiting");
            fflush(stdout);
            getchar();
        }
    }
    return EXIT_SUCCESS;
}
