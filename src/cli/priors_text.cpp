#include "cli/priors_text.h"

#include <fmt/core.h>

#include "cli/locate.h"
#include "core/text.h"
#include "document/words.h"

namespace trimtab {

std::string describe_trust(const Value& priors) {
  const auto describe = [](const Value& prior) {
    return fmt::format("{} {:.0f}%", display_path(prior["name"].as_string()), 100 * prior["trust"].as_number());
  };
  return join(names_by(priors.items(), describe), ", ");
}

std::string describe_sources(const Value& priors) {
  std::string text;
  for (const Value& prior : priors.items()) {
    if (prior["kind"] != "source") continue;
    text += printable(fmt::format("Learning from {}: {}, to {}", display_path(prior["name"].as_string()),
                                  count_of(prior["trials"].as_int(), "trial"), prior["objective"].as_string())) +
            "\n";
    for (const Value& note : prior["notes"].items()) text += "  " + printable(note.as_string()) + "\n";
  }
  return text;
}

}  // namespace trimtab
