test-programs: $(BUILD)/tests/diagnose

$(BUILD)/tests/libmonitor.a: $(MONITOR) $(PUBLISH)
	@mkdir -p $(@D)
	rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/tests/diagnose: $(call objects,tests/workloads/diagnose.c) $(BUILD)/tests/libmonitor.a
	$(LINK) $^ $(MONITOR_LIBS) -o $@
