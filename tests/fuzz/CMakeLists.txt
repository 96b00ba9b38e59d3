add_library(rasm-fuzz-subjects STATIC files.cpp instructions.cpp machine_code.cpp subjects.cpp)
target_include_directories(rasm-fuzz-subjects PUBLIC .)
# Their own branches would only slow the search.
target_compile_options(rasm-fuzz-subjects PRIVATE -fno-sanitize=all)
target_link_libraries(rasm-fuzz-subjects PUBLIC rasm-test-support rasm::amdgpu PRIVATE Boost::headers)

# libFuzzer mutates blindly unless the build has -fsanitize=fuzzer-no-link, as the preset does.
find_library(RASM_LIBFUZZER clang_rt.fuzzer_no_main-${CMAKE_SYSTEM_PROCESSOR}
             PATHS ${RASM_CLANG_RUNTIME} NO_DEFAULT_PATH REQUIRED)
add_executable(rasm-fuzz main.cpp)
target_link_libraries(rasm-fuzz PRIVATE rasm-fuzz-subjects ${RASM_LIBFUZZER})
set_target_properties(rasm-fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

rasm_add_tests(fuzz_tests tests rasm-fuzz-subjects)
