rasm_sources(sources)
add_library(rasm-core SHARED ${sources})
add_library(rasm::core ALIAS rasm-core)
target_compile_features(rasm-core PUBLIC cxx_std_20)
target_include_directories(rasm-core PUBLIC include)
target_link_libraries(rasm-core
  PUBLIC $<BUILD_INTERFACE:fmt::fmt> PRIVATE Boost::headers ${CMAKE_DL_LIBS})
rasm_install(rasm-core AS core)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_sources(rasm-core PRIVATE src/host_check.c src/host_features.c)
  set_source_files_properties(src/host_check.c PROPERTIES
    COMPILE_OPTIONS -march=x86-64 COMPILE_DEFINITIONS RASM_HOST_CPU="${RASM_HOST_CPU}")
endif()

list(JOIN RASM_SHIPPED_PLUGINS : shipped)
set_source_files_properties(src/registry.cpp PROPERTIES
  COMPILE_DEFINITIONS "BOOST_DLL_USE_STD_FS;RASM_SHIPPED_PLUGINS=\"${shipped}\"")

rasm_add_tests(core_tests tests)
if(RASM_BUILD_TESTS)
  foreach(ahead 0 1)
    add_library(made-up-${ahead} MODULE tests/modules/made_up.cpp)
    target_compile_definitions(made-up-${ahead} PRIVATE VERSIONS_AHEAD=${ahead})
    target_link_libraries(made-up-${ahead} PRIVATE rasm::core)
    set_target_properties(made-up-${ahead} PROPERTIES
      PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/modules)
    add_dependencies(core_tests made-up-${ahead})
  endforeach()
endif()
