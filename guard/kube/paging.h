// Reads a list from the API to its end.
#pragma once

#include <string>
#include <string_view>

#include "guard/kube/client.h"

namespace guard::kube {

// `path` may have a query. `kind` is what each page must say it is, such as "PodList". `items` sees
// every page. Returns the list's resource version.
absl::StatusOr<std::string> ReadPages(Client& client, const std::string& path,
                                      std::string_view kind, std::string_view permission,
                                      JsonVisitor& items);

}  // namespace guard::kube
