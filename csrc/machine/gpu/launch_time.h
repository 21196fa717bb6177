/* The time of one launch on the host and on a device.
 *
 * The compiler's cost model and the check that is put into programs both call
 * these functions, so they cannot disagree. It is freestanding C and C++.
 * csrc/machine/gpu/Profile.cpp fills the rates. */

#ifndef PYDEVMAP_LAUNCH_TIME_H
#define PYDEVMAP_LAUNCH_TIME_H

/* What one kernel costs on one processor. An operation is a unit of the feature
 * `work`. */
typedef struct {
  double launch;    /* seconds for each launch */
  double copy;      /* seconds for each byte copied */
  double serial;    /* seconds for each operation of an item that runs alone */
  double compute;   /* seconds for each operation, with every unit busy */
  double item;      /* the same for each item, beyond its operations */
  double cache;     /* the same for each operation's cache traffic */
  double memory;    /* seconds for each byte of main memory */
  double touched;   /* bytes that each operation reads or writes */
  double scattered; /* bytes that it fetches from addresses that follow data */
  double cache_bytes; /* data up to this size stay in the cache */
  double units;       /* cores, or compute units */
  double full;        /* the fewest items that keep them all busy */
} pydevmap_side;

typedef struct {
  pydevmap_side host, device;
} pydevmap_rates;

/* Seconds. The last four overlap, so only the largest counts. */
typedef struct {
  double launch, copies, serial, compute, cache, memory;
} pydevmap_limits;

static inline double pydevmap_larger(double a, double b) {
  return a > b ? a : b;
}
static inline double pydevmap_smaller(double a, double b) {
  return a < b ? a : b;
}

/* `items` run in parallel and do `work` operations in all, on `footprint`
 * bytes. `copied` bytes go in and out for this launch. */
static inline pydevmap_limits pydevmap_limits_of(const pydevmap_side *side,
                                                 double items, double work,
                                                 double footprint,
                                                 double copied) {
  pydevmap_limits limits;
  double count = pydevmap_larger(items, 1);
  double idle =
      pydevmap_larger(1, pydevmap_smaller(side->full / count, side->units));
  double missed =
      footprint > side->cache_bytes ? 1 - side->cache_bytes / footprint : 0;
  /* Data cross the memory bus once; what is used again comes from the cache. */
  double streamed = pydevmap_smaller(footprint, work * side->touched);
  limits.launch = side->launch;
  limits.copies = side->copy * copied;
  limits.serial = side->serial * work / count;
  limits.compute = (side->compute * work + side->item * count) * idle;
  limits.cache = side->cache * work * idle;
  limits.memory = side->memory * (streamed + missed * side->scattered * work);
  return limits;
}

static inline double pydevmap_seconds(pydevmap_limits limits) {
  return limits.launch + limits.copies +
         pydevmap_larger(pydevmap_larger(limits.serial, limits.compute),
                         pydevmap_larger(limits.cache, limits.memory));
}

static inline double pydevmap_host_seconds(const pydevmap_rates *rates,
                                           double items, double work,
                                           double footprint, double copied) {
  return pydevmap_seconds(
      pydevmap_limits_of(&rates->host, items, work, footprint, copied));
}

static inline double pydevmap_device_seconds(const pydevmap_rates *rates,
                                             double items, double work,
                                             double footprint, double copied) {
  return pydevmap_seconds(
      pydevmap_limits_of(&rates->device, items, work, footprint, copied));
}

#endif
