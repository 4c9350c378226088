// Usage: consumer INPUT PONI OUTPUT UNIT
#include <iostream>
#include <ringfold/integrate.hpp>
#include <ringfold/version.hpp>

int main(int argc, char** argv) {
  if (argc != 5) return 64;
  try {
    ringfold::JobOptions options;
    options.inputs = {argv[1]};
    options.poni = argv[2];
    options.output = argv[3];
    options.unit = argv[4];
    options.npt = 40;
    options.device = "cpu";
    const ringfold::JobReport report = ringfold::integrate(options);
    std::cout << "ringfold " << ringfold::version() << ": " << report.done << " frames\n";
    return 0;
  } catch (const ringfold::UsageError& error) {
    std::cerr << error.what() << '\n';
    return 2;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
