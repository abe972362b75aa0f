test-programs: $(BUILD)/probed/Probed.class $(BUILD)/tests/add-probes

# With every debugging table, since the rewriter must move them all.
$(BUILD)/probed/Probed.class: $(wildcard tests/probed/*.java)
	$(JAVAC) --release 8 -g -d $(@D) $^
	echo 'Premain-Class: OtherAgent' >$(@D)/manifest
	echo 'Can-Retransform-Classes: true' >>$(@D)/manifest
	$(JDK)/bin/jar cfm $(@D)/other-agent.jar $(@D)/manifest -C $(@D) OtherAgent.class

# Always under the sanitizers, since it is fed damaged classes.
$(BUILD)/tests/add-probes: tests/probed/add_probes.c $(wildcard libstats/profile/class_*.[ch])
	@mkdir -p $(@D)
	$(COMPILE) -O1 -fsanitize=address,undefined -fno-sanitize-recover=all $(filter %.c,$^) -o $@
