// Helpers for building temporary ops, either outside the program or speculatively inside it.
#pragma once

#include <graft/ir/program.hpp>

namespace graft::detail {

/// Hides the edits that are made during its lifetime from the listeners and from the edit count.
class QuietEdits {
 public:
  explicit QuietEdits(Lane& lane)
      : lane_(lane), listeners_(std::exchange(lane.listeners, nullptr)), edits_(lane.edits) {}
  QuietEdits(const QuietEdits&) = delete;
  QuietEdits& operator=(const QuietEdits&) = delete;
  ~QuietEdits() {
    lane_.listeners = listeners_;
    lane_.edits = edits_;
  }

 private:
  Lane& lane_;
  Listener* listeners_;
  std::uint64_t edits_;
};

/// A block that belongs to a program, but lies in none of its ops. It is made on first use.
class ScratchBlock {
 public:
  /// `inside` is any op of the program.
  explicit ScratchBlock(Operation inside) : inside_(inside), lane_(lane_of(inside.impl())) {}
  ScratchBlock(const ScratchBlock&) = delete;
  ScratchBlock& operator=(const ScratchBlock&) = delete;
  ~ScratchBlock() {
    if (holder_ != nullptr) free_tree(lane_, holder_);
  }

  Lane& lane() const { return lane_; }
  Block get() {
    if (holder_ == nullptr) {
      holder_ = allocate_op(lane_, info_of<ModuleOp>(header_of(inside_.impl())), 0, 0, 0, {});
      holder_->block = {};
      holder_->next = holder_->previous = {};
      add_side(lane_, holder_, 1).program = &inside_.program();
      link_block(allocate_block(lane_), holder_->side().regions(), nullptr);
    }
    return Operation(holder_).region().front();
  }

 private:
  Operation inside_;
  Lane& lane_;
  OpData* holder_ = nullptr;
};

/// Unless `keep` is called, the ops that are created at `point` while this lives are erased again,
/// and count as no edit. They must have no regions.
class TrialEdits {
 public:
  explicit TrialEdits(InsertionPoint point)
      : point_(point), before_(last()), edits_(lane_of(point.block.impl()).edits) {}
  TrialEdits(const TrialEdits&) = delete;
  TrialEdits& operator=(const TrialEdits&) = delete;
  ~TrialEdits() {
    if (!is_kept_) roll_back();
  }

  void keep() { is_kept_ = true; }

 private:
  Operation last() const { return point_.next ? point_.next.previous() : point_.block.back(); }

  [[gnu::noinline]] void roll_back() {
    Lane& lane = lane_of(point_.block.impl());
    while (last() != before_) {
      const Operation op = last();
      // The operands are hidden from the listeners. Otherwise a driver would take their defining
      // ops to have changed, and revisit them.
      const std::uint32_t operands = std::exchange(op.impl()->num_operands, 0);
      notify<&Listener::op_erased>(lane, op);
      op.impl()->num_operands = operands;
      const QuietEdits quiet(lane);
      op.erase();
    }
    lane.edits = edits_;
  }

  InsertionPoint point_;
  Operation before_;
  std::uint64_t edits_;
  bool is_kept_ = false;
};

/// Suppresses the diagnostics that are reported during its lifetime. They do not count as errors.
class QuietDiagnostics {
 public:
  explicit QuietDiagnostics(Context& context)
      : context_(context), had_error_(context.impl().has_reported_error), capture_(context) {}
  QuietDiagnostics(const QuietDiagnostics&) = delete;
  QuietDiagnostics& operator=(const QuietDiagnostics&) = delete;
  ~QuietDiagnostics() {
    if (!capture_.diagnostics().empty()) context_.impl().has_reported_error = had_error_;
  }

  std::string first_message() {
    return capture_.diagnostics().empty() ? std::string() : capture_.diagnostics()[0].message;
  }

 private:
  Context& context_;
  bool had_error_;
  DiagnosticCapture capture_;
};

}  // namespace graft::detail
