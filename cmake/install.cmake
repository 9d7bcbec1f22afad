# What `make install` puts in place. No file holds the prefix, so the tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)

add_custom_target(installable)
add_dependencies(installable programs tilewright_shared tilewright_static)

install(TARGETS tilewright)
if(TARGET tilewright-mpi)
  install(TARGETS tilewright-mpi COMPONENT mpi)
endif()

set_target_properties(tilewright_shared PROPERTIES EXPORT_NAME tilewright VERSION ${PROJECT_VERSION}
                                                   SOVERSION ${PROJECT_VERSION_MAJOR})
set_target_properties(tilewright_static PROPERTIES EXPORT_NAME static)
install(TARGETS tilewright_shared tilewright_static EXPORT tilewright
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/tilewright TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tilewright)
install(EXPORT tilewright NAMESPACE tilewright:: FILE tilewright-config.cmake
        DESTINATION ${package_folder})
write_basic_package_version_file(tilewright-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tilewright-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH headers_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR}
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN system_libraries " -l" private_libraries)
configure_file(cmake/tilewright.pc.in tilewright.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tilewright.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# Installs what src/cli/manual/WRITER.c prints, given the remaining arguments, as FOLDER/NAME.
function(tw_install_printed writer folder name)
  add_executable(write_${writer} src/cli/manual/${writer}.c)
  target_link_libraries(write_${writer} PRIVATE tilewright_commands)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/manual)
  add_custom_command(OUTPUT manual/${name} COMMAND write_${writer} ${ARGN} > manual/${name}
                     DEPENDS write_${writer} VERBATIM)
  add_custom_target(${writer} ALL DEPENDS manual/${name})
  add_dependencies(installable ${writer})
  install(FILES ${PROJECT_BINARY_DIR}/manual/${name} DESTINATION ${folder})
endfunction()

list(TRANSFORM preset_files REPLACE ".*/" "" OUTPUT_VARIABLE presets)
tw_install_printed(man_page ${CMAKE_INSTALL_MANDIR}/man1 tilewright.1)
tw_install_printed(completion ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
                   tilewright.bash ${presets})

install(DIRECTORY docs/ TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
