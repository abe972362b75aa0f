PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g
# CI sets -Werror; a newer compiler's new warning must not stop a user's build.
WERROR ?=
PYTHON ?= /usr/bin/python3

VERSION := $(shell sed -n 's/.*VMC_VERSION "\(.*\)"/\1/p' libstats/common/version.h)
# Debian's 17 is what the tests prove. The headers of any JDK from 11 on build the libraries.
JDK ?= $(patsubst %/include/jvmti.h,%,$(firstword $(wildcard $(addsuffix /include/jvmti.h, \
    /usr/lib/jvm/java-17-openjdk-* $(JAVA_HOME) /usr/lib/jvm/*))))
# pkg-config's name and Debian's, for each library of the monitor. libcsv has no .pc file.
LIBRARIES := ncursesw:libncurses-dev inih:libinih-dev zlib:zlib1g-dev libmicrohttpd:libmicrohttpd-dev \
    libutf8proc:libutf8proc-dev
module = $(firstword $(subst :, ,$(1)))
MODULES := $(foreach library,$(LIBRARIES),$(call module,$(library)))
MONITOR_CFLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I $(MODULES) 2>/dev/null))
# Only `serve` loads libmicrohttpd.
MONITOR_LIBS := $(shell pkg-config --libs $(filter-out libmicrohttpd,$(MODULES)) 2>/dev/null) -lcsv -lm -ldl

LANGUAGE = -std=c11 -D_GNU_SOURCE -Iinclude -Ilibstats -Imonitor -isystem $(JDK)/include \
    -isystem $(JDK)/include/linux $(MONITOR_CFLAGS) -DNCURSES_WIDECHAR=1
COMPILE = $(CC) $(LANGUAGE) -Wall -Wextra -Wshadow $(WERROR) -fPIC -fvisibility=hidden \
    -fno-semantic-interposition -pthread $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) -pthread $(CFLAGS) $(LDFLAGS)
# Bound at load: resolving a symbol lazily would run the dynamic linker inside a GC pause.
LINK_GUEST = $(CC) -L$(dir $(OLD_LIBC)) -pthread $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,now,-z,relro,-z,defs
# Found before any other, so that a guest loads on an old glibc too.
OLD_LIBC := $(BUILD)/obj/old-glibc/libc.so
JAVAC = $(JDK)/bin/javac -encoding UTF-8 -Xlint:all,-path,-options $(WERROR)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))
archive = mkdir -p $(@D) && rm -f $@ && $(AR) qcs $@ $^
# Comes last on a command line, so that each library takes only the members that it uses.
COMMON := $(BUILD)/obj/libcommon.a
PUBLISH := $(call objects,libstats/publish/*.c)
# The same, with USDT probes under another provider: libstats/publish/probes.h says why.
PROVIDERS := vmcagent vmcpool
publish_as = $(PUBLISH:$(BUILD)/obj/%=$(BUILD)/obj/$(1)/%)
AGENT := $(call objects,libstats/agents/jvm/*.c)
PROFILER := $(call objects,libstats/agents/profiler/*.c libstats/agents/profiler/*/*.c)
POOL := $(call objects,libstats/pool/*.c)
POOL_JNI := $(call objects,libstats/pool/jni/*.c)
POOL_JAVA := $(wildcard libstats/pool/java/vmc/pool/*.java)
MONITOR := $(call objects,monitor/*/*.c monitor/*/*/*.c)
# libstats/common/glibc goes into the stand-in for libc instead.
COMMON_SOURCES := $(filter-out libstats/common/glibc/%,$(wildcard libstats/common/*/*.c))

PROGRAMS := bin/vmctop lib/libvmcagent.so lib/libvmcstats.so.1 lib/libvmcpool.so.1 \
    lib/libvmcprofile.so lib/vmc/libvmcpooljni.so
LINKS := lib/libvmcstats.so lib/libvmcpool.so
DATA := lib/libvmcstats.a lib/pkgconfig/vmcstats.pc include/vmc/stats.h \
    lib/pkgconfig/vmcpool.pc include/vmc/pool.h share/java/vmc-pool.jar \
    $(addprefix share/vmctop/,vmctop.ini vmctop-record.service prometheus-rules.yml \
    grafana-dashboard.json vmctop.bt)

# The agents of other runtimes add themselves to those lists.
.DEFAULT_GOAL := all
include $(wildcard libstats/agents/*/*.mk)
include config/packaging/packaging.mk

.PHONY: all programs javadoc clean deps prerequisites
.DELETE_ON_ERROR:

all: $(addprefix $(BUILD)/,$(PROGRAMS) $(DATA) $(LINKS))

# What a cross build can make, since the manual page comes from running vmctop.
programs: $(addprefix $(BUILD)/,$(PROGRAMS))

MISSING = $(strip $(if $(shell command -v $(firstword $(CC))),,gcc) \
    $(if $(shell command -v pkg-config),,pkg-config) \
    $(foreach library,$(LIBRARIES),$(shell pkg-config --exists $(call module,$(library)) 2>/dev/null \
        || echo $(lastword $(subst :, ,$(library))))) \
    $(shell $(CC) -E -include csv.h - </dev/null >/dev/null 2>&1 || echo libcsv-dev) \
    $(shell $(CC) -E -include uthash.h - </dev/null >/dev/null 2>&1 || echo uthash-dev) \
    $(shell $(CC) -E -include sys/sdt.h - </dev/null >/dev/null 2>&1 || echo systemtap-sdt-dev) \
    $(if $(wildcard $(JDK)/include/jvmti.h),,openjdk-17-jdk-headless))

prerequisites:
	@$(if $(MISSING),echo 'Missing: $(MISSING). `make deps` installs them on Debian.' >&2; exit 1,:)

deps:
	@config/install-packages.sh build demo test

$(BUILD)/obj/%.o: %.c Makefile | prerequisites
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c $< -o $@

define provider_rule
$(BUILD)/obj/$(1)/%.o: %.c Makefile | prerequisites
	@mkdir -p $$(@D)
	$$(COMPILE) -DVMCI_PROVIDER=$(1) -MMD -MP -c $$< -o $$@
endef
$(foreach provider,$(PROVIDERS),$(eval $(call provider_rule,$(provider))))

$(BUILD)/obj/monitor/config/config.o: config/vmctop.ini
$(BUILD)/obj/monitor/report/report.o: monitor/report/style.css

$(COMMON): $(call objects,$(COMMON_SOURCES))
	$(archive)

$(BUILD)/bin/vmctop: $(MONITOR) $(COMMON)
	@mkdir -p $(@D)
	$(LINK) $^ $(MONITOR_LIBS) -o $@

$(OLD_LIBC): $(wildcard libstats/common/glibc/*) | prerequisites
	libstats/common/glibc/stubs.sh $(@D) $(CC) $(CPPFLAGS)

$(addprefix $(BUILD)/,$(filter lib/%,$(PROGRAMS))): private .EXTRA_PREREQS := $(OLD_LIBC)

# Never unloaded, because its thread runs until the process ends.
$(BUILD)/lib/libvmcagent.so: libstats/agents/jvm/agent.map $(AGENT) $(call publish_as,vmcagent) \
    $(COMMON)
	@mkdir -p $(@D)
	$(LINK_GUEST) -Wl,-z,nodelete,--version-script=$^ -ldl -o $@

# Never unloaded, because an event may still be on its way. Later profiles find it by its soname.
$(BUILD)/lib/libvmcprofile.so: libstats/agents/profiler/profile.map $(PROFILER) $(COMMON)
	@mkdir -p $(@D)
	$(LINK_GUEST) -Wl,-z,nodelete,-soname,$(@F),--version-script=$^ -ldl -o $@

$(BUILD)/lib/libvmcstats.so.1: libstats/publish/vmcstats.map $(PUBLISH) $(COMMON)
	@mkdir -p $(@D)
	$(LINK_GUEST) -Wl,-soname,$(@F),--version-script=$^ -o $@

$(BUILD)/lib/libvmcpool.so.1: libstats/pool/vmcpool.map $(POOL) $(BUILD)/lib/libvmcstats.so.1 $(COMMON)
	$(LINK_GUEST) -Wl,-z,nodelete,-rpath,'$$ORIGIN',-soname,$(@F),--version-script=$^ -o $@

$(BUILD)/lib/vmc/libvmcpooljni.so: libstats/pool/jni/jni.map $(POOL_JNI) $(POOL) \
    $(call publish_as,vmcpool) $(COMMON)
	@mkdir -p $(@D)
	$(LINK_GUEST) -Wl,-z,nodelete,--version-script=$^ -ldl -o $@

$(BUILD)/share/java/vmc-pool.jar: $(POOL_JAVA) | prerequisites
	@rm -rf $(BUILD)/obj/vmc-pool && mkdir -p $(@D) $(BUILD)/obj/vmc-pool
	$(JAVAC) --release 8 -Xdoclint:all/public -d $(BUILD)/obj/vmc-pool $^
	$(JDK)/bin/jar cf $@ -C $(BUILD)/obj/vmc-pool .

javadoc:
	$(JDK)/bin/javadoc -quiet -notimestamp $(WERROR) -d $(BUILD)/javadoc $(POOL_JAVA)

$(addprefix $(BUILD)/,$(LINKS)): %: %.1
	ln -sf $(<F) $@

$(BUILD)/lib/libvmcstats.a: $(PUBLISH) $(call objects,libstats/common/os/*.c libstats/common/shm/*.c)
	$(archive)

vpath %.pc.in libstats/publish libstats/pool
$(BUILD)/lib/pkgconfig/%.pc: %.pc.in libstats/common/version.h
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< >$@

$(BUILD)/include/%: include/%
	install -D -m 644 $< $@

$(BUILD)/share/vmctop/%: config/%
	install -D -m 644 $< $@

clean:
	rm -rf $(BUILD)

include tests/tests.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
