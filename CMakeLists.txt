cmake_minimum_required(VERSION 3.25)
project(rasm VERSION 0.1.0 DESCRIPTION "A retargetable assembler for AMD GPUs" LANGUAGES C CXX)

option(RASM_BUILD_TESTS "Build the tests and the benchmark" ${PROJECT_IS_TOP_LEVEL})
set(RASM_HOST_CPU native CACHE STRING "The processor to build the emulator for")
set(RASM_SHIPPED_PLUGINS cdna rdna gfx1250)

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
include(sdk/plugin_kit/RasmPlugin.cmake)

if(RASM_BUILD_TESTS)
  enable_testing()
endif()

add_subdirectory(core)
add_subdirectory(arch-db)
add_subdirectory(plugins)
add_subdirectory(sdk)
add_subdirectory(cli)
add_subdirectory(examples)
if(RASM_BUILD_TESTS)
  add_subdirectory(tests)
endif()
