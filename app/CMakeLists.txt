# CLI11 takes long to optimise. Code that holds pixels must stay out of here: at this level, GCC
# walks over every element of a Buffer to make or free it.
add_compile_options($<$<CONFIG:Release>:-O1>)

# What both programs have.
add_library(ringfold_app STATIC
  companions.cpp interruption.cpp outcome.cpp parsing.cpp progress_display.cpp shell.cpp)
target_include_directories(ringfold_app PUBLIC .)
target_link_libraries(ringfold_app PUBLIC ringfold_run CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(ringfold
  bench.cpp command_line.cpp compress.cpp devices.cpp export.cpp inspect.cpp integrate.cpp
  main.cpp merge.cpp print_facts.cpp restart.cpp simulate.cpp)
target_link_libraries(ringfold PRIVATE
  ringfold_app ringfold_tools)
install(TARGETS ringfold)

if(RINGFOLD_MPI)
  find_package(MPI COMPONENTS C QUIET)
endif()
if(MPI_C_FOUND)
  file(GLOB mpi_sources CONFIGURE_DEPENDS mpi/*.cpp)
  add_executable(ringfold-mpi ${mpi_sources})
  target_link_libraries(ringfold-mpi PRIVATE ringfold_app MPI::MPI_C ${CMAKE_DL_LIBS})
  # The C++ bindings, which MPI 3 dropped, would need another library.
  target_compile_definitions(ringfold-mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  install(TARGETS ringfold-mpi)
endif()
# For ./run, which does not know whether MPI was found.
add_custom_target(programs DEPENDS ringfold $<TARGET_NAME_IF_EXISTS:ringfold-mpi>)
