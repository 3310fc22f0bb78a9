// Results for programs: JSON and YAML, in ASCII whatever bytes they hold.
#pragma once

#include <functional>

#include "base/json.h"
#include "guard/rules/pressure.h"
#include "guard/settings.h"

namespace guard::output {

using Document = base::Json;

// Null unless it is a JSON object that is no deeper than ours are: a copy of a deep one would
// overflow the stack.
Document ReadDocument(const std::string& text);

// As YAML unless JSON is asked for.
void Print(const Document& document, Output output);

// `head` with one more key, whose list is made and written an item at a time.
void Print(Document head, std::string_view key, std::size_t count,
           const std::function<Document(std::size_t)>& item, Output output);

Document Describe(const PerList<Measure>& lists);

template <typename T>
Document OrNull(const std::optional<T>& value) {
  return value ? Document(*value) : Document();
}
inline Document TextOrNull(std::string_view text) {
  return text.empty() ? Document() : Document(text);
}
Document TimeOrNull(std::optional<base::Time> time);

// "1m5s", of two times in a document. Null stands for now.
std::string TimeBetween(const Document& from, const Document& to);

}  // namespace guard::output
