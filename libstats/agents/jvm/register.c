#include "register.h"

#include "common/hotspot/naming.h"
#include "common/hotspot/vmstructs.h"
#include "common/launch/warn.h"
#include "common/os/startup.h"
#include "pool_link.h"

#include <stdlib.h>
#include <string.h>

/* Returns a copy of a system property, or else of `fallback`, which may be NULL. The caller frees
 * it. */
static char *get_property(jvmtiEnv *jvmti, const char *key, const char *fallback) {
    char *value;
    if (!jvmti || (*jvmti)->GetSystemProperty(jvmti, key, &value) != JVMTI_ERROR_NONE)
        return fallback ? strdup(fallback) : NULL;
    char *copy = strdup(value);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)value);
    return copy;
}

/* False if the name is only a guess, which the JVM's properties can improve. */
static bool name_from_command_line(char *name, size_t size) {
    struct vmci_words command = vmci_words_read(0, "cmdline");
    bool is_certain =
        command.text && naming_from_arguments(command.text, command.length, name, size);
    vmci_words_free(&command);
    return is_certain;
}

static void name_after_program(jvmtiEnv *jvmti, struct agent_options *options) {
    if (name_from_command_line(options->name, sizeof options->name))
        return;
    char *command = get_property(jvmti, "sun.java.command",
                                 vmstructs_follow(vmstructs_static("Arguments", "_java_command")));
    char *class_path = get_property(jvmti, "java.class.path", NULL);
    if (command && *command)
        naming_from_command(command, class_path, vmstructs_has_argument(NAMING_MODULE_OPTION),
                            options->name, sizeof options->name);
    free(command);
    free(class_path);
}

static const char *null_if_empty(const char *text) {
    return *text ? text : NULL;
}

vmc_vm *register_vm(jvmtiEnv *jvmti, struct agent_options *options, struct collector collector,
                    bool reports_cycles) {
    const char *inherited = getenv("VMC_NAME");
    uint32_t flags = reports_cycles ? 0 : VMC_NO_CYCLES;
    if (!*options->name && !(inherited && *inherited)) {
        name_after_program(jvmti, options);
        flags |= VMC_NAMED_AFTER_PROGRAM;
    }
    char *version =
        get_property(jvmti, "java.vm.version",
                     vmstructs_follow(vmstructs_static("Abstract_VM_Version", "_s_vm_release")));
    struct vmc_options wanted = {.size = sizeof wanted,
                                 .flags = flags,
                                 .segment = null_if_empty(options->segment),
                                 .name = null_if_empty(options->name),
                                 .group = null_if_empty(options->group),
                                 .runtime = vmstructs_heap() ? "hotspot" : "jvm",
                                 .version = version,
                                 .collector = collector.name,
                                 .history = options->history};
    vmc_vm *vm;
    int error = vmc_open(&wanted, &vm);
    free(version);
    if (error)
        warn_open_failed(wanted.segment, error);
    pool_link_init(vm, wanted.segment, wanted.group);
    return vm;
}
