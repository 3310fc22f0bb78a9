// The text is read twice. The first reading holds it to the limits in almost no memory, and tells
// the second exactly how much the tree needs.
#include "base/yaml.h"

#include <cstring>
#include <deque>
#include <memory_resource>
#include <vector>

#include "base/text_map.h"
#include "base/yaml_events.h"

namespace base {
namespace {

static_assert(sizeof(Yaml) == 16);

using EventKind = YamlEvent::Kind;

bool HasNodes(const Yaml& node) { return node.map() || node.sequence(); }

class Measure {
 public:
  explicit Measure(std::size_t max_text) : max_text_(max_text) {}

  void operator()(const YamlEvent& event) {
    const int line = event.node.line;
    if (event.kind == EventKind::kEnd) return Close();
    if (open_.size() == 1) anchors_.clear();
    ++sizes_[open_.back().number];
    ++nodes_;
    if (event.kind == EventKind::kAlias) {
      const auto found = anchors_.find(event.anchor);
      if (found == anchors_.end())
        throw YamlFault{line, fmt::format("the alias *{} has no anchor", event.anchor)};
      if (found->second.nodes == 0) throw YamlFault{line, "an alias contains itself"};
      return Grow(line, found->second);
    }
    const Weight own{.nodes = 1, .text = event.node.text().size(), .depth = 1};
    const Weight before = total_;
    Grow(line, own);
    if (event.node.scalar()) text_bytes_ += sizeof(YamlPlace) + own.text;
    if (!event.anchor.empty()) anchors_[event.anchor] = HasNodes(event.node) ? Weight() : own;
    if (anchors_.size() > kMaxYamlAnchors)
      throw YamlFault{line, fmt::format("over the limit of {} anchors", kMaxYamlAnchors)};
    if (!HasNodes(event.node)) return;
    open_.push_back({sizes_.size(), std::string(event.anchor), before});
    sizes_.push_back(0);
  }

  // How many nodes each sequence or map holds, in the order in which they start. The first is the
  // number of documents.
  [[nodiscard]] const std::deque<std::uint32_t>& sizes() const { return sizes_; }
  [[nodiscard]] std::size_t nodes() const { return nodes_; }
  [[nodiscard]] std::size_t text_bytes() const { return text_bytes_; }

 private:
  struct Weight {
    std::size_t nodes = 0;
    std::size_t text = 0;
    std::size_t depth = 0;
  };
  struct Unfinished {
    std::size_t number = 0;
    std::string anchor;
    Weight before;
    std::size_t depth = 0;  // Of the deepest node in it.
  };

  void Grow(int line, const Weight& weight) {
    total_.nodes += weight.nodes;
    total_.text += weight.text;
    open_.back().depth = std::max(open_.back().depth, weight.depth);
    if (open_.size() - 1 + weight.depth > kMaxYamlDepth)
      throw YamlFault{line, fmt::format("nested deeper than the limit of {}", kMaxYamlDepth)};
    if (total_.nodes > kMaxYamlNodes || total_.text > max_text_) {
      throw YamlFault{line,
                      fmt::format("over the limit of {} values or {} MiB, with aliases expanded",
                                  kMaxYamlNodes, max_text_ >> 20)};
    }
  }

  void Close() {
    const Unfinished done = std::move(open_.back());
    open_.pop_back();
    open_.back().depth = std::max(open_.back().depth, done.depth + 1);
    // A node within may have taken the name.
    if (!done.anchor.empty() && anchors_[done.anchor].nodes == 0)
      anchors_[done.anchor] = {total_.nodes - done.before.nodes, total_.text - done.before.text,
                               done.depth + 1};
  }

  std::size_t max_text_;
  std::deque<std::uint32_t> sizes_{0};
  std::vector<Unfinished> open_{1};
  TextMap<std::string, Weight> anchors_;
  Weight total_;
  std::size_t nodes_ = 0;  // As they are written.
  std::size_t text_bytes_ = 0;
};

// Apart, so that no text leaves a gap before the next node.
struct Arenas {
  explicit Arenas(const Measure& measure)
      : nodes(sizeof(Yaml) * (measure.nodes() + 1)), texts(measure.text_bytes() + 1) {}

  std::pmr::monotonic_buffer_resource nodes;
  std::pmr::monotonic_buffer_resource texts;
};

class TreeBuilder {
 public:
  TreeBuilder(const Measure& measure, const Yaml* within)
      : sizes_(measure.sizes()), within_(within), arenas_(std::make_shared<Arenas>(measure)) {
    Open(stream_);
  }

  void operator()(const YamlEvent& event) {
    if (event.kind == EventKind::kEnd) {
      if (open_.back().node->map()) ResolveKeys(*open_.back().node);
      return open_.pop_back();
    }
    Unfinished& parent = open_.back();
    const std::size_t i = parent.filled++;
    const bool is_key = parent.node->map() && i % 2 == 0;
    Yaml& node = parent.nodes[parent.node->map() ? i / 2 + (is_key ? 0U : parent.node->size) : i];
    node = event.kind == EventKind::kAlias ? *anchors_.find(event.anchor)->second : event.node;
    if (is_key && node.null()) throw YamlFault{event.node.line, "a key is empty or null"};
    if (is_key && !node.scalar())
      throw YamlFault{event.node.line,
                      "a key is a map or a list. If this is a template, render it first"};
    if (event.kind == EventKind::kAlias) return;
    // A block scalar's text starts below its mark. Any other's lines are not the file's.
    if (within_ != nullptr) node.line = within_->line + (within_->block ? node.line : 0);
    if (!event.anchor.empty()) anchors_[event.anchor] = &node;
    if (HasNodes(node)) return Open(node);
    if (node.null()) return;
    char* copy = static_cast<char*>(arenas_->texts.allocate(sizeof event.place + node.size, 1));
    std::memcpy(copy, &event.place, sizeof event.place);
    node.data = copy + sizeof event.place;
    event.node.text().copy(copy + sizeof event.place, node.size);
  }

