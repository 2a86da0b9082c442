# What `cmake --install` installs, and with `--component python`, what a wheel holds.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

# Linked to the shared library, the command finds the plug-in beside that.
add_executable(helmert_command)
target_link_libraries(helmert_command PRIVATE helmert_cli helmert_shared)
set_target_properties(helmert_command PROPERTIES OUTPUT_NAME helmert
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
  INSTALL_RPATH "$ORIGIN/${bin_to_lib};$ORIGIN/../lib")
# RPATH, unlike RUNPATH, also leads to the libraries that those in a wheel need in turn.
set_target_properties(helmert_shared PROPERTIES EXPORT_NAME helmert INSTALL_RPATH $ORIGIN)
target_link_options(helmert_shared PRIVATE LINKER:--disable-new-dtags)
set(plugin)
if(TARGET helmert_cuda)
  set(plugin helmert_cuda)
endif()

install(TARGETS helmert_shared EXPORT helmert INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS helmert_command helmert_static ${plugin} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
if(TARGET helmert-mpi)
  set_target_properties(helmert-mpi PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}"
    INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS helmert-mpi)
endif()
install(DIRECTORY ../include/helmert TYPE INCLUDE)
install(FILES ../LICENSE TYPE DOC)

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/helmert)
install(EXPORT helmert NAMESPACE helmert:: FILE helmert-config.cmake DESTINATION ${cmake_folder})
write_basic_package_version_file(helmert-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/helmert-config-version.cmake DESTINATION ${cmake_folder})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(helmert.pc.in helmert.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/helmert.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(CODE "set(command \"$<TARGET_FILE:helmert_command>\")
              set(page \"${CMAKE_CURRENT_BINARY_DIR}/helmert.1\")")
install(SCRIPT manual.cmake)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/helmert.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

set(in_wheel COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY ../python/helmert DESTINATION . ${in_wheel} PATTERN __pycache__ EXCLUDE)
install(FILES ../python/_helmert_command.py DESTINATION . ${in_wheel})
install(FILES NOTICE DESTINATION helmert/licences ${in_wheel})
install(TARGETS helmert_command helmert_shared ${plugin}
  RUNTIME DESTINATION helmert/bin ${in_wheel}
  LIBRARY DESTINATION helmert/lib ${in_wheel} NAMELINK_SKIP)
install(CODE "set(library \"$<TARGET_FILE:helmert_shared>\")
              set(soname \"$<TARGET_SONAME_FILE_NAME:helmert_shared>\")" ${in_wheel})
install(SCRIPT bundle.cmake ${in_wheel})
