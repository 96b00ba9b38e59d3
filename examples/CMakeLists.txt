add_library(rasm-example STATIC example.cpp)
target_link_libraries(rasm-example PUBLIC rasm::rasm)

set(programs)
foreach(name copy reduce transpose gemm)
  add_executable(example-${name} ${name}.cpp)
  target_link_libraries(example-${name} PRIVATE rasm-example)
  set_target_properties(example-${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
  list(APPEND programs example-${name})
endforeach()

rasm_add_tests(examples_tests tests)
if(TARGET examples_tests)
  add_dependencies(examples_tests ${programs})
endif()
