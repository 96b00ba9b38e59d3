rasm_add_family(cdna)
rasm_add_plugin(cdna FAMILY cdna GENERATIONS cdna1 cdna2 cdna3 cdna4 SOURCES plugin.cpp)
