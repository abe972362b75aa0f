test-programs: $(BUILD)/jit/Spike.class

$(BUILD)/jit/Spike.class: tests/jit/Spike.java tests/jit/generate.py
	@mkdir -p $(@D)
	$(PYTHON) tests/jit/generate.py >$(@D)/Heavy.java
	$(JAVAC) --release 8 -d $(@D) $< $(@D)/Heavy.java
