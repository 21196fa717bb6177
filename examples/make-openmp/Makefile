CFLAGS = -O2 -fopenmp
LDFLAGS = -fopenmp
OBJECTS = main.o filter.o

PYDEVMAP_MODE = apply
PYDEVMAP_DECISIONS = pins.json
include $(shell pydevmap flags --make-include)

filter: $(OBJECTS)
	$(CC) $(LDFLAGS) $^ -o $@

$(OBJECTS): filter.h $(PYDEVMAP_DEPS)

.PHONY: check clean
check: filter
	pydevmap report filter --check pins.json --strict

clean:
	$(RM) filter $(OBJECTS) $(PYDEVMAP_STAMP)
