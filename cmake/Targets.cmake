# How this project's own libraries, programs and tests are built.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)

add_compile_options(
  -Wall -Wextra -Wshadow -Wno-missing-designated-field-initializers -Werror
  # libstdc++ 12 uses a function that it deprecates inside std::stable_sort.
  -Wno-deprecated-declarations
  -ffunction-sections -fdata-sections -fno-semantic-interposition)

# For any code that has lane functions, so third parties' plugins get these too. A fused
# multiply-add that the GPU instruction does not have would change results.
set(RASM_LANE_OPTIONS -ffp-contract=off -fno-math-errno)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(APPEND RASM_LANE_OPTIONS -march=${RASM_HOST_CPU} -mprefer-vector-width=512)
else()
  list(APPEND RASM_LANE_OPTIONS -mcpu=${RASM_HOST_CPU})
endif()
add_compile_options(${RASM_LANE_OPTIONS})
add_link_options(-fuse-ld=lld LINKER:--gc-sections,--as-needed,-Bsymbolic-functions,-z,pack-relative-relocs)

# With the shared runtime, sanitized libraries have no undefined symbols.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-resource-dir OUTPUT_VARIABLE resources
                OUTPUT_STRIP_TRAILING_WHITESPACE)
set(RASM_CLANG_RUNTIME ${resources}/lib/linux)
if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
  add_link_options(-shared-libsan LINKER:-rpath,${RASM_CLANG_RUNTIME})
  # Instrumented loops cannot be vectorised.
  add_compile_options(-Wno-pass-failed)
endif()

# Every .cpp file at or below the current folder, tests aside.
function(rasm_sources variable)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(FILTER files EXCLUDE REGEX "(^|/)tests/")
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

# One GoogleTest program from the .cpp files of FOLDER, if it has any. Further arguments are linked.
function(rasm_add_tests name folder)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT RASM_BUILD_TESTS OR NOT files)
    return()
  endif()
  add_executable(${name} ${files})
  # Tests spend their time in the libraries, and compile three times as fast this way.
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE rasm-test-support GTest::gmock_main ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 900)
endfunction()

# A test program PREFIX_<folder>_tests for each <folder>/tests below the current folder.
function(rasm_add_tests_below prefix)
  file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */tests)
  foreach(folder IN LISTS folders)
    string(REPLACE / _ name ${prefix}${folder})
    rasm_add_tests(${name} ${folder} ${ARGN})
  endforeach()
endfunction()
