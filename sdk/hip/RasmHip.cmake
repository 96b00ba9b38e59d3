# rasm_add_hip_sources(TARGET ARCHS arch... SOURCES file... [OPTIONS option...])
#
# Compiles HIP files with `rasm hipcc`, for the processors in ARCHS, into a program or library. They
# get its include folders and definitions. Its other sources may include <hip/hip_runtime_api.h>.
# The program then runs under `rasm exec`.
function(rasm_add_hip_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "ARCHS;SOURCES;OPTIONS")
  if(NOT arg_ARCHS OR NOT arg_SOURCES)
    message(FATAL_ERROR "rasm_add_hip_sources needs ARCHS and SOURCES")
  endif()
  list(JOIN arg_ARCHS , archs)
  set(includes $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
  set(definitions $<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>)
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE name)
    string(MAKE_C_IDENTIFIER ${name} stem)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${target}.${stem}.o)
    # Naming the program only as the command keeps a new build of it from compiling all this again.
    add_custom_command(OUTPUT ${object}
      COMMAND rasm::cli hipcc --arch ${archs} -fPIC -c ${source} -o ${object} -MD -MF ${object}.d
              "$<$<BOOL:${includes}>:-I$<JOIN:${includes},;-I>>"
              "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},;-D>>" ${arg_OPTIONS}
      DEPENDS ${source} DEPFILE ${object}.d
      COMMENT "Compiling HIP file ${name}" COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(${target} PRIVATE ${object})
  endforeach()
  set_property(TARGET ${target} PROPERTY LINKER_LANGUAGE CXX)
  target_link_libraries(${target} PUBLIC rasm::hip)
endfunction()
