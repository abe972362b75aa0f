# Cross-builds the product for arm64, and runs the accuracy tests on it under qemu-user.

.PHONY: test-arm64 arm64-test

ARM64 := $(BUILD)/arm64
EMULATED := $(abspath $(ARM64)/emulated)

test-arm64: deps
	@config/install-packages.sh arm64
	@$(MAKE) -s $(JOBS) test-programs
	@$(MAKE) -s arm64-test SYSROOT="$$(tests/arm64/fetch-sysroot.sh)"

# The agents for Node.js and CPython are left out, since the sysroot has neither runtime.
arm64-test:
	test -d "$(SYSROOT)"
	PKG_CONFIG_SYSROOT_DIR="$(SYSROOT)" PKG_CONFIG_LIBDIR="$(SYSROOT)/usr/lib/aarch64-linux-gnu/pkgconfig" \
	    $(MAKE) $(JOBS) programs BUILD=$(ARM64) CC="aarch64-linux-gnu-gcc --sysroot=$(SYSROOT)" \
	    AR=aarch64-linux-gnu-ar NODE_INCLUDE= PYTHON_INCLUDE=
	tests/arm64/emulate.sh "$(EMULATED)" "$(SYSROOT)" "$(abspath $(ARM64))" "$(abspath $(BUILD))" "$(JDK)"
	$(TEST_ENVIRONMENT) VMC_BUILD="$(EMULATED)" VMC_JDK="$(EMULATED)/jdk" \
	    $(PYTEST) -n 2 tests/system/test_accuracy.py $(PYTEST_FLAGS)
