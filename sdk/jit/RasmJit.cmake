# rasm_embed_steps(TARGET)
#
# Keeps the bitcode of the target's micro-op handlers, so that the loop compiler can inline them.
# That takes Clang 22, without sanitizers. Otherwise compiled loops call the handlers.
function(rasm_embed_steps target)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang OR NOT CMAKE_CXX_COMPILER_VERSION MATCHES "^22\\."
     OR CMAKE_CXX_FLAGS MATCHES -fsanitize OR CMAKE_CROSSCOMPILING)
    return()
  endif()
  set(embedder ${RASM_PREFIX}/lib/rasm/embed-steps.so)
  set(embedder_source ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embedder/embed_steps.cpp)
  if(EXISTS ${embedder_source})
    add_dependencies(${target} rasm-embedder)
    set(embedder ${PROJECT_BINARY_DIR}/lib/rasm/embed-steps.so)
    # For ccache, which sees only the options: the same in every checkout, and new with the source.
    if(CMAKE_GENERATOR STREQUAL Ninja)
      file(RELATIVE_PATH embedder ${CMAKE_BINARY_DIR} ${embedder})
    endif()
    file(SHA1 ${embedder_source} version)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${embedder_source})
    target_compile_options(${target} PRIVATE -frandom-seed=${version})
  endif()
  target_compile_options(${target} PRIVATE -fpass-plugin=${embedder})
  target_compile_definitions(${target} PRIVATE RASM_EMBEDS_STEPS)
endfunction()
