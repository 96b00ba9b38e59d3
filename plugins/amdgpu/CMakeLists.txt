rasm_sources(sources)
add_library(rasm-amdgpu SHARED ${sources})
add_library(rasm::amdgpu ALIAS rasm-amdgpu)
target_include_directories(rasm-amdgpu PUBLIC include PRIVATE .)
target_link_libraries(rasm-amdgpu PUBLIC rasm::core PRIVATE Boost::headers)

rasm_add_tests_below(amdgpu_ rasm::amdgpu)
