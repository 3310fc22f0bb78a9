// The little that we need to know about certificates and keys.
#pragma once

#include <optional>
#include <string>

namespace guard::kube {

// Of the first certificate in `pem`; nothing if there is no certificate.
std::optional<std::string> CommonName(const std::string& pem);

bool HoldsKey(const std::string& pem);

}  // namespace guard::kube
