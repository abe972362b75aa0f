/* A runtime on the public API alone, for states that a JVM cannot be held in and rates that it
 * cannot reach. Its arguments are steps: `cycles=N`, `pause`, `wait`, `goodbye`. */
#include <vmc/stats.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void publish_cycles(vmc_vm *vm, long count) {
    static uint64_t next_id;
    while (count-- > 0) {
        struct vmc_cycle cycle = {
            .size = sizeof cycle, .type = VMC_TYPE_FULL, .start_ns = vmc_now(), .cause = "test"};
        uint64_t pause_ns = 1000;
        VMC_SET(&cycle, VMC_GC_ID, next_id++);
        VMC_SET(&cycle, VMC_WALL_NS, pause_ns);
        vmc_publish_cycle(vm, &cycle, &pause_ns, 1);
    }
}

int main(int argc, char **argv) {
    struct vmc_options options = {.size = sizeof options, .runtime = "publisher"};
    vmc_vm *vm;
    int error = vmc_open(&options, &vm);
    if (error) {
        fprintf(stderr, "vmc_open: %s\n", strerror(-error));
        return EXIT_FAILURE;
    }
    for (int i = 1; i < argc; i++) {
        if (strncmp(argv[i], "cycles=", 7) == 0) {
            publish_cycles(vm, strtol(argv[i] + 7, NULL, 10));
        } else if (strcmp(argv[i], "pause") == 0) {
            vmc_pause_begin(vm, vmc_now());
        } else if (strcmp(argv[i], "goodbye") == 0) {
            vmc_goodbye(vm);
        } else {
            puts("waiting");
            fflush(stdout);
            getchar();
        }
    }
    return EXIT_SUCCESS;
}
