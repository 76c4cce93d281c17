// Instrumentations that come with Graft. Give one to `PassManager::add_instrumentation`.
#pragma once

#include <cstdio>
#include <functional>
#include <graft/pass/pass.hpp>
#include <graft/text/printer.hpp>
#include <string>
#include <vector>

namespace graft {

/// What an IrPrinter prints, and where.
struct IrPrinting {
  /// Names of passes, or "all".
  std::vector<std::string> before{}, after{};
  /// Print after a pass only if it edited or failed.
  bool only_on_change = false;
  PrintOptions print{.max_buffer_bytes = 64};
  /// By default the text goes to stderr.
  std::function<void(std::string_view)> sink{};
};

/// Prints the op that a pass runs on, before or after the passes that are selected.
class IrPrinter : public PassInstrumentation {
 public:
  explicit IrPrinter(IrPrinting settings) : settings_(std::move(settings)) {}

  void before_pass(const Pass& pass, Operation op) override {
    if (selects(settings_.before, pass)) print(detail::concat("// before ", pass.name(), '\n'), op);
  }
  void after_pass(const PassEvent& event) override {
    if (!selects(settings_.after, event.pass) ||
        (settings_.only_on_change && !event.changed && !event.failed))
      return;
    print(detail::concat("// after ", event.pass.name(), event.failed ? ", which failed\n" : "\n"),
          event.op);
  }

 private:
  static bool selects(const std::vector<std::string>& names, const Pass& pass) {
    for (const std::string& name : names) {
      if (name == "all" || name == pass.name()) return true;
    }
    return false;
  }
  void print(std::string text, Operation op) const {
    text += to_string(op, settings_.print);
    if (settings_.sink) {
      settings_.sink(text);
    } else {
      (void)std::fwrite(text.data(), 1, text.size(), stderr);
    }
  }

  IrPrinting settings_;
};

/// Sums the time and the counters of the passes, by name. With threads, the time is the sum over
/// all threads.
class PassStatistics : public PassInstrumentation {
 public:
  struct Row {
    std::string pass;
    double seconds = 0;
    std::uint64_t runs = 0, changes = 0;
    std::vector<std::pair<std::string, std::uint64_t>> counts{};
  };

  /// Returns a row for each pass, in the order in which the passes first ran.
  const std::vector<Row>& rows() const { return rows_; }

  [[gnu::noinline]] std::string timing_report() const {
    double total = 0;
    for (const Row& row : rows_) total += row.seconds;
    std::string text;
    const auto line = [&](double seconds, std::string_view name) {
      char figures[64];
      std::snprintf(figures, sizeof figures, "%10.3f ms %5.1f%%  ", 1e3 * seconds,
                    total > 0 ? 100 * seconds / total : 0);
      text += detail::concat(std::string_view(figures), name, '\n');
    };
    for (const Row& row : rows_) line(row.seconds, row.pass);
    line(total, "total");
    return text;
  }

  [[gnu::noinline]] std::string counts_report() const {
    TextWriter out;
    for (const Row& row : rows_) {
      out << row.pass << ": runs " << row.runs << ", changed " << row.changes;
      for (const auto& [name, count] : row.counts) out << ", " << name << ' ' << count;
      out << '\n';
    }
    return out.take();
  }

  bool needs_order() const override { return false; }
  void after_pass(const PassEvent& event) override {
    auto row = std::find_if(rows_.begin(), rows_.end(),
                            [&](const Row& each) { return each.pass == event.pass.name(); });
    if (row == rows_.end()) row = rows_.insert(row, {event.pass.name()});
    row->seconds += event.seconds;
    row->runs += 1;
    row->changes += event.changed ? 1 : 0;
    for (const auto& count : event.counts) {
      auto at = std::find_if(row->counts.begin(), row->counts.end(),
                             [&](const auto& each) { return each.first >= count.first; });
      if (at == row->counts.end() || at->first != count.first)
        at = row->counts.emplace(at, count.first, 0);
      at->second += count.second;
    }
  }

 private:
  std::vector<Row> rows_;
};

/// Saves the program before the first pass, and passes it to `sink` with the pipeline if a pass
/// fails. Use one for each run.
class Reproducer : public PassInstrumentation {
 public:
  /// The text's first line starts with this, and ends with the pipeline.
  static constexpr std::string_view header = "// pipeline: ";

  Reproducer(std::string pipeline, std::function<void(std::string_view)> sink)
      : pipeline_(std::move(pipeline)), sink_(std::move(sink)) {
    std::replace(pipeline_.begin(), pipeline_.end(), '\n', ' ');
  }

  void before_pass(const Pass&, Operation op) override {
    if (text_.empty()) text_ = to_string(op.program(), {.generic = true, .locations = true});
  }
  void after_pass(const PassEvent& event) override {
    if (!event.failed) return;
    sink_(detail::concat(header, pipeline_, "\n// It fails in the pass '", event.pass.name(),
                         "'.\n", text_));
  }

 private:
  std::string pipeline_, text_;
  std::function<void(std::string_view)> sink_;
};

}  // namespace graft
