#include "guard/audit/subject.h"

#include "guard/audit/readers.h"

namespace guard::audit {

void Subject::Add(Argument argument) {
  if (argument.value.source.empty()) argument.value.source = source;
  NeedKnown(argument.value);
  arguments.push_back(std::move(argument));
}

void Subject::Apply(const Subject& later) {
  arguments.insert(arguments.end(), later.arguments.begin(), later.arguments.end());
  obstacle.Update(later.obstacle);
  // Only a remedy in the later place would override it.
  if (later.Has(Setting::kThreshold)) form.remedy = later.form.remedy;
  // A Talos document is both a patch and a whole configuration, with a default of its own.
  if (!later.whole() || !later.form.patch) return;
  std::tie(form.scope, form.preset, form.caveat) =
      std::tuple(later.form.scope, later.form.preset, "");
}

void Subject::Refuse(const Word& at, std::string_view why) {
  obstacle.Update(base::Invalid("{}:{}: {}", at.source.empty() ? source : at.source, at.line, why));
}

void Subject::NeedKnown(const Word& word) {
  if (!obstacle.ok() || !IsUnknown(word.text)) return;
  const std::string what = Holds(word.text, R"(\x1a)") ? "a placeholder" : word.text.substr(0, 100);
  obstacle = CannotTell(word.source.empty() ? source : word.source, word.line,
                        "the flags depend on " + what + "; render it first, or audit its host");
}

bool Subject::silent() const {
  return !whole() && obstacle.ok() && Count(Setting::kReplace) == std::ssize(arguments);
}

absl::Status CannotTell(std::string_view source, int line, std::string_view why) {
  return base::Error(absl::StatusCode::kFailedPrecondition, "{}:{}: {}", source, line, why);
}

void MergePatches(Subjects& subjects) {
  std::map<std::string_view, std::vector<Subject*>> bases;
  for (Subject& each : subjects) {
    if (!each.form.patch && each.whole()) bases[each.family()].push_back(&each);
  }
  for (Subject& each : subjects) {
    std::vector<Subject*>& fitting = bases[each.family()];
    if (each.form.patch && fitting.empty()) fitting.push_back(&each);
    if (!each.form.patch || fitting.size() > 1 || fitting[0] == &each) continue;
    fitting[0]->Apply(std::exchange(each, {}));
  }
  std::erase_if(subjects, [](const Subject& each) { return each.form.name.empty(); });
}

void WithholdDefaults(Subjects& subjects) {
  std::map<std::string_view, std::string> setters;
  for (const Subject& each : subjects) {
    if (!each.whole() && each.Has(Setting::kThreshold)) setters[each.family()] = each.source;
  }
  for (Subject& each : subjects) {
    if (!each.whole() || each.Has(Setting::kThreshold) || !setters.contains(each.family()))
      continue;
    each.Doubt(each.line,
               setters[each.family()] + " may set its threshold; audit it with its patches");
  }
}

}  // namespace guard::audit
