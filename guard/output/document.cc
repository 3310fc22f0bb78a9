#include "guard/output/document.h"

#include <absl/strings/str_replace.h>

#include "base/text.h"
#include "base/yaml_to_json.h"
#include "guard/output/terminal.h"

namespace guard::output {
namespace {

std::string Render(const Document& document, Output output) {
  return output == Output::kJson ? base::Dump(document, 2) : base::ToYaml(document);
}

}  // namespace

Document ReadDocument(const std::string& text) {
  constexpr int kDeepest = 8;
  bool too_deep = false;
  const auto shallow = [&](int depth, auto, const auto&) {
    too_deep = too_deep || depth > kDeepest;
    return !too_deep;
  };
  Document document = Document::parse(text, shallow, /*allow_exceptions=*/false);
  return !too_deep && document.is_object() ? std::move(document) : Document();
}

void Print(const Document& document, Output output) { Write(Render(document, output) + "\n"); }

void Print(Document head, std::string_view key, std::size_t count,
           const std::function<Document(std::size_t)>& item, Output output) {
  head[std::string(key)] = Document::array();
  if (count == 0) return Print(head, output);
  const bool json = output == Output::kJson;
  const std::string empty = Render(head, output);
  Write(empty.substr(0, json ? empty.rfind("[]") + 1 : empty.rfind(':') + 1));
  for (std::size_t i = 0; i < count; ++i) {
    // Neither format leaves a line break inside a string.
    const std::string lines = "\n" + Render(json ? item(i) : Document::array({item(i)}), output);
    Write(json && i > 0 ? "," : "");
    Write(absl::StrReplaceAll(lines, {{"\n", json ? "\n    " : "\n"}}));
  }
  Write(json ? "\n  ]\n}\n" : "\n");
}

Document TimeOrNull(std::optional<base::Time> time) {
  return time ? Document(base::FormatTime(*time)) : Document();
}

std::string TimeBetween(const Document& from, const Document& to) {
  const base::Time now = std::chrono::system_clock::now();
  const auto read = [&](const Document& time) {
    return time.is_null() ? now : base::ParseTime(time).value_or(now);
  };
  return base::FormatDuration(std::max(
      std::chrono::ceil<std::chrono::seconds>(read(to) - read(from)), std::chrono::seconds(1)));
}

Document Describe(const PerList<Measure>& lists) {
  Document document;
  for (const ListKind list : kLists) {
    const auto& [bytes, items, complete, reply_bytes] = lists[list];
    document[std::string(Name(list))] = {
        {"bytes", bytes}, {"items", items}, {"complete", complete}, {"replyBytes", reply_bytes}};
  }
  return document;
}

}  // namespace guard::output
