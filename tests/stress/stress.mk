# Kill tests, the tests under ThreadSanitizer, the soak, JVMs on a busy host, and the incident suite.

.PHONY: test-kills run-kills thread-test run-threads soak run-soak
.PHONY: test-deaths run-deaths test-busy busy-test
KILLS ?= 10000
# Under about 10 minutes, the soak fails because the bounded buffers are still filling.
MINUTES ?= 20

# The unit tests have the same test, with fewer kills.
$(BUILD)/tests/kills: $(call objects,tests/stress/*.c) $(HARNESS) $(UNDER_TEST)
	$(link_test) -lcunit

test-kills: deps
	@$(MAKE) -s $(JOBS) run-kills

run-kills: $(BUILD)/tests/kills
	VMC_KILLS=$(KILLS) VMC_KILL_SEED=$(SEED) tests/support/private-shm.sh $<

# Also built plainly, so that an ordinary test build catches a change that breaks it.
test-programs: $(BUILD)/tests/threads

$(BUILD)/tests/threads: $(call objects,tests/unit/log_ring_test.c tests/stress/threads/*.c) $(HARNESS) \
    $(UNDER_TEST)
	$(link_test) -lcunit

# TSan does not model fences, and gcc warns of each. Ours order only atomics, which cannot race.
thread-test:
	$(MAKE) -s $(JOBS) run-threads BUILD=$(BUILD)/threads CFLAGS='-O1 -g -fsanitize=thread -Wno-tsan'

# TSan's shadow memory does not fit the address space as newer kernels randomise it.
run-threads: $(BUILD)/tests/threads
	TSAN_OPTIONS=halt_on_error=1 tests/support/private-shm.sh \
	    $$(setarch -R true 2>/dev/null && echo setarch -R) $<

soak: deps
	@$(MAKE) -s $(JOBS) test-programs
	@$(MAKE) -s run-soak

run-soak:
	$(TEST_ENVIRONMENT) unshare --user --map-root-user --mount --pid --fork \
	    --kill-child --mount-proc $(PYTHON) tests/stress/soak/soak.py $(MINUTES)

# The shared pool's kill test.
ROUNDS ?= 1000

test-deaths: deps
	@$(MAKE) -s $(JOBS) all $(BUILD)/tests/pool_member
	@$(MAKE) -s run-deaths

run-deaths:
	$(TEST_ENVIRONMENT) VMC_DEATH_ROUNDS=$(ROUNDS) VMC_DEATH_SEED=$(SEED) \
	    $(PYTEST) -s tests/system/test_pool_deaths.py $(PYTEST_FLAGS)

# Short JVMs of every JDK and collector, beside more busy loops than there are cores.
RUNS ?= 500

test-busy: deps
	@$(MAKE) -s $(JOBS) test-programs
	@$(MAKE) -s busy-test

busy-test:
	homes="$(MATRIX_JDKS)" && $(TEST_ENVIRONMENT) $(PYTHON) tests/stress/busy_runs.py $(RUNS) $$homes

# Sick VMs and their healthy look-alikes, three at a time, and real servers as they warm up.
.PHONY: test-incidents incidents-test test-servers servers-test
SERVER_MINUTES ?= 10

test-incidents: deps
	@$(MAKE) -s $(JOBS) test-programs
	@$(MAKE) -s incidents-test

incidents-test:
	homes="$(MATRIX_JDKS)" && $(TEST_ENVIRONMENT) VMC_JDKS="$$homes" \
	    $(PYTEST) -n 3 tests/stress/test_all_incidents.py $(PYTEST_FLAGS)

# Bursty programs that run again with the heap and the limit that the plan advises.
.PHONY: test-advice advice-test

test-advice:
	@config/install-packages.sh build demo test servers
	@$(MAKE) -s $(JOBS) test-programs
	@$(MAKE) -s advice-test

advice-test:
	$(TEST_ENVIRONMENT) $(PYTEST) -rP tests/stress/test_follow_advice.py $(PYTEST_FLAGS)

test-servers:
	@config/install-packages.sh build demo test servers
	@$(MAKE) -s $(JOBS) test-programs
	@$(MAKE) -s servers-test

servers-test:
	$(TEST_ENVIRONMENT) VMC_MINUTES=$(SERVER_MINUTES) $(PYTEST) tests/stress/test_server_suspects.py \
	    tests/stress/test_healthy_servers.py $(PYTEST_FLAGS)
