# The Node.js agent. Headers of any version from 18 on build the one library that serves them all.

NODE_INCLUDE ?= $(patsubst %/node_api.h,%,$(firstword $(wildcard $(addsuffix /include/node/node_api.h, \
    $(patsubst %/bin/node,%,$(realpath $(shell command -v node))) /usr /usr/local))))
# Where Node.js shares the system's libuv, as in conda, that header is one folder up.
NODE_HEADERS := $(and $(NODE_INCLUDE),$(wildcard $(NODE_INCLUDE)/uv.h $(NODE_INCLUDE)/../uv.h), \
    $(shell grep -ls napi_add_async_cleanup_hook $(NODE_INCLUDE)/node_api.h),$(NODE_INCLUDE))

# Also install an agent that is already built, because under sudo the PATH may find no node.
ifneq ($(NODE_HEADERS)$(wildcard $(BUILD)/lib/vmc/node-agent.node),)
PROGRAMS += lib/vmc/node-agent.node
DATA += lib/vmc/node-agent.cjs
endif

ifneq ($(NODE_HEADERS),)
PROVIDERS += vmcnode
# These folders are searched last, because they also have a zlib.h.
LANGUAGE += -idirafter $(NODE_HEADERS) -idirafter $(NODE_HEADERS)/..

# Node.js provides the undefined symbols. nodelete is needed because it unloads a worker's addons.
$(BUILD)/lib/vmc/node-agent.node: libstats/agents/node/agent.map $(call publish_as,vmcnode) \
    $(call objects,libstats/agents/node/*.c libstats/agents/runtime/*.c) $(COMMON)
	@mkdir -p $(@D)
	$(LINK_GUEST) -Wl,-z,undefs,-z,nodelete,--version-script=$^ -ldl -o $@
endif

$(BUILD)/lib/vmc/node-agent.cjs: libstats/agents/node/preload.cjs
	install -D -m 644 $< $@
