#include "config/references.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "command/placeholders.h"
#include "document/fields.h"

namespace trimtab::config {
namespace {

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::optional<Reference> parse_reference(std::string_view text) {
  using enum Reference::Kind;
  if (!take_prefix(text, "steps.")) return std::nullopt;
  const std::string step(text.substr(0, text.find('.')));
  text.remove_prefix(step.size());
  if (take_prefix(text, ".outputs.")) return Reference{step, kOutput, std::string(text)};
  if (take_prefix(text, ".best.params.")) return Reference{step, kParam, std::string(text)};
  if (take_prefix(text, ".best.metrics.") || take_prefix(text, ".metrics.")) {
    return Reference{step, kMetric, std::string(text)};
  }
  if (text == ".best.params") return Reference{step, kAllParams};
  if (text == ".best.value") return Reference{step, kValue};
  return std::nullopt;
}

// A map's keys, or a list's items.
std::vector<std::string> names_in(const Node* node) {
  if (node == nullptr || node->is_null()) return {};
  if (node->is_scalar()) return {node->spelling};
  return names_by(node->children, node->is_map() ? &Node::key : &Node::spelling);
}

bool stays_inside(const std::string& path) {
  return std::ranges::none_of(split(path, '/'), [](const std::string& part) { return part == ".."; });
}

}  // namespace

bool is_simple_name(std::string_view name) {
  constexpr std::size_t kLongest = 200;
  const auto allowed = [](unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_' || byte == '-'; };
  return !name.empty() && name.size() <= kLongest && name.front() != '-' && std::ranges::all_of(name, allowed);
}

std::optional<Reference> read_reference(std::string_view text, const Position& at, const Node& steps,
                                        Diagnostics& diagnostics) {
  using enum Reference::Kind;
  auto reference = parse_reference(text);
  if (!reference) {
    diagnostics.error(at, fmt::format("unknown reference ${{{{ {} }}}}", shortened(text)),
                      "a step hands on steps.STEP.outputs.NAME and steps.STEP.metrics.NAME, and a sweep also "
                      "steps.STEP.best.params.NAME, steps.STEP.best.params and steps.STEP.best.value");
    return std::nullopt;
  }
  if (!check_declared(reference->step, names_in(&steps), "step", "the pipeline", at, diagnostics)) return std::nullopt;
  const Node& source = *steps.find(reference->step);
  const std::string owner = fmt::format("step '{}'", shortened(reference->step));
  const Reference::Kind kind = reference->kind;
  if (kind != kOutput && kind != kMetric && source.find("space") == nullptr) {
    diagnostics.error(at, owner + " has no 'space', so it has no best trial",
                      fmt::format("what it reports is in steps.{}.metrics.NAME", shortened(reference->step)));
    return std::nullopt;
  }
  if (kind == kOutput &&
      !check_declared(reference->name, names_in(source.find("outputs")), "output", owner, at, diagnostics))
    return {};
  if (kind == kParam &&
      !check_declared(reference->name, names_in(source.find("space")), "parameter", owner, at, diagnostics))
    return {};
  return reference;
}

std::optional<Reference> read_bound_value(const Node& node, const Node& steps, Diagnostics& diagnostics) {
  const MarkedText marked = mark_placeholders(node.is_scalar() ? trim(node.spelling) : "");
  if (marked.placeholders.empty()) return std::nullopt;
  const Placeholder& placeholder = marked.placeholders.front();
  const std::string rest = marked.text.substr(1);
  const bool stands_first = marked.placeholders.size() == 1 && marked.text.front() == kMark;
  if (stands_first && placeholder.name.starts_with("steps.")) {
    auto reference = read_reference(placeholder.name, node.position_of(placeholder.spelling), steps, diagnostics);
    if (!reference || rest.empty()) return reference;
    if (reference->kind == Reference::Kind::kOutput && rest.starts_with('/') && stays_inside(rest)) {
      std::vector<std::string> parts = split(rest, '/');
      std::erase_if(parts, [](const std::string& part) { return part.empty() || part == "."; });
      reference->within = join(parts, "/");
      return reference;
    }
  }
  refuse(node, "one reference to a step or to an input of the pipeline, or else hold no placeholder",
         "write it like \"${{ steps.prepare.outputs.data }}\", which /FILE may follow; join texts in 'command'",
         diagnostics);
  return std::nullopt;
}

}  // namespace trimtab::config
