# The shared pool's kill test.

.PHONY: test-deaths run-deaths
ROUNDS ?= 1000

test-programs: $(BUILD)/tests/pool_member

# The pool once more, with a call at each STEP.
$(BUILD)/obj/stepped/pool/%.o: libstats/pool/%.c Makefile | prerequisites
	@mkdir -p $(@D)
	$(COMPILE) -DPOOL_STEP_HOOK=trap_pass -MMD -MP -c $< -o $@

$(BUILD)/tests/pool_member: $(call objects,tests/pool/*.c) \
    $(subst /obj/libstats/,/obj/stepped/,$(POOL)) $(PUBLISH)
	@mkdir -p $(@D)
	$(LINK) $^ -o $@

test-deaths: deps
	@$(MAKE) -s $(JOBS) all $(BUILD)/tests/pool_member
	@$(MAKE) -s run-deaths

run-deaths:
	$(TEST_ENVIRONMENT) VMC_DEATH_ROUNDS=$(ROUNDS) VMC_DEATH_SEED=$(SEED) $(PYTHON) -m pytest -q -rs -s \
	    -p no:cacheprovider tests/system/test_pool_deaths.py $(PYTEST_FLAGS)
