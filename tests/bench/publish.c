/* Nanoseconds of thread CPU per record, printed as `name median lowest highest`. */
#include <vmc/histogram.h>
#include <vmc/ring.h>
#include <vmc/segment.h>

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    ROUNDS = 15,
    RECORDS = 200000,
    RECORD_WORDS = 256 / VMC_WORD
};

static uint64_t record[RECORD_WORDS], memory[VMC_MIN_HISTORY * (RECORD_WORDS + 2)];
static _Atomic uint64_t histogram[VMC_BUCKETS];
static struct vmc_ring ring;
static struct vmc_cycle cycle = {.size = sizeof cycle, .type = VMC_TYPE_YOUNG, .known = UINT64_MAX};
static vmc_vm *vm;
static int file, closure_row;

static void copy(uint64_t n) {
    memcpy(&memory[RECORD_WORDS * (1 + n % VMC_MIN_HISTORY)], record, sizeof record);
}

static void write_ring(uint64_t n) {
    vmc_ring_write(&ring, record, sizeof record);
    _Atomic uint64_t *bucket = &histogram[vmc_bucket_of(n * 100)];
    atomic_store_explicit(bucket, atomic_load_explicit(bucket, memory_order_relaxed) + 1,
                          memory_order_relaxed);
}

static void publish_cycle(uint64_t n) {
    uint64_t pause_ns = n * 100;
    cycle.start_ns += 1000;
    vmc_publish_cycle(vm, &cycle, &pause_ns, 1);
}

static void count_closure(uint64_t n) {
    vmc_count_closure(vm, closure_row, VMC_CLOSURE_MAPPED, n);
}

static void write_file(uint64_t n) {
    if (pwrite(file, record, sizeof record, (off_t)(n % VMC_MIN_HISTORY * sizeof record)) < 0)
        abort();
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

int main(void) {
    static const struct {
        const char *name;
        void (*volatile run)(uint64_t);
    } works[] = {{"memcpy", copy},
                 {"ring", write_ring},
                 {"cycle", publish_cycle},
                 {"count", count_closure},
                 {"write", write_file}};
    enum {
        WORKS = sizeof works / sizeof *works
    };
    double ns[WORKS][ROUNDS];
    ring = vmc_ring_at(memory, &(struct vmc_part){0, sizeof record, VMC_MIN_HISTORY, 0});
    file = memfd_create("baseline", 0);
    if (vmc_open(&(struct vmc_options){.size = sizeof(struct vmc_options)}, &vm) != 0)
        return EXIT_FAILURE;
    closure_row = vmc_closure_open(vm, &(struct vmc_closure){.size = sizeof(struct vmc_closure)});
    for (int round = 0; round < ROUNDS; round++)
        for (int work = 0; work < WORKS; work++) {
            uint64_t start = vmci_clock_ns(CLOCK_THREAD_CPUTIME_ID);
            for (uint64_t n = 0; n < RECORDS; n++) {
                record[0] = n;
                works[work].run(n);
            }
            ns[work][round] = (double)(vmci_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) / RECORDS;
        }
    for (int work = 0; work < WORKS; work++) {
        qsort(ns[work], ROUNDS, sizeof(double), ascending);
        printf("%s %f %f %f\n", works[work].name, ns[work][ROUNDS / 2], ns[work][0],
               ns[work][ROUNDS - 1]);
    }
    vmc_close(vm);
    return EXIT_SUCCESS;
}
