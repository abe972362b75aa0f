# Fuzzing. Each tests/fuzz/NAME.c is a target, and starts from the files in tests/fixtures/fuzz/NAME
# and from the files and folders in SEEDS_NAME.
#
#   make fuzz [ONLY=NAME] [SECONDS=300]    libFuzzer; keeps its corpus and finds in build/fuzz/runs
#   make fuzz-test [ONLY=NAME]             the seeds, and the same ROUNDS_NAME mutations every time
#   make fuzz-seeds                        makes the seeds anew, from real JVMs and programs

.PHONY: fuzz fuzz-test fuzz-seeds
SECONDS ?= 300

SEEDS_ini := config/vmctop.ini tests/fixtures/config/same tests/fixtures/config/refused
SEEDS_csv := tests/fixtures/traces/h2.csv tests/fixtures/releases/0.1.0/snapshots
ROUNDS_csv := 500
ROUNDS_logfile := 500
ROUNDS_object := 500
ROUNDS_hsperf := 500
ROUNDS_pool := 500
ROUNDS_summary := 500

FUZZ_TARGETS := $(filter-out fuzz fuzz_rows mutate,$(basename $(notdir $(wildcard tests/fuzz/*.c))))
FUZZ_CHOSEN := $(or $(ONLY),$(FUZZ_TARGETS))
fuzz_seeds = $(wildcard tests/fixtures/fuzz/$(1)) $(SEEDS_$(1))

fuzz:
	@config/install-packages.sh build fuzz
	@$(MAKE) -s $(JOBS) $(addprefix run-fuzzer-,$(FUZZ_CHOSEN)) BUILD=$(BUILD)/fuzz CC=clang \
	    CFLAGS='$(SANITIZED) -fsanitize=fuzzer-no-link' --keep-going

# In the folder of `make sanitize-test`, whose objects it shares.
fuzz-test:
	@$(MAKE) -s $(JOBS) $(addprefix run-mutator-,$(FUZZ_CHOSEN)) BUILD=$(BUILD)/sanitized \
	    CFLAGS='$(SANITIZED)'

fuzz-seeds: test-programs
	$(TEST_ENVIRONMENT) $(PYTHON) tests/fuzz/seeds.py

# So that a change that breaks a target shows at once.
test-programs: $(call objects,tests/fuzz/*.c)

FUZZ_SUPPORT := $(call objects,tests/fuzz/fuzz*.c) $(UNDER_TEST)

$(FUZZ_TARGETS:%=$(BUILD)/tests/fuzzer-%): $(BUILD)/tests/fuzzer-%: $(BUILD)/obj/tests/fuzz/%.o \
    $(FUZZ_SUPPORT)
	$(LINK) -fsanitize=fuzzer $^ $(MONITOR_LIBS) -o $@

$(FUZZ_TARGETS:%=$(BUILD)/tests/mutator-%): $(BUILD)/tests/mutator-%: $(BUILD)/obj/tests/fuzz/%.o \
    $(BUILD)/obj/tests/fuzz/mutate.o $(FUZZ_SUPPORT)
	$(LINK) $^ $(MONITOR_LIBS) -o $@

run-fuzzer-%: $(BUILD)/tests/fuzzer-%
	mkdir -p $(BUILD)/runs/$*/corpus
	cp -R $(call fuzz_seeds,$*) $(BUILD)/runs/$*/corpus
	$< -max_total_time=$(SECONDS) -timeout=20 -malloc_limit_mb=1024 -print_final_stats=1 \
	    -artifact_prefix=$(BUILD)/runs/$*/ $(FUZZ_FLAGS) $(BUILD)/runs/$*/corpus \
	    2>$(BUILD)/runs/$*/log || { tail -n 60 $(BUILD)/runs/$*/log; exit 1; }
	echo "$*: $$(grep DONE $(BUILD)/runs/$*/log)"

run-mutator-%: $(BUILD)/tests/mutator-%
	$< $<.input $(or $(ROUNDS_$*),2000) $(call fuzz_seeds,$*) || \
	    { echo "$*: the input that failed is in $<.input"; exit 1; }

SEEDS_hprof := $(BUILD)/seeds/hprof
run-fuzzer-hprof run-mutator-hprof: $(SEEDS_hprof)

$(SEEDS_hprof): tests/support/hprof.py
	rm -rf $@ && $(PYTHON) $< $@

SEEDS_vmstructs := $(BUILD)/seeds/vmstructs
run-fuzzer-vmstructs run-mutator-vmstructs: $(SEEDS_vmstructs)

$(SEEDS_vmstructs): tests/fuzz/vmstructs_seeds.py
	rm -rf $@ && $(PYTHON) $< $@

# The format follows the tables' fields, so a stored seed would soon be stale.
SEEDS_summary := $(BUILD)/seeds/summary
run-fuzzer-summary run-mutator-summary: $(SEEDS_summary)

$(SEEDS_summary): tests/fuzz/summary_seeds.py tests/support/week.py $(BUILD)/bin/vmctop
	rm -rf $@ && $(TEST_ENVIRONMENT) $(PYTHON) $< $@
