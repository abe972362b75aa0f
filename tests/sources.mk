# A JVM without the agent is named by the agent's own rule.
$(BUILD)/bin/vmctop: $(call objects,libstats/jvm/options.c)
