add_subdirectory(amdgpu)

# rasm::NAME has a family's own C++, for its plugin and for any other that inherits from it.
function(rasm_add_family name)
  rasm_sources(sources)
  list(REMOVE_ITEM sources plugin.cpp)
  add_library(rasm-${name} STATIC ${sources})
  add_library(rasm::${name} ALIAS rasm-${name})
  set_target_properties(rasm-${name} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_include_directories(rasm-${name} PUBLIC include)
  # So that linking with it needs no libfmt-dev.
  target_compile_definitions(rasm-${name} PRIVATE FMT_HEADER_ONLY)
  target_link_libraries(rasm-${name} PUBLIC rasm::amdgpu)
  rasm_embed_steps(rasm-${name})
  rasm_install(rasm-${name} AS ${name})
endfunction()

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${RASM_PLUGIN_DIR})
set(CMAKE_INSTALL_RPATH $ORIGIN/../..)
add_custom_target(rasm-plugins)
foreach(name IN LISTS RASM_SHIPPED_PLUGINS)
  add_subdirectory(${name})
  add_dependencies(rasm-plugins rasm-plugin-${name})
  if(RASM_BUILD_TESTS)
    rasm_add_plugin_tests(${name})
    set_target_properties(${name}_plugin_tests PROPERTIES
      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  endif()
endforeach()

rasm_add_tests_below("" rasm::amdgpu)
