#include "jdk.h"

#include "vmstructs.h"

#include <limits.h>

static const struct jdk_layout layouts[] = {
    {8, 0x50, 0},     {11, 0x48, 0x28}, {17, 0x28, 0x28}, {20, 0x28, 0x98}, {21, 0x28, 0x98},
    {22, 0x28, 0x98}, {23, 0x28, 0x98}, {24, 0x28, 0xa0}, {25, 0x20, 0xa0},
};

static const struct jdk_layout *find_layout(int release) {
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++)
        if (layouts[i].release == release)
            return &layouts[i];
    return NULL;
}

struct jdk jdk_describe(int release) {
    if (release <= 0)
        return (struct jdk){.safe_compiled_method_update = INT_MAX,
                            .safe_loaded_classes_update = INT_MAX};
    return (struct jdk){
        .release = release,
        .layout = find_layout(release),

        .lacks_unified_log = release < 9,
        .waits_for_log_writers = release >= 17,
        .hides_g1_cleanup = release < 9,
        .has_g1_concurrent_bean = release >= 20,
        .has_only_generational_zgc = release >= 24,
        .parallel_skips_young_gc = release >= 23,
        .counts_sync_as_stopped = release < 13,
        .shenandoah_counts_tlabs_late = release >= 17,

        .has_virtual_threads = release >= 21,
        .lists_jvm_once_ready = release >= 21,
        .names_native_threads = release >= 9,
        .lacks_notification_thread = release < 14,
        .recreates_attach_socket = release >= 15,
        /* The first backports to JDK 11 could deadlock while they restarted the listener. */
        .attach_restart_update = release == 11 ? 8 : 0,
        .attach_restart_marker = release == 8 ? "check_socket_file" : "Restart Attach Listener",

        .has_fast_method_ids = release >= 9,
        .lacks_intrinsic_annotation = release < 9,
        .lacks_inline_eden_allocation = release >= 21,
        .own_stack_waits_for_switches = release == 24,
        .skews_samples_beside_arrays = release < 17,
        .has_exact_allocation_sampler = release >= 25,
        .invocation_counter_flag_bits = release >= 17 ? 1 : 3,
        .safe_compiled_method_update = release >= 17   ? 0
                                       : release == 11 ? 15
                                       : release == 8  ? 382
                                                       : INT_MAX,
        .safe_loaded_classes_update = release >= 11   ? 0
                                      : release == 10 ? 2
                                      : release == 8  ? 181
                                                      : INT_MAX,

        .has_old_field_layout = release < 15,
        .has_direct_mirrors = release < 10,
        .has_tight_arrays = release >= 23,
        .dumps_without_merge = release < 22,
    };
}

static int running_release(void) {
    const unsigned char *release =
        vmstructs_field(vmstructs_static("JDK_Version", "_current"), "JDK_Version", "_major");
    if (release)
        return *release;
    /* The VM's own major version is only a fallback, because that of JDK 8 is 25. */
    const int *major = vmstructs_static("Abstract_VM_Version", "_vm_major_version");
    return major ? *major : 0;
}

struct jdk jdk_running(void) {
    return jdk_describe(running_release());
}

int jdk_running_update(void) {
    /* HotSpot 25.382 is JDK 8u382. */
    const char *field = running_release() == 8 ? "_vm_minor_version" : "_vm_security_version";
    const int *update = vmstructs_static("Abstract_VM_Version", field);
    return update ? *update : 0;
}
