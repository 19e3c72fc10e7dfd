# What `cmake --install` gives, and the native part of a wheel. Both can be moved as a whole.
if(SKBUILD)
  set_target_properties(cli PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
  set_target_properties(packtrain PROPERTIES INSTALL_RPATH "$ORIGIN")
  install(TARGETS cli DESTINATION packtrain/bin)
  install(TARGETS packtrain LIBRARY DESTINATION packtrain/lib NAMELINK_SKIP)
  return()
endif()

include(GNUInstallDirs)
file(RELATIVE_PATH BIN_TO_LIB "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(RELATIVE_PATH LIB_TO_INCLUDE "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
# One search path serves the build and the installation. For one that it has to rewrite, CMake
# reserves room with empty entries, and the loader takes those to mean the current folder.
set_target_properties(cli PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/${BIN_TO_LIB}")
set_target_properties(cli packtrain PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
configure_file(cmake/packtrain.pc.in generated/packtrain.pc @ONLY)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME packtrain)
install(TARGETS cli packtrain)
install(FILES include/packtrain.h TYPE INCLUDE)
install(FILES "${PROJECT_BINARY_DIR}/generated/packtrain.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
install(FILES LICENSE TYPE DOC)
# src/device/plugins.c looks here.
install(FILES "${PACKTRAIN_PLUGIN_DIR}/xla_cpu_pjrt.so" DESTINATION "${CMAKE_INSTALL_LIBDIR}/packtrain"
        COMPONENT plugin)
