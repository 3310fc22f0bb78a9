// No input crashes the readers, and an edit that succeeds is complete: a second changes nothing.
#include <cstdlib>

#include "guard/audit/finding.h"
#include "guard/audit/fix.h"
#include "guard/audit/readers.h"
#include "guard/output/diff.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace audit = guard::audit;
  const std::string text(reinterpret_cast<const char*>(data), size);
  for (const audit::Subject& subject :
       audit::Recognise({{"f", text}}).value_or(audit::Subjects())) {
    audit::Judge(subject, std::nullopt).IgnoreError();
  }
  const absl::StatusOr<std::string> edited = audit::SetThreshold(text, "f", 77);
  if (!edited.ok()) return 0;
  if (audit::SetThreshold(*edited, "f", 77).value_or("") != *edited) std::abort();
  if (*edited != text && guard::output::Diff(text, *edited, "f").find("77") == std::string::npos)
    std::abort();
  return 0;
}
