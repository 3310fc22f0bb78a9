// Usage: describe FOLDER
#include <cstdio>
#include <fstream>

#include "packaging/describe/describe.h"

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  for (const auto& [name, text] : {std::pair{"cri-guard.8", describe::ManPage()},
                                   {"cri-guard.bash", describe::BashCompletion()},
                                   {"_cri-guard", describe::ZshCompletion()},
                                   {"config.yaml", describe::DefaultConfig()},
                                   {"flags.md", describe::FlagTables()}}) {
    if (!(std::ofstream(std::string(argv[1]) + "/" + name) << text << std::flush)) {
      std::perror(name);
      return 2;
    }
  }
}
