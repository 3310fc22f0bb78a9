// Preloaded by the launcher. The bundled libraries are Debian's, and this keeps them from loading
// the modules of another distribution, or looking for its files where Debian has them.
#include <curl/curl.h>
#include <dlfcn.h>
#include <nss.h>
#include <openssl/crypto.h>
#include <unistd.h>

#include <initializer_list>

namespace {

[[gnu::constructor]] void Isolate() {
  // These two sources are part of the C library; any other in nsswitch.conf is a module.
  __nss_configure_lookup("hosts", "files dns");
  for (const char* database : {"passwd", "group", "services"}) {
    __nss_configure_lookup(database, "files");
  }
  // The host's openssl.cnf may name providers and engines.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
}

}  // namespace

// For a kubeconfig that names no authority: the Red Hat family keeps the system's elsewhere.
CURL* curl_easy_init() {
  constexpr const char* kRedHatBundle = "/etc/pki/tls/certs/ca-bundle.crt";
  CURL* easy = reinterpret_cast<CURL* (*)()>(dlsym(RTLD_NEXT, "curl_easy_init"))();
  if (access(kRedHatBundle, R_OK) == 0) curl_easy_setopt(easy, CURLOPT_CAINFO, kRedHatBundle);
  return easy;
}
