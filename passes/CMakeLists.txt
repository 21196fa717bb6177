file(GLOB plugin_sources CONFIGURE_DEPENDS *.cpp)
foreach(major IN LISTS PYDEVMAP_FOUND_MAJORS)
  add_library(plugin${major} MODULE ${plugin_sources})
  target_link_libraries(plugin${major} PRIVATE core${major})
  target_precompile_headers(plugin${major} REUSE_FROM core${major})
  set_target_properties(plugin${major} PROPERTIES
                        DEFINE_SYMBOL "" PREFIX "" OUTPUT_NAME pydevmap-llvm${major}
                        LIBRARY_OUTPUT_DIRECTORY "${PYDEVMAP_PACKAGE_DIR}/lib")
endforeach()
