add_subdirectory(compiler)
add_subdirectory(import)

install(DIRECTORY ./ DESTINATION share/rasm/arch-db FILES_MATCHING PATTERN *.toml
        PATTERN compiler EXCLUDE PATTERN import EXCLUDE)
