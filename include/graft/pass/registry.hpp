// Maps names to passes, so that a pipeline can be written as text:
//
//   inline,func.func(canonicalize{max-sweeps=1 top-down=false},cse)
#pragma once

#include <functional>
#include <graft/pass/pipeline.hpp>
#include <string>
#include <vector>

namespace graft {

/// The passes that a textual pipeline may name, and the parser of such pipelines.
class PassRegistry {
 public:
  struct Entry {
    std::string name, summary;
    std::string options;  ///< The options with their defaults, as a pipeline writes them.
    /// Reads the options, if any come next, and adds the pass.
    std::function<bool(PassPipeline&, TextReader&)> add;
  };

  /// Registers a pass under its own name. A later entry of the same name replaces an earlier.
  template <std::derived_from<Pass> P>
  void add(P pass, std::string summary = {}) {
    const std::shared_ptr<const Pass> shared(static_cast<const Pass*>(new P(std::move(pass))));
    add_shared(shared, std::move(summary));
  }

  /// Registers a function that adds any passes: `build(PassPipeline&)`, or with a GRAFT_FIELDS
  /// struct of Options, `build(PassPipeline&, const Options&)`.
  template <class Options = void, class Build>
  void add(std::string name, std::string summary, const Build& build) {
    if constexpr (std::is_void_v<Options>) {
      add_entry(
          {std::move(name), std::move(summary), {}, [build](PassPipeline& pipeline, TextReader&) {
             build(pipeline);
             return true;
           }});
    } else {
      static_assert(detail::completely_reflected<Options>,
                    "graft: GRAFT_FIELDS must list every member of the options, in order");
      add_entry({std::move(name), std::move(summary),
                 defaults(Options{}, detail::FieldsOf<Options>{}),
                 [build](PassPipeline& pipeline, TextReader& in) {
                   Options options{};
                   const bool read = read_options(in, [&](std::string_view option) {
                     return read_option(in, option, options, detail::FieldsOf<Options>{});
                   });
                   if (read) build(pipeline, options);
                   return read;
                 }});
    }
  }

  const std::vector<Entry>& entries() const { return entries_; }

  /// Adds the passes that `text` names to `pipeline`.
  [[gnu::noinline]] LogicalResult parse(Context& context, std::string_view text,
                                        PassPipeline& pipeline) const {
    TextReader in(context, text);
    if (in.at_end() || (read_steps(in, pipeline, 0) && (in.at_end() || in.expect(","))))
      return success();
    const auto column = std::min<std::size_t>(in.error_position() - text.data(), text.size());
    return context.error({}, "in the pipeline: ", in.error_message(), "\n  ", text, "\n  ",
                         std::string(column, ' '), '^');
  }

 private:
  static constexpr int max_nesting = 100;

  [[gnu::noinline]] void add_shared(const std::shared_ptr<const Pass>& pass, std::string summary) {
    add(pass->name(), std::move(summary), [pass](PassPipeline& pipeline) { pipeline.add(pass); });
  }
  [[gnu::noinline]] void add_entry(Entry entry) {
    for (Entry& known : entries_) {
      if (known.name != entry.name) continue;
      known = std::move(entry);
      return;
    }
    entries_.push_back(std::move(entry));
  }

  static std::string dashed(std::string_view field) {
    std::string name(field);
    for (char& c : name) c = c == '_' ? '-' : c;
    return name;
  }

  static std::string_view word(TextReader& in) {
    const char* start = in.position();
    const std::string_view word = in.rest().substr(0, in.rest().find_first_of(" \t\r\n,(){}="));
    in.seek(start + word.size());
    return word;
  }

  bool read_steps(TextReader& in, PassPipeline& pipeline, int depth) const {
    do {
      const std::string_view name = word(in);
      if (name.empty()) return succeeded(in.error("expected the name of a pass"));
      if (!in.consume("(")) {
        if (!read_pass(in, name, pipeline)) return false;
      } else if (depth == max_nesting || in.context().impl().find_op(name) == nullptr) {
        return succeeded(in.error_at(
            name, depth == max_nesting ? "too deep a nest at '" : "unknown op '", name, "'"));
      } else if (!in.consume(")") &&
                 !(read_steps(in, pipeline.nest(name), depth + 1) && in.expect(")"))) {
        return false;
      }
    } while (in.consume(","));
    return true;
  }

  bool read_pass(TextReader& in, std::string_view name, PassPipeline& pipeline) const {
    std::vector<std::string_view> names;
    for (const Entry& entry : entries_) {
      names.push_back(entry.name);
      if (entry.name != name) continue;
      if (entry.options.empty() && in.peek() == '{')
        return succeeded(in.error("'", name, "' has no options"));
      return entry.add(pipeline, in);
    }
    return succeeded(in.error_at(name, "unknown pass '", name, "'; there are ",
                                 TextWriter().list(names).view()));
  }

  static bool read_options(TextReader& in, FunctionRef<bool(std::string_view)> read) {
    if (!in.consume("{")) return true;
    while (!in.consume("}")) {
      const std::string_view option = word(in);
      if (option.empty()) return succeeded(in.error("expected an option or '}'"));
      if (!read(option)) return false;
      in.consume(",");
    }
    return true;
  }

  // A bool needs no value, and a string no quotes.
  template <class T>
  static bool read_value(TextReader& in, T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      if (in.peek() != '=') {
        value = true;
        return true;
      }
    }
    if (!in.expect("=")) return false;
    if constexpr (std::is_same_v<T, String>) {
      if (in.peek() != '"') {
        value = word(in);
        return true;
      }
    }
    return in.read(value);
  }

  template <class Options, class... F>
  static bool read_option(TextReader& in, std::string_view option, Options& options,
                          detail::FieldList<F...> fields) {
    return ((dashed(option) == dashed(detail::field_name(Options::graft_field_names, F::index)) &&
             read_value(in, options.*F::member)) ||
            ...) ||
           succeeded(in.error_at(option, "unknown option '", option, "'; there are ",
                                 defaults(Options{}, fields)));
  }

  template <class Options, class... F>
  static std::string defaults(const Options& options, detail::FieldList<F...>) {
    TextWriter out;
    ((out << (F::index == 0 ? "" : " ")
          << dashed(detail::field_name(Options::graft_field_names, F::index)) << '=')
         .attribute(options.*F::member),
     ...);
    return out.take();
  }

  std::vector<Entry> entries_;
};

}  // namespace graft
