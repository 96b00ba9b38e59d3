rasm_add_family(gfx1250)
rasm_add_plugin(gfx1250 FAMILY gfx1250 GENERATIONS gfx125x SOURCES plugin.cpp)
