.PHONY: freeze

freeze: test-programs
	$(TEST_ENVIRONMENT) $(PYTHON) tests/system/freeze.py
