# What `find_package(rasm)` reads: the rasm:: targets, and the functions beside this file.

if(CMAKE_VERSION VERSION_LESS 3.25)
  set(rasm_FOUND FALSE)
  set(rasm_NOT_FOUND_MESSAGE "rasm needs CMake 3.25 or later")
  return()
endif()
cmake_policy(VERSION 3.25)

# /usr/lib may have been reached as /lib.
file(REAL_PATH ${CMAKE_CURRENT_LIST_DIR} rasm_folder)
get_filename_component(rasm_prefix ${rasm_folder}/../../.. ABSOLUTE)

# In the cache, so that the functions see them from any folder.
set(RASM_PREFIX ${rasm_prefix} CACHE INTERNAL "Where rasm is installed")
set(RASM_ARCH_DB ${RASM_PREFIX}/share/rasm/arch-db CACHE INTERNAL "The shipped tables")
set(RASM_PLUGIN_DIR ${RASM_PREFIX}/lib/rasm/plugins CACHE INTERNAL "Where rasm finds plugins")

include(${rasm_folder}/rasm-targets.cmake)
file(GLOB rasm_modules ${rasm_folder}/Rasm*.cmake)
foreach(rasm_module IN LISTS rasm_modules)
  include(${rasm_module})
endforeach()
