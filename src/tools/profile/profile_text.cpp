// A profile as tables, for people.
#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "platform/text.hpp"
#include "run/summary.hpp"
#include "tools/profile/profile.hpp"

namespace ringfold::profile {
namespace {

class Page {
 public:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    fmt::format_to(std::back_inserter(text_), format, std::forward<Args>(args)...);
    text_.erase(text_.find_last_not_of(' ') + 1);
    text_ += '\n';
  }

  void heading(std::string_view title) {
    line("\n{:<30}{:>8}{:>12}{:>9}", title, "threads", "frames/s", "GB/s");
  }

  void row(std::string_view label, const Rate& rate, std::string_view remark = "") {
    if (!rate.measured()) {
      line("  {:<28}not measured: {}", label, rate.obstacle);
      return;
    }
    const std::string source =
        rate.source == Medium::unknown ? "" : fmt::format("from the {}", name_of(rate.source));
    line("  {:<28}{:>8}{:>12}{:>9}  {}", label, rate.threads, format_rate(rate.frames_per_second()),
         rate.bytes > 0 ? fmt::format("{:.2f}", rate.bytes_per_second() / 1e9) : "",
         remark.empty() ? source : remark);
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

void add_ways(const Profile& profile, Page& page) {
  page.heading("Ways of reading");
  for (const WayRates& way : profile.ways) page.row(way.way, way.cached);
  if (const Rate& first = profile.ways.front().stored; !first.measured()) {
    page.row("from storage", first);
    return;
  }
  for (const WayRates& way : profile.ways) {
    if (way.cached.measured()) page.row(way.way, way.stored);
  }
}

void add_energy(std::string_view label, const std::optional<ProfiledEnergy>& energy, Page& page) {
  if (!energy) return;
  const EnergyUse& use = energy->use;
  if (!use.joules) {
    page.line("  {:<28}{}", label, use.note);
    return;
  }
  page.line("  {:<28}{}{:.0f} W{} ({})", label,
            use.joules_per_frame ? fmt::format("{:.3g} J a frame at ", *use.joules_per_frame) : "",
            *use.joules / use.seconds,
            energy->idle_watts ? fmt::format(", against {:.0f} W idle", *energy->idle_watts) : "",
            use.note);
}

std::string remark_on(const Profile& profile, const StageRate& stage) {
  if (!stage.alone) return "timed within the whole job";
  if (stage.stage == Stage::gpu)
    return profile.route == Route::direct ? "decoding and integrating" : "integrating";
  return stage.stage == Stage::writing ? "to " + profile.scratch : "";
}

void add_device(const Profile& profile, const DeviceProfile& device, Page& page) {
  page.line("\n{}", device.name);
  page.heading("Each stage alone");
  for (const StageRate& stage : device.stages)
    page.row(name_of(stage.stage), stage.rate, remark_on(profile, stage));
  page.heading("The whole job");
  for (const Rate& rate : device.scaling) {
    const double first = device.scaling.front().frames_per_second();
    page.row(first > 0 ? fmt::format("speed-up {:.2f}", rate.frames_per_second() / first) : "",
             rate);
  }
  if (device.from_cache.measured()) page.row("one pass, cached", device.from_cache);
  page.row("one pass, uncached", device.from_storage);
  page.line("\nEnergy of the whole job, cached, with {}",
            count_of(device.whole().threads, "thread"));
  add_energy("GPU", device.gpu_energy, page);
  add_energy("CPU", device.cpu_energy, page);
}

}  // namespace

std::string as_text(const Profile& profile) {
  Page page;
  page.line("{}: {} of {} {}", profile.input, count_of(profile.frames, "frame"),
            to_string(profile.shape), name_of(profile.type));
  page.line("Measured on {} of them, of {:.3g} MB each as stored, on {}", profile.sampled_frames,
            profile.bytes_per_frame / 1e6, profile.processor);
  for (const std::string& note : profile.notes) page.line("Note: {}", note);
  add_ways(profile, page);
  for (const DeviceProfile& device : profile.devices) add_device(profile, device, page);
  page.line("\n{}", verdict(profile));
  return page.text();
}

}  // namespace ringfold::profile
