# This build beside a real build of the release before it.

.PHONY: test-upgrade upgrade-test

test-upgrade: deps
	@$(MAKE) -s $(JOBS) test-programs
	@$(MAKE) -s upgrade-test

upgrade-test:
	$(TEST_ENVIRONMENT) $(PYTEST) tests/upgrade $(PYTEST_FLAGS)
