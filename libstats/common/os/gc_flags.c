#include "gc_flags.h"

#include <stdio.h>

#define DIGITS "0123456789"

enum {
    MAX_FLAG_SIZE = 80,
    MAX_DIGITS = 15
};

static const char jvm_essentials[] =
    "MaxHeapSize InitialHeapSize MaxRAM MaxRAMPercentage UseSerialGC UseParallelGC "
    "UseParallelOldGC UseParNewGC UseConcMarkSweepGC UseG1GC UseZGC UseShenandoahGC UseEpsilonGC "
    "ZGenerational ShenandoahGCMode";

static const char jvm_others[] =
    "MinHeapSize SoftMaxHeapSize InitialRAMPercentage MinRAMPercentage MaxRAMFraction "
    "InitialRAMFraction MinRAMFraction NewSize MaxNewSize OldSize NewRatio SurvivorRatio "
    "TargetSurvivorRatio InitialTenuringThreshold MaxTenuringThreshold PretenureSizeThreshold "
    "MinHeapFreeRatio MaxHeapFreeRatio MetaspaceSize MaxMetaspaceSize MinMetaspaceFreeRatio "
    "MaxMetaspaceFreeRatio CompressedClassSpaceSize MaxDirectMemorySize ReservedCodeCacheSize "
    "InitialCodeCacheSize ThreadStackSize MaxGCPauseMillis GCPauseIntervalMillis GCTimeRatio "
    "GCTimeLimit GCHeapFreeLimit UseGCOverheadLimit UseAdaptiveSizePolicy ParallelGCThreads "
    "ConcGCThreads UseDynamicNumberOfGCThreads ActiveProcessorCount UseContainerSupport "
    "ParallelRefProcEnabled DisableExplicitGC ExplicitGCInvokesConcurrent ScavengeBeforeFullGC "
    "SoftRefLRUPolicyMSPerMB UseStringDeduplication ClassUnloading AlwaysPreTouch UseLargePages "
    "UseTransparentHugePages UseNUMA UseCompressedOops UseCompressedClassPointers "
    "UseCompactObjectHeaders ObjectAlignmentInBytes UseTLAB TLABSize ResizeTLAB "
    "InitiatingHeapOccupancyPercent G1UseAdaptiveIHOP G1HeapRegionSize G1NewSizePercent "
    "G1MaxNewSizePercent G1ReservePercent G1HeapWastePercent G1MixedGCCountTarget "
    "G1MixedGCLiveThresholdPercent G1OldCSetRegionThresholdPercent G1RSetUpdatingPauseTimePercent "
    "G1ConcRefinementThreads G1PeriodicGCInterval G1PeriodicGCInvokesConcurrent "
    "CMSInitiatingOccupancyFraction UseCMSInitiatingOccupancyOnly CMSParallelRemarkEnabled "
    "CMSScavengeBeforeRemark CMSClassUnloadingEnabled ZCollectionInterval "
    "ZAllocationSpikeTolerance "
    "ZFragmentationLimit ZProactive ZUncommit ZUncommitDelay ShenandoahGCHeuristics "
    "ShenandoahPacing ShenandoahUncommit ShenandoahUncommitDelay ShenandoahGuaranteedGCInterval";

static const char node_options[] =
    "--max-old-space-size --max-old-space-size-percentage --max-semi-space-size "
    "--min-semi-space-size --max-heap-size --initial-heap-size --initial-old-space-size "
    "--heap-growing-percent --huge-max-old-generation-size --optimize-for-size --expose-gc "
    "--gc-interval --gc-global --single-threaded-gc --no-incremental-marking "
    "--no-concurrent-marking --no-parallel-scavenge --minor-ms --stack-size";

static const char known_words[] = "satb iu passive generational adaptive static compact aggressive "
                                  "default debug malloc malloc_debug pymalloc pymalloc_debug "
                                  "mimalloc mimalloc_debug";

enum weight {
    REFUSED,
    ESSENTIAL,
    OTHER,
    ANY
};

/* A number may have a fraction or a unit. */
static bool is_harmless_value(const char *value) {
    size_t digits = strspn(value, DIGITS ".");
    const char *unit = value + digits;
    if (!digits)
        return vmci_is_listed(known_words, value, strlen(value));
    return digits <= MAX_DIGITS && (!*unit || (strchr("kKmMgGtT", *unit) && !unit[1]));
}

static enum weight weigh_jvm_option(const char *option) {
    if (vmci_is_listed("-Xmx -Xms -Xmn -Xss", option, strnlen(option, 4)))
        return is_harmless_value(option + 4) ? ESSENTIAL : REFUSED;
    if (strncmp(option, "-XX:", 4) != 0)
        return REFUSED;
    bool is_switch = option[4] == '+' || option[4] == '-';
    const char *name = option + 4 + is_switch, *end = strchrnul(name, '=');
    if (is_switch ? *end : !*end || !is_harmless_value(end + 1))
        return REFUSED;
    size_t length = (size_t)(end - name);
    return vmci_is_listed(jvm_essentials, name, length) ? ESSENTIAL
           : vmci_is_listed(jvm_others, name, length)   ? OTHER
                                                        : REFUSED;
}

/* V8 takes _ for -. */
static enum weight weigh_node_option(const char *option) {
    char name[MAX_FLAG_SIZE];
    size_t length = strcspn(option, "=");
    for (size_t i = 0; i < length; i++)
        name[i] = (char)(option[i] == '_' ? '-' : option[i]);
    return vmci_is_listed(node_options, name, length) &&
                   (!option[length] || is_harmless_value(option + length + 1))
               ? ESSENTIAL
               : REFUSED;
}

