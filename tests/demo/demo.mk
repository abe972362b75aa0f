.PHONY: pictures demo demo-programs run-demo

SPACE := $() $()
DEMO_JARS := $(subst $(SPACE),:,$(addprefix /usr/share/java/, \
    tomcat10-embed-core.jar jakarta-annotation-api.jar h2.jar))

demo:
	@config/install-packages.sh build demo
	@$(MAKE) -s $(JOBS) demo-programs
	@$(MAKE) -s run-demo

run-demo:
	tests/demo/demo.sh $(BUILD) $(JDK) $(DEMO_JARS)

# The README's pictures.
pictures: demo-programs
	VMC_BUILD=$(abspath $(BUILD)) VMC_JDK=$(JDK) PYTHONPATH=tests/support $(PYTHON) -B \
	    tests/demo/pictures.py $(DEMO_JARS) docs

test-programs: demo-programs
demo-programs: all $(BUILD)/demo/Shop.class

$(BUILD)/demo/Shop.class: $(wildcard tests/demo/*.java) $(POOL_JAR)
	$(JAVAC) -cp $(DEMO_JARS):$(POOL_JAR) -d $(@D) $(filter %.java,$^)
