execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 3.1 CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(_core STABLE_ABI NB_STATIC NB_SUPPRESS_WARNINGS ${binding_sources})
target_link_libraries(_core PRIVATE ringfold_run)
# The process may hold another CUDA runtime, and neither must see the other's symbols.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
# Ours warn about conversions, which nanobind's sources do not heed.
foreach(library nanobind-static nanobind-static-abi3)
  if(TARGET ${library})
    target_compile_options(${library} PRIVATE -w)
  endif()
endforeach()

# The type checker reads stubs that nanobind writes from the built module.
set(stub_folder ${CMAKE_CURRENT_SOURCE_DIR}/ringfold)
if(SKBUILD)
  set(stub_folder ${CMAKE_CURRENT_BINARY_DIR})
endif()
nanobind_add_stub(_core_stub MODULE _core OUTPUT ${stub_folder}/_core.pyi EXCLUDE_VALUES
  PYTHON_PATH $<TARGET_FILE_DIR:_core> DEPENDS _core)

if(SKBUILD)
  install(TARGETS _core DESTINATION ringfold COMPONENT wheel)
  install(FILES ${stub_folder}/_core.pyi DESTINATION ringfold COMPONENT wheel)
  install(TARGETS ringfold DESTINATION _ringfold_program COMPONENT wheel)
else()
  # Beside the sources, which is where the checkout's editable installation looks.
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/ringfold)
  add_custom_command(TARGET _core POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink
    ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ringfold ${CMAKE_CURRENT_SOURCE_DIR}/_ringfold_program/ringfold)
endif()
