#include "guard/audit/subject.h"

#include "guard/audit/readers.h"

namespace guard::audit {

void Subject::Add(Argument argument) {
  if (argument.value.source.empty()) argument.value.source = source;
  NeedKnown(argument.value);
  arguments.push_back(std::move(argument));
}

void Subject::Apply(const Subject& later) {
  if (form.spelling == Spelling::kPairs && later.form.spelling == Spelling::kAny &&
      Has(Setting::kThreshold) && later.Has(Setting::kThreshold) && !later.Has(Setting::kDrop))
    Doubt(line, later.source + " adds a second threshold, and the tool decides which wins");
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
  if (word.text == "$patch") arguments.push_back({Setting::kDrop});
  if (!obstacle.ok() || !IsUnknown(word.text)) return;
  const std::string what =
      Holds(word.text, R"(\xee\x80\x80)") ? "a placeholder" : word.text.substr(0, 100);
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

void WithholdPatched(Subjects& subjects) {
  // A fragment reaches those in its folder and below, or else the nearest above. A folder of
  // patches counts as the one that holds it.
  const auto home = [](const Subject& each) {
    std::string folder = std::filesystem::path(Absolute(each.source)).remove_filename();
    RE2::Replace(&folder, Pattern("(.*/)(patch|patches|overlays|components)/.*"), R"(\1)");
    return std::string(each.family()) + folder;
  };
  std::multimap<std::string, Subject*> bases;
  enum Change : char { kDrops, kUnknown, kSets };
  std::map<std::pair<std::string, Change>, std::string> changers;
  for (Subject& each : subjects) {
    const bool sets = each.Has(Setting::kThreshold);
    if (each.whole()) bases.emplace(home(each), &each);
    if (each.whole() || !(sets || each.Has(Setting::kDrop))) continue;
    changers[{home(each), !each.obstacle.ok() ? kUnknown : sets ? kSets : kDrops}] = each.source;
  }
  for (const auto& [key, source] : changers) {
    auto [folder, change] = key;
    auto reached = std::pair(bases.lower_bound(folder), bases.lower_bound(folder + "\xff"));
    while (reached.first == reached.second && RE2::Replace(&folder, Pattern("/[^/]*/$"), "/"))
      reached = bases.equal_range(folder);
    for (const auto& [at, base] : std::ranges::subrange(reached.first, reached.second)) {
      if (change == kDrops && !base->Has(Setting::kThreshold)) continue;
      // Unless the patch's own verdict stands in for it, the run must not pass.
      if (base->obstacle.ok() && (change != kSets || std::next(reached.first) != reached.second))
        base->optional = false;
      base->Doubt(base->line, source + " may change its threshold; audit them together");
    }
  }
}

}  // namespace guard::audit
