// Errors, warnings and remarks. They go to the context's handler, which by default prints them.
#pragma once

#include <graft/ir/text_writer.hpp>
#include <string>
#include <vector>

namespace graft {

/// The severity of a diagnostic. Only an `error` accompanies a failure. A `note` adds to the
/// diagnostic before it.
enum class Severity : std::uint8_t { error, warning, remark, note };

/// Returns the word that is printed for the severity.
constexpr std::string_view name_of(Severity severity) {
  constexpr std::string_view names[]{"error", "warning", "remark", "note"};
  return names[static_cast<int>(severity)];
}

/// One message. Its location lasts as long as the context.
struct Diagnostic {
  Severity severity;
  Location location;
  std::string message;

  /// Returns the text `file:line:column: error: message`.
  [[gnu::noinline, gnu::cold]] std::string str() const {
    TextWriter out;
    out << location.name();
    if (location.line() != 0) out << ':' << location.line() << ':' << location.column();
    out << (location ? ": " : "") << severity << ": " << message;
    return out.take();
  }
};

/// Collects the diagnostics that are reported on this thread during its lifetime. The context's
/// handler does not see them.
class DiagnosticCapture {
 public:
  explicit DiagnosticCapture(Context& context);
  DiagnosticCapture(const DiagnosticCapture&) = delete;
  DiagnosticCapture& operator=(const DiagnosticCapture&) = delete;
  ~DiagnosticCapture() { lane_->captured = outer_; }

  std::vector<Diagnostic>& diagnostics() { return diagnostics_; }

  /// Returns the diagnostics as text, one to a line.
  std::string str() const {
    std::string text;
    for (const Diagnostic& each : diagnostics_) text += (text.empty() ? "" : "\n") + each.str();
    return text;
  }

 private:
  std::vector<Diagnostic> diagnostics_;
  detail::Lane* lane_;
  std::vector<Diagnostic>* outer_;
};

}  // namespace graft
