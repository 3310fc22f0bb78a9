#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "packaging/describe/describe.h"

namespace describe {
namespace {

constexpr std::string_view kScript = R"sh(# bash completion for cri-guard

_cri_guard() {
  local cur prev words cword split
  _init_completion -s || return

  # For each option that takes a value, the words to offer; FILE stands for file names.
  local -A values=(
@VALUES@  )
  local -A commands=(
@COMMANDS@  )
  local -A options=(
@OPTIONS@  )

  local i context=cri-guard offer
  for ((i = 1; i < cword; i++)); do
    if [[ ${values[${words[i]:-none}]+set} ]]; then
      ((++i))
    elif [[ ${options[$context ${words[i]}]+set} ]]; then
      context+=" ${words[i]}"
    fi
  done

  if [[ ${values[${prev:-none}]+set} ]]; then
    offer=${values[$prev]}
  elif [[ $split == true ]]; then
    offer="true false"
  elif [[ $cur == -* ]]; then
    offer=${options[$context]}
  else
    offer=${commands[$context]}
  fi
  mapfile -t COMPREPLY < <(compgen -W "${offer/FILE/}" -- "$cur")
  [[ $offer != *FILE* ]] || _filedir
}

complete -F _cri_guard cri-guard
)sh";

std::string Entry(std::string_view key, const std::vector<std::string>& words) {
  return fmt::format("    ['{}']='{}'\n", key, fmt::join(words, " "));
}

}  // namespace

std::string BashCompletion() {
  std::string values;
  for (const Option& option : guard::cli::Options()) {
    if (IsSwitch(option)) continue;
    Values offer = ValuesOf(option);
    if (offer.files) offer.words.emplace_back("FILE");
    values += Entry(fmt::format("--{}", option.name), offer.words);
    if (option.letter != '\0') values += Entry(fmt::format("-{}", option.letter), offer.words);
  }
  std::string commands;
  std::string options;
  for (const Context& context : Contexts()) {
    const std::string key = context.path.empty() ? "cri-guard" : "cri-guard " + context.path;
    std::vector<std::string> words;
    words.reserve(context.children.size());
    for (const CommandInfo* child : context.children) words.emplace_back(child->name);
    if (context.takes_files) words.emplace_back("FILE");
    commands += Entry(key, words);
    words = {"--help"};
    if (context.path.empty()) words.emplace_back("--version");
    for (const Option* option : context.options) words.push_back(fmt::format("--{}", option->name));
    options += Entry(key, words);
  }
  return absl::StrReplaceAll(
      std::string(kScript),
      {{"@VALUES@", values}, {"@COMMANDS@", commands}, {"@OPTIONS@", options}});
}

}  // namespace describe
