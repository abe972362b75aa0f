# Heap dumps: programs whose heaps are known, and what the unit tests need.

test-programs: $(BUILD)/heaps/Known.class

$(BUILD)/heaps/Known.class: $(wildcard tests/heaps/*.java)
	$(JAVAC) -source 8 -target 8 -d $(@D) $^

$(BUILD)/tests/unit: $(call objects,monitor/heap/*.c monitor/inspect/*.c libstats/jvm/options.c \
    libstats/jvm/jdk.c)

SEEDS_hprof := $(BUILD)/seeds/hprof
run-fuzzer-hprof run-mutator-hprof: $(SEEDS_hprof)

$(SEEDS_hprof): tests/system/hprof.py
	rm -rf $@ && $(PYTHON) $< $@
