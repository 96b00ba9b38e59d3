cmake_minimum_required(VERSION 3.25)
project(rasm-kestrel CXX)
find_package(rasm 0.1 REQUIRED)

rasm_add_plugin(kestrel FAMILY cdna TABLES tables SOURCES plugin.cpp)

option(BUILD_TESTING "Build the tests" ON)
if(BUILD_TESTING)
  enable_testing()
  rasm_add_plugin_tests(kestrel SOURCES plugin_test.cpp)
endif()
