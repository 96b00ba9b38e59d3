# HIP programs for the tests and the benchmark to run under `rasm exec`. Only the kernels are
# compiled as HIP, once for all of them.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_library(hip-kernels STATIC)
rasm_add_hip_sources(hip-kernels SOURCES kernels.hip OPTIONS -O2 --offload-compress
  ARCHS gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1100 gfx1151 gfx1201 gfx1250)

add_executable(hip-client client.cpp)
target_compile_options(hip-client PRIVATE -O0)
target_link_libraries(hip-client PRIVATE hip-kernels rasm::rasm GTest::gtest_main)

add_executable(hip-scenes scenes.cpp)
target_link_libraries(hip-scenes PRIVATE hip-kernels)
