# What the tests' makefiles share. Each folder has one, and none of them depends on another.

.PHONY: test test-programs

JOBS := -j$(shell nproc)
SANITIZED := -O1 -g -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
POOL_JAR := $(BUILD)/share/java/vmc-pool.jar
TEST_ENVIRONMENT = VMC_BUILD="$(abspath $(BUILD))" VMC_JDK="$(JDK)" PYTHONPATH=tests/support \
    PYTHONDONTWRITEBYTECODE=1
PYTEST = $(PYTHON) -m pytest -q -rfEs -p no:cacheprovider --confcutdir=tests
# JDKS='HOME...' names the JDKs of the matrix; by default they come from conda-forge.
MATRIX_JDKS = $(if $(JDKS),$(JDKS),$(JDK) $$(tests/support/fetch-jdks.sh 8 11 21 25))
HARNESS := $(call objects,tests/support/*.c)

# The whole product, of which a test in C takes the members that it uses.
UNDER_TEST := $(BUILD)/tests/libproduct.a
$(UNDER_TEST): $(MONITOR) $(AGENT) $(PROFILER) $(POOL) $(PUBLISH) $(call objects,$(COMMON_SOURCES))
	$(archive)
link_test = mkdir -p $(@D) && $(LINK) $^ $(MONITOR_LIBS) -o $@

$(BUILD)/obj/tests/%.o: LANGUAGE += -Itests

# Targets that install packages run make anew, since the JDK and ncurses are looked for as it starts.
test: deps
	@$(MAKE) -s $(JOBS) test-programs
	@$(MAKE) -s unit-test system-test -j1

test-programs: all

include $(wildcard tests/*/*.mk)
