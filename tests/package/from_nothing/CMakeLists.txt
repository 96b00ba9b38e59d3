cmake_minimum_required(VERSION 3.25)
project(bare CXX)
find_package(rasm REQUIRED)

rasm_add_plugin(bare TABLES tables SOURCES plugin.cpp)
enable_testing()
rasm_add_plugin_tests(bare)
