add_executable(ringfold
  command_line.cpp companions.cpp devices.cpp export.cpp inspect.cpp integrate.cpp interruption.cpp
  main.cpp print_facts.cpp progress_display.cpp shell.cpp simulate.cpp)
target_link_libraries(ringfold PRIVATE
  ringfold_export ringfold_pipeline ringfold_simulate CLI11::CLI11 nlohmann_json::nlohmann_json)
install(TARGETS ringfold)
