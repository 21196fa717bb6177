# Sends a Makefile's compiles through pydevmap.
# After any settings of CC, CXX and PYDEVMAP_*, write:
#
#   include $(shell pydevmap flags --make-include)
#
# PYDEVMAP_MODE (annotate, apply, measure or off), PYDEVMAP_MODEL and PYDEVMAP_DECISIONS stand for
# the -fdevmap flags. Objects that should follow them depend on $(PYDEVMAP_DEPS):
#
#   $(OBJECTS): $(PYDEVMAP_DEPS)
#
# NAME_devices.h is made from NAME.cl, with the clang flags in PYDEVMAP_CLFLAGS.

ifndef PYDEVMAP_WRAPPER
PYDEVMAP_WRAPPER := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))../bin/pydevmap-cc)
PYDEVMAP ?= pydevmap
PYDEVMAP_STAMP ?= .pydevmap-options
pydevmap_first_goal := $(.DEFAULT_GOAL)

pydevmap_inputs = $(addprefix -fdevmap-model=,$(PYDEVMAP_MODEL)) \
                  $(addprefix -fdevmap-decisions=,$(PYDEVMAP_DECISIONS))
PYDEVMAP_OPTIONS = $(strip $(addprefix -fdevmap=,$(PYDEVMAP_MODE)) $(pydevmap_inputs))
PYDEVMAP_DEPS = $(PYDEVMAP_STAMP) $(wildcard $(PYDEVMAP_MODEL)) $(PYDEVMAP_DECISIONS)

# Make's own defaults are cc and g++, which cannot load the plugin; the wrapper's are clang.
# It then goes by that name, for Makefiles that choose their flags by it.
pydevmap_real_cc := $(if $(filter default undefined,$(origin CC)),,$(CC))
pydevmap_real_cxx := $(if $(filter default undefined,$(origin CXX)),,$(CXX))
override CC = $(PYDEVMAP_WRAPPER:cc=$(if $(pydevmap_real_cc),cc,clang)) \
              $(PYDEVMAP_OPTIONS) $(pydevmap_real_cc)
override CXX = $(PYDEVMAP_WRAPPER:cc=$(if $(pydevmap_real_cxx),c++,clang++)) \
               $(PYDEVMAP_OPTIONS) $(pydevmap_real_cxx)

# The stamp's time changes only when the options do.
pydevmap_state = $(strip options: $(PYDEVMAP_OPTIONS) $(PYDEVMAP_FLAGS))
.PHONY: pydevmap-options-changed
ifneq ($(file <$(PYDEVMAP_STAMP)),$(pydevmap_state))
$(PYDEVMAP_STAMP): pydevmap-options-changed
endif
$(PYDEVMAP_STAMP):
	@echo '$(subst ','\'',$(pydevmap_state))' > $@

%_devices.h: %.cl $(PYDEVMAP_DEPS)
	$(PYDEVMAP) annotate $< --emit header -o $@ $(strip $(pydevmap_inputs) $(PYDEVMAP_CLFLAGS))

.DEFAULT_GOAL := $(pydevmap_first_goal)
endif
