find_package(Threads REQUIRED)

pydevmap_add_extension(_align
  Aligner.cpp Alignment.cpp Matrix.cpp Strip.cpp Sweep.cpp ../python/Align.cpp)
target_link_libraries(_align PRIVATE Threads::Threads)
