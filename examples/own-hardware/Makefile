# make tune      let pydevmap find the pins, and leave ./multigrid built with them
# make plain     every region on all cores
# make pinned    measure each region, and rebuild with rules taken from the timings
# make learnt    measure, train a model, and rebuild with it

CFLAGS = -O2 -fopenmp
LDLIBS = -lm
LEVELS = 20
BUILD = pydevmap-cc $(CFLAGS) multigrid.c $(LDLIBS) -o $@

multigrid: multigrid.c

tune:
	pydevmap tune --build 'make multigrid' -o pins.json -- ./multigrid $(LEVELS)

plain: multigrid.c
	$(BUILD)

instrumented: multigrid.c
	$(BUILD) -fdevmap=measure

multigrid.csv: instrumented
	pydevmap measure $(if $(THREADS),--threads $(THREADS)) --overwrite -o $@ -- ./instrumented $(LEVELS)

pins.json: multigrid.csv
	pydevmap pin $< -o $@

pinned: multigrid.c pins.json
	$(BUILD) -fdevmap=apply -fdevmap-decisions=pins.json

machine.safetensors: multigrid.csv
	pydevmap train $< -o $@

learnt: multigrid.c machine.safetensors
	$(BUILD) -fdevmap=apply -fdevmap-model=machine.safetensors

clean:
	rm -f multigrid plain instrumented pinned learnt multigrid.csv pins.json machine.safetensors

.PHONY: clean tune
