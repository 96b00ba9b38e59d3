# This folder also builds by itself, against an installed rasm.
if(CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.25)
  project(rasm-examples CXX)
  find_package(rasm REQUIRED)
  find_package(fmt REQUIRED)
endif()

add_library(rasm-example STATIC example.cpp)
target_link_libraries(rasm-example PUBLIC rasm::rasm fmt::fmt)

set(programs)
foreach(name copy reduce transpose gemm)
  add_executable(example-${name} ${name}.cpp)
  target_link_libraries(example-${name} PRIVATE rasm-example)
  set_target_properties(example-${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
  list(APPEND programs example-${name})
endforeach()

if(RASM_BUILD_TESTS)
  rasm_add_tests(examples_tests tests)
  add_dependencies(examples_tests ${programs})
endif()