static enum weight weigh_python_variable(const char *variable) {
    static const char name[] = "PYTHONMALLOC=";
    return strncmp(variable, name, strlen(name)) == 0 && is_harmless_value(variable + strlen(name))
               ? ESSENTIAL
               : REFUSED;
}

static const struct syntax {
    const char *runtimes;
    enum weight (*weigh)(const char *option);
    const char *before[2], *after; /* the variables that apply before and after the command line */
    bool are_variables_options;
} syntaxes[] = {{"hotspot jvm",
                 weigh_jvm_option,
                 {"JAVA_TOOL_OPTIONS=", "JDK_JAVA_OPTIONS="},
                 .after = "_JAVA_OPTIONS="},
                {"node", weigh_node_option, .before = {"NODE_OPTIONS="}},
                {"cpython", weigh_python_variable, .are_variables_options = true}};

static const struct syntax *find_syntax(const char *runtime) {
    for (size_t i = 0; runtime && i < sizeof syntaxes / sizeof *syntaxes; i++)
        if (vmci_is_listed(syntaxes[i].runtimes, runtime, strlen(runtime)))
            return &syntaxes[i];
    return NULL;
}

bool vmci_gc_flags_knows(const char *runtime) {
    return find_syntax(runtime);
}

struct selection {
    const struct syntax *syntax;
    const char *options; /* set in place of the next two */
    const struct vmci_words *command, *environment;
    enum weight wanted;
    char flags[VMCI_GC_FLAGS_SIZE];
    bool is_cut;
};

static const char ellipsis[] = " ...";

static void add_option(struct selection *selection, const char *word, size_t length) {
    char option[MAX_FLAG_SIZE];
    if (length >= sizeof option)
        return;
    snprintf(option, sizeof option, "%.*s", (int)length, word);
    enum weight weight = selection->syntax->weigh(option);
    if (weight == REFUSED || (selection->wanted != ANY && selection->wanted != weight))
        return;
    size_t used = strlen(selection->flags);
    selection->is_cut |= used + 1 + length + sizeof ellipsis > sizeof selection->flags;
    if (!selection->is_cut)
        snprintf(selection->flags + used, sizeof selection->flags - used, "%s%s", used ? " " : "",
                 option);
}

/* What is within quotes belongs to another option's value, unless the quotes enclose a word. */
static void add_text(struct selection *selection, const char *at) {
    static const char blanks[] = " \t\r\n";
    while (*(at += strspn(at, blanks))) {
        const char *start = at;
        for (char quote = '\0'; *at && (quote || !strchr(blanks, *at)); at++)
            if (*at == quote || (!quote && (*at == '"' || *at == '\'')))
                quote = (char)(quote ? '\0' : *at);
        size_t length = (size_t)(at - start);
        size_t quoted = length > 2 && (*start == '"' || *start == '\'') && at[-1] == *start;
        add_option(selection, start + quoted, length - 2 * quoted);
    }
}

static void add_variable(struct selection *selection, const char *name) {
    for (const char *word = NULL; name && (word = vmci_words_next(selection->environment, word));)
        if (strncmp(word, name, strlen(name)) == 0) {
            add_text(selection, word + strlen(name));
            return;
        }
}

/* The words after the program are its own, but a tool such as javac takes -J options anywhere. */
static void add_command(struct selection *selection) {
    const char *word = vmci_words_next(selection->command, NULL);
    bool is_tool = word && strcmp(basename(word), "java") != 0, has_program = false;
    for (const char *previous = ""; word && (word = vmci_words_next(selection->command, word));
         previous = word) {
        has_program |= *word != '-' && *word != '@' && !vmci_option_takes_value(previous);
        if (is_tool && strncmp(word, "-J-X", 4) == 0)
            add_option(selection, word + 2, strlen(word + 2));
        else if (!has_program)
            add_option(selection, word, strlen(word));
    }
}

static void add_all(struct selection *selection, enum weight wanted) {
    const struct syntax *syntax = selection->syntax;
    selection->wanted = wanted;
    if (!selection->command || !selection->environment) {
        add_text(selection, selection->options ? selection->options : "");
    } else if (syntax->are_variables_options) {
        for (const char *word = NULL; (word = vmci_words_next(selection->environment, word));)
            add_option(selection, word, strlen(word));
    } else {
        add_variable(selection, syntax->before[0]);
        add_variable(selection, syntax->before[1]);
        add_command(selection);
        add_variable(selection, syntax->after);
    }
}

static void select_flags(struct selection selection, char flags[static VMCI_GC_FLAGS_SIZE]) {
    if (selection.syntax)
        add_all(&selection, ANY);
    if (selection.is_cut) {
        *selection.flags = '\0';
        selection.is_cut = false;
        add_all(&selection, ESSENTIAL);
        add_all(&selection, OTHER);
        memcpy(selection.flags + strlen(selection.flags), ellipsis, sizeof ellipsis);
    }
    memcpy(flags, selection.flags, VMCI_GC_FLAGS_SIZE);
}

void vmci_gc_flags_of_process(const char *runtime, const struct vmci_words *command,
                              const struct vmci_words *environment,
                              char flags[static VMCI_GC_FLAGS_SIZE]) {
    select_flags(
        (struct selection){find_syntax(runtime), .command = command, .environment = environment},
        flags);
}

void vmci_gc_flags_of_jvm(const char *options, char flags[static VMCI_GC_FLAGS_SIZE]) {
    select_flags((struct selection){&syntaxes[0], .options = options}, flags);
}
