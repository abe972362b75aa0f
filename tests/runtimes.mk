# Linters for what the Node.js and CPython agents have beside C.

.PHONY: lint-runtimes
lint: lint-runtimes
lint-runtimes:
	clang-format --dry-run --Werror libstats/node/*.cc
	$(if $(NODE_SOURCES),clang-tidy --quiet $(NODE_SOURCES) -- $(NODE_LANGUAGE) -fno-caret-diagnostics)
	$(if $(NODE_SOURCES),node --check libstats/node/preload.cjs)
	pyflakes3 libstats/cpython
	mypy --strict --cache-dir=/dev/null libstats/cpython/sitecustomize.py
