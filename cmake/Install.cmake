# What `cmake --install` copies. Programs and libraries keep the places that they have in the build
# folder and find each other by relative paths, so an installation can be moved.

set(CMAKE_INSTALL_MESSAGE NEVER)

# Builds all that is installed, and nothing else.
add_custom_target(rasm-installed ALL)

# rasm_install(TARGET [AS NAME])
#
# Installs a program, library or module. With AS, `find_package(rasm)` gives it as rasm::NAME, and
# the folders that it includes publicly are installed too. Call it once the target is described.
function(rasm_install target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" AS "")
  get_target_property(type ${target} TYPE)
  if(type STREQUAL EXECUTABLE)
    get_target_property(folder ${target} RUNTIME_OUTPUT_DIRECTORY)
  elseif(type STREQUAL STATIC_LIBRARY)
    set(folder ${PROJECT_BINARY_DIR}/lib)
  else()
    get_target_property(folder ${target} LIBRARY_OUTPUT_DIRECTORY)
  endif()
  file(RELATIVE_PATH destination ${PROJECT_BINARY_DIR} ${folder})
  file(RELATIVE_PATH to_libraries ${folder} ${PROJECT_BINARY_DIR}/lib)

  # CMake would otherwise leave room for this path with colons, and the loader takes an empty entry
  # for the current folder.
  set_target_properties(${target} PROPERTIES
    INSTALL_RPATH $ORIGIN/${to_libraries} BUILD_WITH_INSTALL_RPATH ON)
  add_dependencies(rasm-installed ${target})
  if(NOT arg_AS)
    install(TARGETS ${target} DESTINATION ${destination})
    return()
  endif()

  get_target_property(headers ${target} INTERFACE_INCLUDE_DIRECTORIES)
  if(headers)
    list(TRANSFORM headers APPEND / OUTPUT_VARIABLE contents)
    install(DIRECTORY ${contents} DESTINATION include)
    list(TRANSFORM headers REPLACE ".+" "$<BUILD_INTERFACE:\\0>")
    set_property(TARGET ${target} PROPERTY INTERFACE_INCLUDE_DIRECTORIES
                 ${headers} $<INSTALL_INTERFACE:include>)
  endif()
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${arg_AS})
  install(TARGETS ${target} EXPORT rasm DESTINATION ${destination})
endfunction()

# Installs files named Rasm*.cmake, which `find_package(rasm)` includes.
function(rasm_install_functions)
  install(FILES ${ARGN} DESTINATION lib/cmake/rasm)
endfunction()
