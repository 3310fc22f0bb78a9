#include "guard/audit/subject.h"

#include "guard/audit/finding.h"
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
    // Two that are whole by themselves are two clusters.
    const auto alone = [](const Subject* one) { return one->form.patch && one->whole(); };
    if (fitting.empty() ? each.form.patch : alone(&each) && alone(fitting[0]))
      fitting.push_back(&each);
    if (!each.form.patch || fitting.size() > 1 || fitting[0] == &each) continue;
    fitting[0]->Apply(std::exchange(each, {}));
  }
  std::erase_if(subjects, [](const Subject& each) { return each.form.name.empty(); });
}

void WithholdPatched(Subjects& subjects) {
  std::multimap<std::string, Subject*> bases;
  std::map<std::pair<std::string, absl::StatusCode>, Subject*> patches;
  for (Subject& each : subjects) {
    const std::string home = fmt::format("{}{}", each.family(), Absolute(each.source + "/.."));
    if (each.whole()) bases.emplace(home, &each);
    if (!each.whole() && (each.Has(Setting::kThreshold) || each.Has(Setting::kDrop)))
      patches[{home, Judge(each, {}).status().code()}] = &each;
  }
  for (const auto& [key, patch] : patches) {
    auto [folder, verdict] = key;
    const bool drops = verdict == absl::StatusCode::kNotFound;
    // It reaches its folder and below; or that of its folder of patches; or the nearest above.
    bool own = bases.lower_bound(folder) != bases.lower_bound(folder + "\xff");
    own = own || RE2::Replace(&folder, Pattern("(.*/)patch(es)?/.*"), R"(\1)");
    if (!own) RE2::Replace(&folder, Pattern("(.*/)(overlays|components)/.*"), R"(\1)");
    auto [first, last] = std::pair(bases.lower_bound(folder), bases.lower_bound(folder + "\xff"));
    while (first == last && RE2::Replace(&folder, Pattern("/[^/]*/$"), "/"))
      std::tie(first, last) = bases.equal_range(folder);
    if (first == last && drops) patch->Refuse({"", patch->line}, "this may drop the threshold");
    for (const auto& [at, base] : std::ranges::subrange(first, last)) {
      if (drops && !base->Has(Setting::kThreshold)) continue;
      // Unless the patch's own verdict stands in for it, the run must not pass.
      base->optional &= verdict == absl::StatusCode::kOk && own && std::next(first) == last;
      base->Doubt(base->line, patch->source + " may change its threshold; audit the result");
    }
  }
}

}  // namespace guard::audit
