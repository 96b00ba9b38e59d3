cmake_minimum_required(VERSION 3.25)
project(rasm-gfx906 CXX)
find_package(rasm 0.1 REQUIRED)

rasm_add_plugin(gfx906 FAMILY cdna TABLES tables SOURCES plugin.cpp)

option(BUILD_TESTING "Build the tests" ON)
if(BUILD_TESTING)
  enable_testing()
  rasm_add_plugin_tests(gfx906)
endif()
