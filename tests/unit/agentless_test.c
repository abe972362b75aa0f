#include "support/harness.h"

#include "analysis/analysis.h"
#include "host/cgroups.h"
#include "host/open_in_root.h"
#include "host/process_table.h"
#include "source/agentless/counters.h"
#include "source/agentless/rates.h"
#include "util/timeout.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char tree[32];

static void make_tree(void) {
    strcpy(tree, "/tmp/vmctop-unit-XXXXXX");
    REQUIRE(mkdtemp(tree));
}

static const char *in_tree(const char *name) {
    static char path[256];
    snprintf(path, sizeof path, "%s/%s", tree, name);
    return path;
}

static void put(const char *name, const char *text) {
    char path[256];
    strcpy(path, in_tree(name));
    for (char *slash = path + strlen(tree); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "we");
    REQUIRE(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_tree(void) {
    nftw(tree, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static struct cgroup_limit limit_of(const char *type, const char *mounted_group,
                                    const char *membership) {
    static struct cgroup_mounts mounts;
    char text[512];
    snprintf(text, sizeof text,
             "1 0 0:1 / / rw - ext4 /dev/a rw\n2 1 0:2 / /proc rw - cgroup cgroup rw,cpu\n"
             "3 1 0:3 %s %s rw shared:9 - %s cgroup rw,blkio,memory\n",
             mounted_group, tree, type);
    FILE *mountinfo = fmemopen(text, strlen(text), "r");
    cgroups_find_mounts(mountinfo, &mounts);
    fclose(mountinfo);
    return cgroups_read_at(&mounts, strcpy(text, membership)).memory;
}

TEST(cgroup_v2_limit_is_the_lowest_on_the_way_up) {
    make_tree();
    put("pods/memory.max", "9000\n");
    put("pods/a:b/memory.max", "4000\n");
    put("pods/a:b/memory.stat", "anon 1500\nfile 99\ninactive_anon 7\n");
    put("pods/a:b/app/memory.max", "max\n");
    put("free/memory.max", "max\n");
    struct cgroup_limit limit = limit_of("cgroup2", "/", "0::/pods/a:b/app\n");
    CU_ASSERT(limit.limit_bytes == 4000 && limit.used_bytes == 1500);
    CU_ASSERT(isnan(limit_of("cgroup2", "/", "0::/free\n").limit_bytes));
    CU_ASSERT(isnan(limit_of("cgroup2", "/", "0::/../pods\n").limit_bytes));
    remove_tree();
}

TEST(cgroup_v1_limit_is_read_where_that_group_is_mounted) {
    make_tree();
    put("memory.limit_in_bytes", "5000\n");
    put("memory.stat", "rss 1\ntotal_rss 2000\n");
    put("app/memory.limit_in_bytes", "9223372036854771712\n");
    struct cgroup_limit limit = limit_of("cgroup", "/box", "3:cpu:/\n2:blkio,memory:/box/app\n");
    CU_ASSERT(limit.limit_bytes == 5000 && limit.used_bytes == 2000);
    CU_ASSERT(isnan(limit_of("cgroup", "/box", "2:memory:/boxer\n").limit_bytes));
    CU_ASSERT(isnan(limit_of("cgroup", "/box", "2:memory:/\n").limit_bytes));
    remove_tree();
}

TEST(links_stay_under_the_root) {
    make_tree();
    put("jail/file", "inner");
    put("outside", "outer");
    char outside[256];
    strcpy(outside, in_tree("outside"));
    REQUIRE(symlink(outside, in_tree("jail/absolute")) == 0);
    REQUIRE(symlink("..", in_tree("jail/up")) == 0);
    int root = open(in_tree("jail"), O_PATH | O_CLOEXEC);
    int file = openat_in_root(root, "/file", O_RDONLY);
    CU_ASSERT(file >= 0);
    CU_ASSERT(openat_in_root(root, "/absolute", O_RDONLY) < 0);
    CU_ASSERT(openat_in_root(root, "/up/outside", O_RDONLY) < 0);
    CU_ASSERT(openat_in_root(root, "../outside", O_RDONLY) < 0);
    close(file);
    close(root);
    remove_tree();
}

static void read_one_byte(void *data) {
    char byte;
    *(int *)data = (int)read(*(int *)data, &byte, 1);
}

TEST(stuck_read_is_left_behind) {
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    int data = ends[0];
    CU_ASSERT_FALSE(run_with_timeout(read_one_byte, &data, sizeof data));
    CU_ASSERT_EQUAL(data, ends[0]);
    close(ends[1]);
}

static void note_thread(void *data) {
    *(pid_t *)data = gettid();
}

TEST(reads_share_a_thread_but_not_with_a_child) {
    pid_t first = 0, second = 0;
    CU_ASSERT(run_with_timeout(note_thread, &first, sizeof first));
    CU_ASSERT(run_with_timeout(note_thread, &second, sizeof second));
    CU_ASSERT(first == second && first != gettid());
    pid_t child = fork();
    if (child == 0)
        _exit(!run_with_timeout(note_thread, &second, sizeof second) || second == first);
    int status;
    CU_ASSERT(waitpid(child, &status, 0) == child && status == 0);
}

TEST(each_update_of_the_process_table_has_the_new_processes) {
    struct process_table table = {0};
    pid_t children[6];
    for (size_t i = 0; i < COUNT_OF(children); i++) {
        children[i] = fork();
        if (children[i] == 0)
            _exit(pause());
        REQUIRE(children[i] > 0);
        /* As if a while had passed, so that only the end of /proc is listed. */
        table.last_pid_ns = 0;
        process_table_update(&table);
        for (size_t j = 0; j <= i; j++)
            CU_ASSERT_PTR_NOT_NULL(process_table_find(&table, children[j]));
        CU_ASSERT_PTR_NOT_NULL(process_table_find(&table, getpid()));
    }
    for (size_t i = 0; i < COUNT_OF(children); i++) {
        kill(children[i], SIGKILL);
        waitpid(children[i], NULL, 0);
    }
    process_table_renew(&table);
    CU_ASSERT_PTR_NULL(process_table_find(&table, children[0]));
    process_table_free(&table);
}

TEST(rates_cover_the_life_until_a_window_has_been_watched) {
    struct rates rates = {0};
    struct vm *vm = vm_new();
    vm->row.pause_running_us = 0;
    for (int second = 0; second <= 200; second++) {
        vm->row.uptime_s = 1000 + second;
        vm->row.pause_total_us = 10e6 + 1e6 * fmin(second, 100) / 2;
        rates_fill(&rates, vm);
        CU_ASSERT_EQUAL(vm->row.window_s, second < 10 ? 1000 + second : fmin(second, 60));
        if (second == 0 || second == 10 || second == 130 || second == 200)
            CU_ASSERT_EQUAL(vm->row.gc_time_pct, second == 0     ? 1
                                                 : second == 10  ? 50
                                                 : second == 130 ? 25
                                                                 : 0);
    }
    CU_ASSERT(isnan(vm->row.cpu_pct));
    vm_free(vm);
}

/* A made-up hsperfdata file. */
static uint32_t file[2048];
enum {
    USED = 2,
    FIRST = 6,
    ENTRIES = 7,
    ENTRY_BYTES = 96,
    DATA_OFFSET = 72
};

static void add(const char *name, const char *text, int64_t number) {
    char *entry = (char *)file + file[USED];
    uint32_t head[] = {ENTRY_BYTES, 20, text ? ENTRY_BYTES - DATA_OFFSET : 0, 0, DATA_OFFSET};
    memcpy(entry, head, sizeof head);
    entry[12] = text ? 'B' : 'J';
    strcpy(entry + 20, name);
    if (text)
        strcpy(entry + DATA_OFFSET, text);
    else
        memcpy(entry + DATA_OFFSET, &number, sizeof number);
    file[USED] += ENTRY_BYTES;
    file[ENTRIES]++;
}

static enum hsperf_result parse(size_t size, struct hsperf *perf) {
    return hsperf_parse(memcpy(xcalloc(size + 1, 1), file, size), size, perf);
}

/* G1 with a heap of 100 MiB, 100 s old. An exit at 0 ms stands for a pause in progress. */
static void make_g1(const int runs[2], const int entry_ms[2], const int exit_ms[2], int old_mb) {
    static const char *const names[] = {"name", "invocations", "time", "lastEntryTime",
                                        "lastExitTime"};
    memset(file, 0, sizeof file);
    memcpy(file, (uint8_t[]){0xca, 0xfe, 0xc0, 0xc0, __BYTE_ORDER == __LITTLE_ENDIAN, 2, 0, 1}, 8);
    file[USED] = file[FIRST] = 32;
    add("sun.os.hrt.frequency", NULL, 1000);
    add("sun.rt.createVmBeginTime", NULL, 0);
    add("sun.gc.policy.name", "GarbageFirst", 0);
    add("sun.gc.cause", "No GC", 0);
    add("sun.gc.generation.1.maxCapacity", NULL, MB(100));
    add("sun.gc.generation.1.space.0.used", NULL, (int64_t)MB(old_mb));
    for (int i = 0; i < 2; i++)
        for (size_t j = 0; j < COUNT_OF(names); j++) {
            char name[48];
            snprintf(name, sizeof name, "sun.gc.collector.%d.%s", i, names[j]);
            add(name, j ? NULL : "G1", (int[]){0, runs[i], runs[i], entry_ms[i], exit_ms[i]}[j]);
        }
}

static void read_counters(struct counters_state *state, struct vm *vm) {
    struct hsperf perf;
    vm->row.time = 100000;
    vm->row.uptime_s = 100;
    parse(sizeof file, &perf);
    counters_fill(&perf, state, vm);
    analysis_run_vm(vm);
    hsperf_free(&perf);
}

static double old_pct_after(struct counters_state *state, struct vm *vm, int youngs, int fulls,
                            bool is_full, int old_mb) {
    int now = youngs + fulls;
    const int times[] = {now - is_full, now - !is_full};
    make_g1((int[]){youngs, fulls}, times, times, old_mb);
    read_counters(state, vm);
    return vm->row.old_after_gc_pct;
}

TEST(old_generation_counts_only_after_a_collection_that_covered_it) {
    struct counters_state state = {0};
    struct vm *vm = vm_new();
    CU_ASSERT(isnan(old_pct_after(&state, vm, 5, 1, false, 92)));
    CU_ASSERT_EQUAL(old_pct_after(&state, vm, 5, 2, true, 88), 88);
    CU_ASSERT_EQUAL(old_pct_after(&state, vm, 9, 2, false, 97), 88);
    CU_ASSERT(isnan(old_pct_after(&state, vm, 12, 3, false, 95)));
    CU_ASSERT_EQUAL(old_pct_after(&state, vm, 20, 3, false, 30), 30);
    vm_free(vm);
}

TEST(pause_in_progress_is_timed_but_not_counted) {
    struct counters_state state = {0};
    struct vm *vm = vm_new();
    make_g1((int[]){3, 1}, (int[]){50, 96000}, (int[]){60, 0}, 99);
    read_counters(&state, vm);
    CU_ASSERT(vm->row.pause_running_us == 4e6 && vm->row.cycles == 3 && vm->row.full_cycles == 0);
    CU_ASSERT(isnan(vm->row.live_bytes) && isnan(vm->row.old_after_gc_pct));
    vm_free(vm);
}

TEST(cut_or_corrupt_counters_never_crash_the_reader) {
    uint64_t seed = 5;
    struct hsperf perf;
    for (int round = 0; round < 3000; round++) {
        struct counters_state state = {0};
        struct vm *vm = vm_new();
        old_pct_after(&state, vm, 5, 2, true, 88);
        CU_ASSERT_EQUAL(parse(next_random(&seed) % file[USED], &perf), HSPERF_DAMAGED);
        size_t words = file[USED] / sizeof *file;
        for (int i = 0; i <= round % 4; i++)
            file[next_random(&seed) % words] = (uint32_t)(next_random(&seed) >> round % 31);
        read_counters(&state, vm);
        CU_ASSERT_FALSE(vm->row.pauses < 0 || vm->row.pause_total_us < 0);
        vm_free(vm);
    }
}
