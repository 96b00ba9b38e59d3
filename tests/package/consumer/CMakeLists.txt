cmake_minimum_required(VERSION 3.25)
project(consumer CXX)

include(FetchContent)
FetchContent_Declare(rasm GIT_REPOSITORY ${RASM_URL} GIT_TAG main FIND_PACKAGE_ARGS)
FetchContent_MakeAvailable(rasm)

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE rasm::rasm)

add_custom_command(TARGET consumer POST_BUILD
  COMMAND rasm::cli as ${RASM_PREFIX}/share/rasm/examples/gemm.s --arch gfx1201 -o gemm.co)
