# The doctor asks the agent's own table which JDKs it knows.
$(BUILD)/bin/vmctop: $(call objects,libstats/jvm/jdk.c)

test-programs: $(BUILD)/tests/diagnose

$(BUILD)/tests/libmonitor.a: $(MONITOR) $(PUBLISH) $(call objects,libstats/jvm/options.c)
	@mkdir -p $(@D)
	rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/tests/diagnose: $(call objects,tests/workloads/diagnose.c) $(BUILD)/tests/libmonitor.a
	$(LINK) $^ $(MONITOR_LIBS) -o $@
