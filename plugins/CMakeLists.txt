add_subdirectory(amdgpu)

add_custom_target(rasm-plugins)
foreach(name IN LISTS RASM_SHIPPED_PLUGINS)
  add_subdirectory(${name})
  add_dependencies(rasm-plugins rasm-plugin-${name})
endforeach()

rasm_add_tests_below("" rasm::amdgpu)
