rasm_add_family(rdna)
rasm_add_plugin(rdna FAMILY rdna GENERATIONS rdna1 rdna2 rdna3 rdna3_5 rdna4 SOURCES plugin.cpp)
