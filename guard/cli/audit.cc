#include "base/file.h"
#include "guard/audit/print.h"
#include "guard/cli/commands.h"
#include "guard/cli/interruption.h"
#include "guard/kube/users_credentials.h"
#include "guard/output/diff.h"
#include "guard/output/terminal.h"

namespace guard::cli {
namespace {

using audit::AuditResult;
using audit::Finding;

// RKE2's default: room for a busy cluster's history, and a twelfth of Kubernetes' own.
constexpr std::uint64_t kSuggestedThreshold = 1000;

AuditResult JudgeAll(audit::Survey survey, const audit::Options& settings) {
  const std::uint64_t suggested =
      std::clamp<std::uint64_t>(settings.max.value_or(UINT64_MAX), 1, kSuggestedThreshold);
  AuditResult result{std::move(survey)};
  result.suggested = static_cast<std::int64_t>(settings.fix.value_or(suggested));
  std::vector<std::string> silent;
  for (const audit::Subject& subject : std::exchange(result.subjects, {})) {
    absl::StatusOr<Finding> finding = audit::Judge(subject, settings.max);
    auto& list = absl::IsNotFound(finding.status()) ? silent : result.errors;
    const bool note = subject.optional && !absl::IsInvalidArgument(finding.status());
    if (!finding.ok()) (note ? result.notes : list).push_back(base::Message(finding.status()));
    if (finding.ok()) result.findings.push_back(*std::move(finding));
  }
  // With no verdict at all, exit status 0 would be taken for a pass.
  auto& list = result.findings.empty() ? result.errors : result.notes;
  list.insert(list.end(), silent.begin(), silent.end());
  if (result.skipped && result.findings.empty()) list.emplace_back("no file has a verdict");
  return result;
}

AuditResult AuditHost(const audit::Options& settings) {
  AuditResult result = JudgeAll(audit::SurveyHost(), settings);
  const auto files = std::ranges::find_if(
      result.findings, [](const Finding& each) { return each.form != "process"; });
  for (auto process = result.findings.begin(); process != files; ++process) {
    for (auto file = files; file != result.findings.end(); ++file) {
      process->remedy = file->remedy;
      if (file->effective == process->effective && file->collector_on == process->collector_on)
        continue;
      result.disagreements.push_back(
          fmt::format("{} and {} disagree: in the first {}, but in the second {}", process->source,
                      file->source, process->reason, file->reason));
    }
  }
  if (!result.errors.empty() || files != result.findings.begin()) return result;
  result.notes.emplace_back(
      result.findings.empty()
          ? "nothing to check: no controller manager runs or is configured on this host"
          : "no kube-controller-manager process is running here, so only files were checked");
  return result;
}

absl::StatusOr<AuditResult> AuditCluster(const Settings& settings) {
  ASSIGN_OR_RETURN(const auto api, kube::ConnectAsUser(settings.kubeconfig, "", settings.timeout));
  ASSIGN_OR_RETURN(auto nodes, audit::LoadByNode(*api));
  AuditResult result = JudgeAll(audit::SurveyCluster(*api), settings.audit);
  for (Finding& each : result.findings) each.line = 0;  // An API answer's lines lead nowhere.
  result.nodes = std::move(nodes);
  return result;
}

absl::StatusOr<AuditResult> FixFile(const std::string& file, const Settings& settings) {
  const audit::Options& wanted = settings.audit;
  if (std::error_code ignored; std::filesystem::is_directory(file, ignored))
    return base::Invalid("--fix takes one file, not a folder");
  audit::Survey survey = audit::SurveyFiles({file}, wanted);
  // A value that is no integer is found only by the verdict, and is worth fixing.
  const bool unreadable = !survey.errors.empty();
  const bool is_manifest = std::ranges::all_of(survey.subjects, [](const audit::Subject& each) {
    return each.optional || (each.container != nullptr && each.whole() &&
                             !absl::IsFailedPrecondition(each.obstacle));
  });
  AuditResult result = JudgeAll(std::move(survey), wanted);
  if (unreadable || (!is_manifest && result.findings.empty())) return result;
  result.remedy_for_all = true;
  if (!is_manifest || file == "-") {
    result.errors.push_back(file +
                            ": --fix edits only a static pod's manifest; nothing was changed");
    return result;
  }
  audit::Fix fix{file, result.suggested, wanted};
  ASSIGN_OR_RETURN(fix.before, base::ReadFile(file, audit::kMaxInputBytes));
  absl::StatusOr<std::string> edited = audit::SetThreshold(fix.before, file, fix.value);
  if (!edited.ok()) {
    for (Finding& finding : result.findings) {
      if (audit::Holds(finding.remedy, "--fix"))
        finding.remedy = audit::FormNamed("process").remedy;
    }
    result.errors = {base::Message(edited.status())};
    return result;
  }
  fix.after = *std::move(edited);
  if (fix.after != fix.before) fix.diff = output::Diff(fix.before, fix.after, file);
  if (!fix.diff.empty() && !settings.policy.dry_run) {
    const Interruption interruption;
    ASSIGN_OR_RETURN(fix.backup, audit::Apply(fix, interruption.shutdown().stop.get_token()));
  }
  ASSIGN_OR_RETURN(const audit::Subjects afterwards, audit::Recognise({{file, fix.after}}));
  result = JudgeAll({afterwards}, wanted);
  if (!fix.diff.empty() && settings.policy.dry_run)
    result.notes.emplace_back("this finding is for the file as it would be after the edit");
  result.fix = std::move(fix);
  return result;
}

absl::StatusOr<AuditResult> Perform(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  const audit::Options& wanted = settings.audit;
  const std::vector<std::string>& files = invocation.operands;
  if (wanted.cluster && (wanted.fix || !files.empty()))
    return base::Invalid("--cluster cannot be used with --fix or with a file");
  if (wanted.cluster) return AuditCluster(settings);
  if (!wanted.fix) {
    return files.empty() ? AuditHost(wanted) : JudgeAll(audit::SurveyFiles(files, wanted), wanted);
  }
  if (files.size() > 1) return base::Invalid("--fix takes one file");
  if (wanted.max && *wanted.fix > *wanted.max)
    return base::Invalid("--fix {} is above --max {}", *wanted.fix, *wanted.max);
  return FixFile(files.empty() ? std::string(audit::kKubeadmManifest) : files[0], settings);
}

}  // namespace

Result Audit(const Invocation& invocation) {
  ASSIGN_OR_RETURN(const AuditResult result, Perform(invocation));
  audit::PrintAudit(result, invocation.settings);
  for (const std::string& error : result.errors) output::Complain(error);
  if (!result.errors.empty()) return Exit::kFailed;
  const bool pass =
      result.disagreements.empty() && std::ranges::all_of(result.findings, &Finding::pass);
  return pass ? Exit::kWell : Exit::kFinding;
}

}  // namespace guard::cli
