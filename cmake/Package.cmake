# The CMake package that `find_package(rasm)` finds, the documents, and CPack's .deb and .tar.gz.

include(CMakePackageConfigHelpers)
write_basic_package_version_file(rasm-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/rasm-config.cmake ${PROJECT_BINARY_DIR}/rasm-config-version.cmake
        DESTINATION lib/cmake/rasm)
install(EXPORT rasm NAMESPACE rasm:: FILE rasm-targets.cmake DESTINATION lib/cmake/rasm)

file(GLOB documents CONFIGURE_DEPENDS *.md)
install(FILES ${documents} DESTINATION share/doc/rasm)
install(FILES LICENSE DESTINATION share/doc/rasm RENAME copyright)
# Their code is linked in.
foreach(library llvm-22-dev nlohmann-json3-dev)
  install(FILES /usr/share/doc/${library}/copyright DESTINATION share/doc/rasm
          RENAME copyright.${library} OPTIONAL)
endforeach()
install(DIRECTORY docs DESTINATION share/doc/rasm)
install(DIRECTORY examples DESTINATION share/rasm PATTERN tests EXCLUDE PATTERN build EXCLUDE)
# The manual's links lead here.
file(CREATE_LINK ../../rasm/examples ${PROJECT_BINARY_DIR}/examples-link SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/examples-link DESTINATION share/doc/rasm RENAME examples)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The rasm authors")
set(CPACK_PACKAGE_FILE_NAME rasm-${PROJECT_VERSION}-${RASM_HOST_CPU})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "\
Write a kernel once, assemble it for any AMD GPU generation, check it, and
run it on a CPU emulator or through HIP. It needs no GPU and no ROCm.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# For `rasm hipcc`; then for building programs and plugins.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "clang-22, libamdhip64-dev, lld-22, rocm-device-libs")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake (>= 3.25), libfmt-dev, libgtest-dev")
include(CPack)
