/* The agent with no JVM: all that it would read there is unknown, but its threads are the same. */
#include "workers.h"

#include "agents/jvm/observer.h"
#include "agents/jvm/pause_queue.h"
#include "agents/jvm/worker.h"

enum {
    /* The queue wraps several times. */
    PAUSES = 2000
};

static void pause_once(uint64_t iteration) {
    (void)iteration;
    observer_pause_started();
    observer_pause_finished();
    worker_wake();
}

TEST(pauses_pass_to_the_worker_and_on_to_the_exiting_thread) {
    struct bench bench;
    bench_open(&bench);
    vmc_vm *vm = bench_start_vm(&bench, (struct vmc_options){0});
    struct collector collector = *collector_of_kind(COLLECTOR_SERIAL);
    observer_init(vm, collector, 0);
    REQUIRE(
        worker_start(&(struct worker_config){
            .vm = vm, .collector = collector, .reports_cycles = true, .observes_pauses = true}) ==
        0);
    struct workers vm_thread = {0};
    workers_add(&vm_thread, 1, pause_once);
    while (!workers_have_run(&vm_thread, PAUSES) || bench_only_vm(&bench)->row.cycles < PAUSES)
        continue;
    /* Daemon threads go on causing GCs after VMDeath. */
    worker_shut_down();
    double pauses = (double)workers_stop(&vm_thread);
    const struct vm_row *row;
    do {
        worker_flush(); /* which gives up if the worker is slow to release its lock */
        row = &bench_only_vm(&bench)->row;
    } while (pause_queue_peek());
    CU_ASSERT_EQUAL(row->state, STATE_EXITED);
    CU_ASSERT_EQUAL(row->cycles + row->lost_records - bench.fleet.lost_cycles, pauses);
    bench_close(&bench);
}
