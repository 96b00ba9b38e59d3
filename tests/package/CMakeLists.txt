rasm_add_tests(package_tests . rasm::amdgpu)
add_dependencies(package_tests rasm-installed)
target_compile_definitions(package_tests PRIVATE
  RASM_CMAKE="${CMAKE_COMMAND}"
  RASM_CLANG="${CMAKE_CXX_COMPILER}"
  RASM_LAUNCHER="${CMAKE_CXX_COMPILER_LAUNCHER}"
  RASM_HOST_CPU="${RASM_HOST_CPU}")

# The tests build these as projects of their own. This target, which nothing builds, puts them in
# compile_commands.json for editors and clang-tidy.
file(GLOB outside CONFIGURE_DEPENDS */*.cpp ${PROJECT_SOURCE_DIR}/examples/plugin-*/*.cpp)
add_library(rasm-outside-sources OBJECT EXCLUDE_FROM_ALL ${outside})
target_link_libraries(rasm-outside-sources PRIVATE rasm::rasm rasm::cdna GTest::gtest)
