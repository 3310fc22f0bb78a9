#include "guard/fleet/argo_values.h"

#include <algorithm>
#include <optional>
#include <set>

#include "base/text.h"

namespace guard::fleet {
namespace {

// The API server takes no larger object.
constexpr std::size_t kMostGrowth = std::size_t{2} << 20;

std::size_t TextBytes(const Yaml& node) {
  std::size_t bytes = node.text().size();
  for (const auto nodes : {node.keys(), node.items()}) {
    for (const Yaml& each : nodes) bytes += 1 + TextBytes(each);
  }
  return bytes;
}

// The name in "inputs.parameters.name" or "parameters['name']"; empty for all of them.
std::optional<std::string_view> ParameterIn(std::string_view expression) {
  constexpr std::string_view kWord = "parameters";
  const std::size_t at = expression.find(kWord);
  if (at == std::string_view::npos) return std::nullopt;
  expression.remove_prefix(
      std::min(expression.find_first_not_of(".['\"", at + kWord.size()), expression.size()));
  const std::string_view name = expression.substr(0, expression.find_first_of(" .,)}'\""));
  return name == "json" ? "" : name;
}

}  // namespace

ArgoValues::ArgoValues(const Yaml& workflow_metadata)
    : metadata_bytes_(TextBytes(workflow_metadata["annotations"])) {}

void ArgoValues::Note(const Yaml& node) {
  NoteItems(node["withItems"]);
  if (node["withParam"].scalar()) lists_.push_back(&node["withParam"]);
  for (const Yaml& each : node["parameters"].items()) {
    std::vector<const Yaml*>& values = parameters_[each["name"].text()];
    values.insert(values.end(), {&each["value"], &each["default"]});
    known_.clear();
  }
  for (const Yaml& each : node.items()) Note(each);
}

void ArgoValues::NoteItems(const Yaml& list) {
  for (const Yaml& each : list.items()) longest_item_ = std::max(longest_item_, TextBytes(each));
}

std::size_t ArgoValues::LongestItem() {
  std::set<const Yaml*> texts(lists_.begin(), lists_.end());
  std::set<std::string_view> names;
  for (const Yaml* list : std::exchange(lists_, {})) {
    const std::string_view name = ParameterIn(list->text()).value_or("");
    if (names.insert(name).second && parameters_.contains(name))
      texts.insert(parameters_.at(name).begin(), parameters_.at(name).end());
  }
  for (const Yaml* text : texts) {
    NoteItems(*text);
    for (const Yaml& each : base::ParseYaml(text->text(), "").value_or(base::YamlStream()))
      NoteItems(each);
  }
  return longest_item_;
}

std::size_t ArgoValues::Growth(const Yaml& node) {
  std::size_t bytes = 0;
  std::string_view rest = node.text();
  for (auto at = rest.find("{{"); at != std::string_view::npos; at = rest.find("{{")) {
    rest.remove_prefix(at + 2);
    const std::string_view expression = rest.substr(0, rest.find("}}"));
    rest.remove_prefix(expression.size());
    bytes += ValueOf(expression);
  }
  for (const Yaml& each : node.items()) bytes += Growth(each);
  return std::min(bytes, kMostGrowth);
}

std::size_t ArgoValues::ValueOf(std::string_view expression) {
  if (const auto name = ParameterIn(expression)) return Parameter(*name);
  if (expression.find("workflow.annotations") != std::string_view::npos) return metadata_bytes_;
  return expression.find("item") != std::string_view::npos ? LongestItem() : 0;
}

std::size_t ArgoValues::Parameter(std::string_view name) {
  constexpr int kLongestChain = 64;
  // One that is passed on under its own name finds the zero.
  if (const auto [found, is_new] = known_.try_emplace(name); !is_new) return found->second;
  if (depth_ >= kLongestChain) return kMostGrowth;
  ++depth_;
  std::size_t bytes = 0;
  if (name.empty()) {
    for (const auto& [each, values] : parameters_) bytes += Parameter(each);
  } else if (parameters_.contains(name)) {
    for (const Yaml* value : parameters_.at(name))
      bytes = std::max(bytes, TextBytes(*value) + Growth(*value));
  }
  --depth_;
  return known_[name] = std::min(bytes, kMostGrowth);
}

}  // namespace guard::fleet
