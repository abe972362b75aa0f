test-programs: $(BUILD)/profiled/Allocator.class

$(BUILD)/profiled/Allocator.class: $(wildcard tests/profiled/*.java)
	$(JAVAC) --release 8 -d $(@D) $^
