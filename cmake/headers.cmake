# Installs the headers, and what find_package(gpuwhy) needs.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(config_folder ${CMAKE_INSTALL_DATAROOTDIR}/cmake/gpuwhy)
set_target_properties(gpuwhy_headers PROPERTIES EXPORT_NAME gpuwhy)
install(DIRECTORY include/gpuwhy TYPE INCLUDE)
install(TARGETS gpuwhy_headers EXPORT gpuwhy INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT gpuwhy NAMESPACE gpuwhy:: FILE gpuwhyConfig.cmake DESTINATION ${config_folder})
write_basic_package_version_file(gpuwhyConfigVersion.cmake COMPATIBILITY AnyNewerVersion
                                 ARCH_INDEPENDENT)
install(FILES ${PROJECT_BINARY_DIR}/gpuwhyConfigVersion.cmake DESTINATION ${config_folder})
