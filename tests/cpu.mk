test-programs: $(BUILD)/busy/Busy.class

$(BUILD)/busy/Busy.class: $(wildcard tests/busy/*.java)
	$(JAVAC) --release 8 -d $(@D) $^
