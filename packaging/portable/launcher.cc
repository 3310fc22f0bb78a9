// bin/cri-guard of the tarball and the image: starts the guard under the bundled loader. It is
// linked statically, so it needs nothing of the host's, not even a shell or /proc.
#include <sys/auxv.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

namespace {

int Fail(const char* what, const char* path) {
  std::fprintf(stderr, "cri-guard: cannot %s %s: %s; keep the unpacked folder whole\n", what, path,
               std::strerror(errno));
  return 2;
}

}  // namespace

int main(int argc, char** argv) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel hands over the path as a number.
  const auto* started_as = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  std::array<char, PATH_MAX> self{};
  if (realpath(started_as, self.data()) == nullptr) return Fail("resolve", started_as);
  std::string top = self.data();
  for (int level = 0; level < 2; ++level) top = top.substr(0, top.rfind('/'));

  // The loader bears the guard's name, because ps and the journal show the file that was executed.
  const std::string loader = top + "/libexec/cri-guard";
  const std::string program = top + "/lib/cri-guard";
  // Flags, unlike variables, do not reach a credential plugin. $ORIGIN is the program's folder,
  // which could not be spelt out if it held a colon.
  std::vector<const char*> arguments{"cri-guard", "--library-path",  "$ORIGIN",
                                     "--preload", "libisolation.so", "--argv0",
                                     argv[0],     program.c_str()};
  arguments.insert(arguments.end(), argv + 1, argv + argc);
  arguments.push_back(nullptr);

  // These name libraries that were built for the host's C library.
  unsetenv("LD_PRELOAD");
  unsetenv("LD_AUDIT");
  execv(loader.c_str(), const_cast<char* const*>(arguments.data()));
  return Fail("run", loader.c_str());
}
