#include "guard/fleet/manifest.h"

#include <algorithm>

#include "base/file.h"
#include "base/plain_text.h"
#include "base/text.h"
#include "guard/fleet/manifest_files.h"
#include "guard/fleet/object_weigher.h"

namespace guard::fleet {
namespace {

constexpr std::size_t kMostManifestBytes = std::size_t{32} << 20;

// One file's fault does not end the run. It fails the run if the file may be a manifest.
class ManifestReader {
 public:
  explicit ManifestReader(const Options& options) : weigher_(options, result_) {}

  void Read(const ManifestPath& path) {
    file_ = path.path == "-" ? "standard input" : path.path;
    if (!path.fault.empty()) return Skip(/*may_be_manifest=*/true, file_, path.fault);
    const absl::StatusOr<std::string> text = base::ReadInput(path.path, kMostManifestBytes);
    if (!text.ok()) return SkipFile(/*may_be_manifest=*/true, text.status());
    const auto documents = base::ParseYaml(*text, file_);
    if (!documents.ok()) {
      return SkipFile(path.path == "-" || text->size() > base::kMaxFileBytes ||
                          base::PlainText(*text).find("kind") != std::string::npos,
                      documents.status());
    }
    const bool is_manifest =
        path.path == "-" || std::ranges::any_of(*documents, [](const Yaml& each) {
          return !each["apiVersion"].null() ||
                 (each["kind"].scalar() && !(each["items"].null() && each["spec"].null()));
        });
    if (!is_manifest)
      return Skip(/*may_be_manifest=*/false, file_, "it holds no Kubernetes object");
    for (const Yaml& each : *documents) {
      if (!Read(*documents, each, "")) return;
    }
  }

  absl::StatusOr<Manifests> Finish() {
    RETURN_IF_ERROR(weigher_.Finish());
    const auto is_fault = [](const Skipped& each) {
      return each.why == Skipped::Why::kUnreadable || each.why == Skipped::Why::kNotAManifest;
    };
    const std::vector<Skipped>& skipped = result_.skipped;
    if (!result_.workloads.empty() || !std::ranges::all_of(skipped, is_fault))
      return std::move(result_);
    // In a pipeline, that is what a command that failed leaves.
    if (skipped.empty()) return base::Invalid("the input holds no Kubernetes object");
    if (skipped.size() > 1 &&
        std::ranges::count(skipped, Skipped::Why::kUnreadable, &Skipped::why) > 0)
      return std::move(result_);
    return base::Invalid("{}: {}", skipped.front().source, skipped.front().detail);
  }

 private:
  // False where the rest of the file is not worth reading.
  bool Read(const base::YamlStream& stream, const Yaml& object, std::string_view kind) {
    if (!object["kind"].text().empty()) kind = object["kind"].text();
    const auto refuse = [&](std::string why) {
      Skip(/*may_be_manifest=*/true, fmt::format("{}:{}", file_, object.line), std::move(why));
      return false;
    };
    if (kind.empty() || !object.map())
      return refuse("this is not a Kubernetes object, because it has no kind");
    if (GroupOf(object) == "kustomize.config.k8s.io") {
      const std::string folder = std::filesystem::path(file_).parent_path();
      return refuse(RenderKustomization(folder.empty() ? "." : folder));
    }
    if (kind.ends_with("List") && object["items"].sequence()) {
      return std::ranges::all_of(object["items"].items(), [&](const Yaml& item) {
        return Read(stream, item, kind.substr(0, kind.rfind("List")));
      });
    }
    weigher_.Add({file_, std::string(kind), stream.Keep(object)});
    return true;
  }

  void Skip(bool may_be_manifest, std::string source, std::string detail) {
    result_.skipped.push_back(
        {may_be_manifest ? Skipped::Why::kUnreadable : Skipped::Why::kNotAManifest,
         std::move(source), "", "", std::move(detail)});
  }

  // The message starts with the file, and maybe a line.
  void SkipFile(bool may_be_manifest, const absl::Status& error) {
    const std::string message = base::Message(error);
    const std::size_t end =
        message.starts_with(file_) ? message.find(": ", file_.size()) : std::string::npos;
    if (end == std::string::npos) return Skip(may_be_manifest, file_, message);
    Skip(may_be_manifest, message.substr(0, end), message.substr(end + 2));
  }

  Manifests result_;
  ObjectWeigher weigher_;
  std::string file_;
};

}  // namespace

absl::StatusOr<Manifests> WeighManifests(const std::vector<std::string>& paths,
                                         const Options& options) {
  ManifestReader reader(options);
  for (const std::string& path : paths) {
    for (const ManifestPath& each : ManifestsAt(path)) reader.Read(each);
  }
  return reader.Finish();
}

bool Fails(const Skipped& skipped, const Options& options) {
  return skipped.why == Skipped::Why::kUnreadable ||
         (skipped.why == Skipped::Why::kNotWeighed && options.max_pod_bytes > 0 &&
          std::ranges::count(options.unweighed_allowed, base::Lower(skipped.kind), base::Lower) ==
              0);
}

}  // namespace guard::fleet
