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
}

}  // namespace

// This links neither curl nor OpenSSL, or every command would load them.
#define FIND(scope, name) reinterpret_cast<decltype(&(name))>(dlsym(scope, #name))

// OpenSSL is loaded late, by itself or with curl. The host's openssl.cnf may name providers and
// engines, so it is ruled out before the caller can use either.
void* dlopen(const char* file, int mode) noexcept {
  void* library = FIND(RTLD_NEXT, dlopen)(file, mode);
  if (library == nullptr) return nullptr;
  if (const auto initialise = FIND(library, OPENSSL_init_crypto)) {
    initialise(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
  }
  return library;
}

// For a kubeconfig that names no authority: the Red Hat family keeps the system's elsewhere.
CURL* curl_easy_init() {
  constexpr const char* kRedHatBundle = "/etc/pki/tls/certs/ca-bundle.crt";
  CURL* easy = FIND(RTLD_NEXT, curl_easy_init)();
  if (access(kRedHatBundle, R_OK) == 0) {
    FIND(RTLD_NEXT, curl_easy_setopt)(easy, CURLOPT_CAINFO, kRedHatBundle);
  }
  return easy;
}
