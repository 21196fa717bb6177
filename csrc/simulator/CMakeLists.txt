file(GLOB cluster_sources CONFIGURE_DEPENDS *.cpp)
pydevmap_add_extension(_cluster ../python/Cluster.cpp ${cluster_sources})
