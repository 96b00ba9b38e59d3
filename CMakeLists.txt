cmake_minimum_required(VERSION 3.25)

if(NOT CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
  include(cmake/Subproject.cmake)
  return()
endif()

# Plain `cmake -S . -B build` gets the compiler and the optimisation that the emulator needs.
if(NOT DEFINED ENV{CXX})
  set(CMAKE_C_COMPILER clang-22 CACHE STRING "C compiler")
  set(CMAKE_CXX_COMPILER clang++-22 CACHE STRING "C++ compiler")
endif()
set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build")

project(rasm VERSION 0.1.0 DESCRIPTION "A retargetable assembler for AMD GPUs" LANGUAGES C CXX)
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  message(FATAL_ERROR "rasm itself is built with Clang 22; programs that use it may be built with GCC")
endif()

option(RASM_BUILD_TESTS "Build the tests and the benchmark" ON)
set(RASM_HOST_CPU native CACHE STRING "The processor to build the emulator for")
set(RASM_SHIPPED_PLUGINS cdna rdna gfx1250)
set(RASM_ARCH_DB ${PROJECT_SOURCE_DIR}/arch-db)
set(RASM_PLUGIN_DIR lib/rasm/plugins)

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
include(cmake/Install.cmake)
include(sdk/jit/RasmJit.cmake)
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

include(cmake/Package.cmake)
