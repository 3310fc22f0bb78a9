
#include "guard/cli/commands.h"
#include "guard/host/session.h"
#include "guard/output/document.h"

namespace guard::cli {

Result CheckConfig(const Invocation& invocation) {
  RETURN_IF_ERROR(ConnectApi(invocation.settings).status());
  // What is printed can be saved as the file, where -o of this one command has no place.
  Settings settings = invocation.settings;
  if (invocation.flags.contains("output")) settings.output = Output::kTable;
  output::Document document;
  for (const Option& option : Options()) {
    if (!option.key) continue;
    const std::string text = option.binding.get(settings);
    const bool is_text = option.binding.type == Binding::Type::kText ||
                         option.binding.type == Binding::Type::kList ||
                         !output::Document::accept(text);
    document[std::string(option.name)] =
        is_text ? output::Document(text) : output::Document::parse(text);
  }
  output::Print(document, invocation.settings.output);
  return Exit::kWell;
}

}  // namespace guard::cli
