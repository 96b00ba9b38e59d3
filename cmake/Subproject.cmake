# rasm within another project, by FetchContent or add_subdirectory.
#
# The emulator needs Clang and its own flags, whatever that project is built with. So rasm is built
# and installed apart while the project is configured, and then used like any installation.

set(RASM_HOST_CPU native CACHE STRING "The processor to build the emulator for")
set(RASM_BUILD_FOLDER ${CMAKE_CURRENT_BINARY_DIR}/build CACHE PATH "Where rasm is built")
set(prefix ${CMAKE_CURRENT_BINARY_DIR}/installed)

function(rasm_run_cmake)
  set(foreign CC CXX CFLAGS CXXFLAGS LDFLAGS CMAKE_BUILD_TYPE CMAKE_TOOLCHAIN_FILE DESTDIR)
  list(TRANSFORM foreign PREPEND --unset=)
  execute_process(COMMAND ${CMAKE_COMMAND} -E env ${foreign} ${CMAKE_COMMAND} ${ARGN}
                  COMMAND_ERROR_IS_FATAL ANY)
endfunction()

set(built_RASM_HOST_CPU "")
if(EXISTS ${RASM_BUILD_FOLDER}/build.ninja)
  load_cache(${RASM_BUILD_FOLDER} READ_WITH_PREFIX built_ RASM_HOST_CPU CMAKE_HOME_DIRECTORY)
endif()
if(NOT built_RASM_HOST_CPU STREQUAL RASM_HOST_CPU OR
   NOT built_CMAKE_HOME_DIRECTORY STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  message(STATUS "Building rasm with Clang 22 in ${RASM_BUILD_FOLDER}; this takes some minutes, once")
  rasm_run_cmake(-S ${CMAKE_CURRENT_SOURCE_DIR} -B ${RASM_BUILD_FOLDER} -G Ninja
                 -DRASM_BUILD_TESTS=OFF -DRASM_HOST_CPU=${RASM_HOST_CPU}
                 -DCMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER})
endif()
rasm_run_cmake(--build ${RASM_BUILD_FOLDER} --target rasm-installed)
rasm_run_cmake(--install ${RASM_BUILD_FOLDER} --prefix ${prefix})

# Not find_package, which FetchContent may have pointed back at this folder.
include(${prefix}/lib/cmake/rasm/rasm-config.cmake)
get_directory_property(targets IMPORTED_TARGETS)
set_property(TARGET ${targets} PROPERTY IMPORTED_GLOBAL TRUE)
