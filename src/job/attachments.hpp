// What a caller in the same process hands over in place of files. Options name them as they would
// name a file, and so do the messages.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "export/exported_output.hpp"
#include "geometry/poni.hpp"
#include "input/image.hpp"
#include "input/input_names.hpp"
#include "job/side_images.hpp"

namespace ringfold {

struct Attachments {
  /// Bin edges are an image of one row.
  std::map<std::string, std::shared_ptr<const Image>> images;
  std::map<std::string, PoniFile> geometries;
  /// The result goes here if no option names an output.
  std::string spare_output;
  /// The caller stands in for pyFAI, and keeps its meanings even where ringfold's own differ.
  bool as_pyfai = false;
  /// Default ranges also span the masked pixels, as those of pyFAI's histograms do.
  bool spans_masked_pixels = false;
  /// No finite value marks a bad pixel, except the dummy.
  bool counts_markers = false;
  /// The caller reads the result behind a text output, and then removes it.
  bool keeps_working_result = false;
  /// An image that was read from a mask's file has that file's conventions here.
  std::map<std::string, MaskConventions> mask_conventions{};
  /// These are frames, or stacks of darks and flats.
  std::map<std::string, std::shared_ptr<const FrameFeed>> feeds{};
  /// These are the series of streams.
  std::map<std::string, InputName> inputs{};
  /// These counters are copied besides the options', and are no evidence of a map.
  std::vector<std::string> clocks{};
  /// A series may end anywhere, so frames that fill no row of `--sum` are left out with a warning.
  bool leaves_out_short_row = false;
  /// Each has a value for each frame.
  std::map<std::string, Counter> counters{};
  /// These serve as backgrounds.
  std::map<std::string, ExportedResult> results{};

  [[nodiscard]] InputName image(const std::string& name) const {
    if (!images.contains(name)) return parse_input_name(name);
    return input_of_image(name, images.at(name));
  }

  /// `name` may also be a glob.
  [[nodiscard]] std::vector<InputName> stack(const std::string& name) const {
    if (inputs.contains(name)) return {inputs.at(name)};
    if (feeds.contains(name)) return {input_of_feed(name, feeds.at(name))};
    return images.contains(name) ? std::vector{image(name)} : expand_inputs({name});
  }

  [[nodiscard]] MaskConventions conventions(const std::string& mask) const {
    return mask_conventions.contains(mask) ? mask_conventions.at(mask)
                                           : conventions_of_mask(image(mask));
  }
  [[nodiscard]] PoniFile poni(const std::string& name) const {
    return geometries.contains(name) ? geometries.at(name) : read_poni(name);
  }
};

}  // namespace ringfold
