.PHONY: system-test release-fixtures

system-test:
	$(TEST_ENVIRONMENT) $(PYTEST) -n auto tests/system $(PYTEST_FLAGS)

# Stores a release's formats in tests/fixtures/releases. The namespaces hide this machine's names.
release-fixtures: test-programs
	$(TEST_ENVIRONMENT) unshare --user --map-root-user --uts --cgroup tests/support/private-shm.sh \
	    $(PYTHON) tests/support/release_fixtures.py
