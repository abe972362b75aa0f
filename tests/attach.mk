# The doctor asks the agent's own table which JDKs it knows.
$(BUILD)/bin/vmctop: $(call objects,libstats/jvm/jdk.c)
