# libringfold.so and the package that find_package(ringfold) finds. The library is linked from the
# layers' objects and exports only include/ringfold, so its users need none of our dependencies' headers.
include(CMakePackageConfigHelpers)

# The public functions are defined in these two layers, and draw in the rest.
add_library(ringfold_shared SHARED $<TARGET_OBJECTS:ringfold_run> $<TARGET_OBJECTS:ringfold_platform>)
target_link_libraries(ringfold_shared PRIVATE ringfold_run)
target_include_directories(ringfold_shared INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(ringfold_shared INTERFACE cxx_std_20)

set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
target_link_options(ringfold_shared PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined)
set_target_properties(ringfold_shared PROPERTIES
  OUTPUT_NAME ringfold
  EXPORT_NAME ringfold
  LINKER_LANGUAGE CXX
  LINK_DEPENDS ${exports}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  VERSION ${PROJECT_VERSION}
  # A minor release may add options, which changes the layout of JobOptions but breaks no source.
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/ringfold)
write_basic_package_version_file(ringfoldConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS ringfold_shared EXPORT ringfold)
install(EXPORT ringfold NAMESPACE ringfold:: FILE ringfoldConfig.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/ringfoldConfigVersion.cmake DESTINATION ${package_folder})
install(DIRECTORY include/ringfold TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
