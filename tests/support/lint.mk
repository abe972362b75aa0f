.PHONY: lint lint-layers

tracked = $(shell find include libstats monitor tests config -name '$(1)' -not -path '*/fixtures/*')
# Only `make bench` installs LTTng's headers.
TIDY_SOURCES = $(filter-out tests/bench/lttng/%,$(call tracked,*.c))

lint-layers: all
	$(PYTHON) tests/support/check_layers.py $(BUILD)

lint: lint-layers javadoc
	clang-format --dry-run --Werror $(call tracked,*.[ch]) $(call tracked,*.java)
	shellcheck .ci/run $(call tracked,*.sh) $(call tracked,*.bash)
	pyflakes3 $(call tracked,*.py)
	mypy --strict --cache-dir=/dev/null libstats/agents/cpython/sitecustomize.py
	$(if $(NODE_HEADERS),node --check libstats/agents/node/preload.cjs)
	printf '%s\n' $(TIDY_SOURCES) | xargs -P $(shell nproc) -I FILE \
	    clang-tidy --quiet FILE -- $(LANGUAGE) -Itests -fno-caret-diagnostics