  YamlStream Take() {
    const std::span documents(open_.front().nodes, stream_.size);
    return {{documents.begin(), std::ranges::remove_if(documents, &Yaml::null).begin()}, arenas_};
  }

 private:
  struct Unfinished {
    Yaml* node;
    Yaml* nodes;
    std::size_t filled = 0;
  };

  Yaml* Allocate(Yaml& node, std::size_t count) {
    auto* nodes = static_cast<Yaml*>(arenas_->nodes.allocate(count * sizeof(Yaml), alignof(Yaml)));
    std::uninitialized_default_construct_n(nodes, count);
    node.data = nodes;
    node.SetSize(node.map() ? count / 2 : count);
    return nodes;
  }

  void Open(Yaml& node) { open_.push_back({&node, Allocate(node, sizes_[opened_++])}); }

  static bool IsMerge(const Yaml& key) { return key.text() == "<<" && !key.quoted; }

  void ResolveKeys(Yaml& map) {
    const std::span<const Yaml> keys = map.keys();
    TextSet<std::string_view> own;
    own.reserve(keys.size());
    for (const Yaml& key : keys) {
      if (!IsMerge(key) && !own.insert(key.text()).second)
        throw YamlFault{key.line, fmt::format("the key '{}' appears twice", key.text())};
    }
    if (own.size() < keys.size()) Merge(map, own);
  }

  // A key after << wins. Over one before it, kubectl lets the merge win, and most programs do not.
  void Merge(Yaml& map, const TextSet<std::string_view>& own) {
    std::vector<std::pair<const Yaml*, const Yaml*>> entries;
    TextMap<std::string_view, std::size_t> given_by;
    for (std::size_t i = 0; i < map.size; ++i) {
      const Yaml& key = map.keys()[i];
      const Yaml& value = map.items()[i];
      if (!IsMerge(key)) {
        given_by[key.text()] = i;
        entries.emplace_back(&key, &value);
        continue;
      }
      for (const Yaml& source : value.sequence() ? value.items() : std::span(&value, 1)) {
        if (!source.map()) throw YamlFault{key.line, "<< needs a map, or a list of maps"};
        for (std::size_t j = 0; j < source.size; ++j) {
          const std::string_view name = source.keys()[j].text();
          const auto [first, is_new] = given_by.try_emplace(name, i);
          if (first->second != i)
            throw YamlFault{key.line,
                            fmt::format("<< gives '{}' a second time; put << first", name)};
          if (is_new && !own.contains(name))
            entries.emplace_back(&source.keys()[j], &source.items()[j]);
        }
      }
    }
    Yaml* nodes = Allocate(map, 2 * entries.size());
    for (std::size_t i = 0; i < entries.size(); ++i) {
      nodes[i] = *entries[i].first;
      nodes[entries.size() + i] = *entries[i].second;
    }
  }

  const std::deque<std::uint32_t>& sizes_;
  const Yaml* within_;
  std::shared_ptr<Arenas> arenas_;
  Yaml stream_{.type = Yaml::Type::kSequence};
  std::size_t opened_ = 0;
  std::vector<Unfinished> open_;
  TextMap<std::string, const Yaml*> anchors_;
};

}  // namespace

YamlPlace Yaml::place() const {
  YamlPlace found;
  if (scalar()) std::memcpy(&found, static_cast<const char*>(data) - sizeof found, sizeof found);
  return found;
}

const Yaml& Yaml::operator[](std::string_view key) const {
  static const Yaml kNull;
  const auto found = std::ranges::find(keys(), key, &Yaml::text);
  return found == keys().end() ? kNull : items()[static_cast<std::size_t>(found - keys().begin())];
}

absl::StatusOr<YamlStream> ParseYaml(std::string_view text, std::string_view source,
                                     const Yaml* within, std::size_t max_text) try {
  Measure measure(max_text);
  const bool is_json = ReadJsonEvents(text, std::ref(measure));
  if (!is_json) ReadYamlEvents(text, std::ref(measure = Measure(max_text)));
  TreeBuilder builder(measure, within);
  is_json ? void(ReadJsonEvents(text, std::ref(builder))) : ReadYamlEvents(text, std::ref(builder));
  return builder.Take();
} catch (const YamlFault& fault) {
  return Invalid("{}:{}: invalid YAML: {}", source, fault.line, fault.why);
}

absl::StatusOr<Yaml::Pointer> ReadYamlMap(const std::filesystem::path& path,
                                          std::size_t max_bytes) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, max_bytes));
  ASSIGN_OR_RETURN(const YamlStream documents, ParseYaml(text, path.string()));
  if (documents.empty()) return std::make_shared<const Yaml>();
  if (documents.size() > 1)
    return Invalid("{}:{}: a second YAML document, where one is expected", path.string(),
                   documents[1].line);
  if (!documents[0].map())
    return Invalid("{}:{}: expected lines of 'key: value'", path.string(), documents[0].line);
  return documents.Keep(documents[0]);
}

}  // namespace base
