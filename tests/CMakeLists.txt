file(GLOB sources CONFIGURE_DEPENDS support/*.cpp)
add_library(rasm-test-support STATIC ${sources})
target_include_directories(rasm-test-support PUBLIC . PRIVATE ${PROJECT_SOURCE_DIR}/sdk)
target_link_libraries(rasm-test-support PUBLIC rasm::rasm)
set_source_files_properties(support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "RASM_SOURCE=\"${PROJECT_SOURCE_DIR}\";RASM_BUILD=\"${PROJECT_BINARY_DIR}\";RASM_LLVM_TOOLS=\"${RASM_LLVM_TOOLS}\"")
add_dependencies(rasm-test-support rasm native-workloads)

add_executable(native-workloads workloads/native.c)
target_compile_options(native-workloads PRIVATE -O3)
target_link_libraries(native-workloads PRIVATE m)
set_target_properties(native-workloads PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

rasm_add_tests(differential_tests differential rasm::amdgpu rasm-llvm)
rasm_add_tests(end_to_end_tests end_to_end)
add_subdirectory(fuzz)
add_subdirectory(package)

rasm_add_tests(docs_tests docs)
set(includes "$<JOIN:$<TARGET_PROPERTY:rasm-sdk,INTERFACE_INCLUDE_DIRECTORIES>, -I>")
set(libraries "$<TARGET_FILE_DIR:rasm-sdk>")
target_compile_definitions(docs_tests PRIVATE
  "RASM_COMPILE=\"${CMAKE_CXX_COMPILER} -std=c++20 -I${includes}\""
  "RASM_LINK=\"-L${libraries} -Wl,-rpath,${libraries} -lrasm -lrasm-core -lfmt\"")

file(GLOB sources CONFIGURE_DEPENDS bench/*.cpp)
if(sources)
  add_executable(rasm-bench ${sources})
  target_link_libraries(rasm-bench PRIVATE rasm-test-support rasm::amdgpu benchmark::benchmark_main)
  add_dependencies(rasm-bench hip-scenes)
endif()
