.PHONY: bench run-bench

bench: deps
	@config/install-packages.sh bench
	@$(MAKE) -s $(JOBS) test-programs
	@$(MAKE) -s run-bench

run-bench:
	$(TEST_ENVIRONMENT) $(PYTHON) tests/bench/bench.py $(ONLY)

test-programs: $(BUILD)/tests/bench-mappings $(BUILD)/tests/bench-publish

run-bench: $(BUILD)/bench/Queries.class

$(BUILD)/bench/Queries.class: tests/bench/Queries.java tests/bench/ServedShop.java $(BUILD)/demo/Shop.class
	$(JAVAC) -cp $(BUILD)/demo -d $(@D) $(filter %.java,$^)

$(BUILD)/tests/bench-mappings: $(call objects,tests/bench/mappings.c) $(UNDER_TEST)
	$(link_test)

$(BUILD)/tests/bench-publish: $(call objects,tests/bench/publish.c) $(BUILD)/lib/libvmcstats.a
	@mkdir -p $(@D)
	$(LINK) $^ -o $@

# Only `make bench` installs LTTng, so nothing else may need its headers.
$(BUILD)/tests/libbench-lttng.so: $(wildcard tests/bench/lttng/*)
	@mkdir -p $(@D)
	$(COMPILE) -shared -Itests/bench/lttng $(filter %.c,$^) -llttng-ust -ldl -o $@

run-bench: $(if $(shell pkg-config --exists lttng-ust 2>/dev/null && echo yes),$(BUILD)/tests/libbench-lttng.so)
