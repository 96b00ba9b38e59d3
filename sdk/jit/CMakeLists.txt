rasm_ask_llvm(archives --link-static --libfiles orcjit native instcombine scalaropts)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(rasm-jit MODULE ${sources})
target_include_directories(rasm-jit SYSTEM PRIVATE ${llvm_includes})
target_link_libraries(rasm-jit PRIVATE rasm::core ${archives} z zstd)
target_link_options(rasm-jit PRIVATE
  LINKER:--no-undefined,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# It takes LLVM from the compiler that loads it.
add_library(rasm-embed-steps MODULE embedder/embed_steps.cpp)
target_include_directories(rasm-embed-steps SYSTEM PRIVATE ${llvm_includes})
target_include_directories(rasm-embed-steps PRIVATE .. ${PROJECT_SOURCE_DIR}/core/include)
# Ninja compiles a target without waiting for the libraries that it depends on, but not so for this.
add_custom_target(rasm-embedder DEPENDS $<TARGET_FILE:rasm-embed-steps>)

foreach(name jit embed-steps)
  set_target_properties(rasm-${name} PROPERTIES
    OUTPUT_NAME ${name} PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/rasm)
  rasm_install(rasm-${name})
endforeach()
rasm_install_functions(RasmJit.cmake)
