# The tests on every JDK.

.PHONY: test-matrix matrix-test

test-matrix: deps
	@$(MAKE) -s $(JOBS) test-programs
	@$(MAKE) -s matrix-test

# The releases without long-term support run only the main tests, unless FULL=1.
SHORT_TERM_JDKS = $(if $(JDKS),,$$(tests/support/fetch-jdks.sh 20 22 23 24))

# Some system tests are imported, to run again on each JDK.
matrix-test:
	homes="$(MATRIX_JDKS)" && others="$(SHORT_TERM_JDKS)" && $(TEST_ENVIRONMENT) \
	    VMC_JDKS="$$homes $$others" VMC_BRIEF_JDKS="$(if $(FULL),,$$others)" \
	    PYTHONPATH=tests/support:tests/system $(PYTEST) tests/matrix $(PYTEST_FLAGS)
