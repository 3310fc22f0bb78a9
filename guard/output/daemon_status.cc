#include <fmt/format.h>

#include "base/text.h"
#include "guard/output/results.h"
#include "guard/output/terminal.h"

namespace guard::output {
namespace {

std::string Plain(const Document& text) { return base::Printable(text.get<std::string>()); }

std::string Ago(const Document& time) {
  return base::HumanAge(base::ParseTime(time).value_or(base::Time()),
                        std::chrono::system_clock::now());
}

std::string ModeOf(const Document& mode) {
  if (mode.at("dryRun")) return "dry run: it changes nothing";
  std::string text = "removes dead containers and sandboxes";
  if (mode.at("terminatedPods") == "delete") text += "; deletes terminated pods";
  if (mode.at("restartKubelet")) text += "; may restart the kubelet";
  if (mode.value("cordon", false)) text += "; may cordon the node";
  if (mode.at("evict")) text += "; may evict running pods";
  return text;
}

std::string Reading(const Document& status) {
  if (status.at("level").is_null()) return "Level:    unknown: the runtime has not been read\n";
  std::string text = Wrap(fmt::format("{}, measured {}", InWords(Plain(status.at("level"))),
                                      Ago(status.at("measuredAt"))),
                          "Level:    ");
  for (const auto& [name, list] : status.at("lists").items()) {
    text += Wrap(fmt::format("{}: {} of {}", name, base::HumanSize(list.at("replyBytes")),
                             base::HumanSize(status.at("limitBytes"))),
                 "          ");
  }
  if (const Document blind = status.value("blind", Document()); !blind.is_null())
    text += Wrap(Plain(blind.at("warning")), "Blind:    ");
  for (const Document& stuck : status.at("stuck"))
    text += Wrap(Plain(stuck.at("advice")), "Stuck:    ");
  return text;
}

std::string Problems(const Document& status) {
  std::string text;
  for (const Document& problem : status.at("problems")) text += Wrap(Plain(problem), "Problem:  ");
  for (const Document& finding : status.value("findings", Document::array())) {
    text += Wrap(Plain(finding.at("why")), "Problem:  ");
    if (!finding.at("command").is_null())
      text += fmt::format("            {}\n", Plain(finding.at("command")));
  }
  for (const Document& held : status.value("held", Document::array()))
    text += Wrap(Plain(held), "Held:     ");
  return text;
}

std::string Episode(const Document& episode) {
  if (episode.is_null()) return "\nNo list has been near the limit since the daemon started.\n";
  const Document& ended = episode.at("endedAt");
  const bool was_over = episode.at("peakLevel") == "over";
  std::string text = "\nLast episode:\n";
  const auto add = [&](const std::string& sentence) { text += Wrap(sentence, "  "); };
  add(fmt::format("Pressure rose at {} ({}), and {}.", Plain(episode.at("beganAt")),
                  Ago(episode.at("beganAt")),
                  was_over ? "a list went over the limit" : "the level reached high"));
  if (const Document since = episode.value("blindSince", Document()); !since.is_null()) {
    const Document& until = episode.at("blindUntil");
    add(fmt::format("The kubelet went blind at {}, and {} blind for {}.", Plain(since),
                    until.is_null() ? "has been" : "was", TimeBetween(since, until)));
  } else if (!was_over) {
    add("The kubelet was never blind.");
  }
  if (!Plain(episode.at("cause")).empty())
    add(fmt::format("The top cause was {}.", Plain(episode.at("cause"))));
  add(fmt::format("The daemon removed {}. {}", base::Count(episode.at("removed"), "item"),
                  ended.is_null() ? "The episode has not ended. Run: cri-guard inspect"
                                  : fmt::format("The level was ok again at {}.", Plain(ended))));
  return text;
}

std::string Lately(const Document& status) {
  constexpr std::size_t kShown = 10;
  const Document& recent = status.at("recentRemovals");
  if (recent.empty()) return "\nIt has removed nothing since it started.\n";
  std::vector<std::string> totals;
  for (const auto& [reason, count] : status.at("removedByReason").items())
    totals.push_back(fmt::format("{} {}", count.get<std::uint64_t>(), reason));
  Table table{"WHEN", "KIND", "NAMESPACE", "POD", "REASON"};
  for (std::size_t i = 0; i < std::min(recent.size(), kShown); ++i) {
    const Document& each = recent.at(i);
    table.Add({Ago(each.at("time")), Plain(each.at("kind")), Plain(each.at("namespace")),
               Plain(each.at("pod")), Plain(each.at("reason"))});
  }
  return "\n" +
         Wrap(fmt::format("Removed since it started: {}. The latest:", fmt::join(totals, ", "))) +
         table.Text("  ");
}

}  // namespace

// Any program may have answered, so nothing is printed until all of it has been understood.
absl::Status PrintDaemonStatus(const Document& status, Output output) {
  std::string text;
  try {
    text = Wrap(fmt::format("version {}, started {}", Plain(status.at("version")),
                            Ago(status.at("startedAt"))),
                "Daemon:   ") +
           Wrap(ModeOf(status.at("mode")), "Mode:     ") + Reading(status) + Problems(status) +
           Episode(status.at("lastEpisode")) + Lately(status);
  } catch (const Document::exception&) {
    return absl::DataLossError("the answer is not a daemon's status");
  }
  output == Output::kTable ? Write(text) : Print(status, output);
  return absl::OkStatus();
}

}  // namespace guard::output
