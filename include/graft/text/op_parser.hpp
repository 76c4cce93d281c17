// Parses ops in any mixture of the text forms. It keeps its own stack, so it handles any depth of
// nesting.
#pragma once

#include <deque>
#include <graft/ir/verifier.hpp>
#include <graft/text/migration.hpp>
#include <graft/text/options.hpp>
#include <graft/text/parser_base.hpp>
#include <graft/text/syntax_reader.hpp>
#include <string>

namespace graft::detail {

class Parser : ParserBase {
 public:
  /// With `as_in_0_1`, generic ops that release 0.1 did not declare are read as unregistered.
  Parser(Program& program, std::string_view text, const ParseOptions& options, bool as_in_0_1)
      : ParserBase(program, text, options),
        program_(program),
        options_(options),
        as_in_0_1_(as_in_0_1),
        names_(in_, lane_) {}

  [[gnu::noinline]] LogicalResult parse() {
    block_ = program_.body();
    names_.enter(block_.region());
    if (read_all() && names_.leave() && names_.finish()) {
      adopt_lone_module();
      return success();
    }
    const char* position = in_.error_position();
    const bool in_text = position >= text_.data() && position <= text_.data() + text_.size();
    line_ = options_.first_line;
    line_start_ = counted_ = text_.data();
    return context_.error(locate(in_text ? position : in_.position()), in_.error_message());
  }

 private:
  friend class SyntaxReader<Parser>;
  using Form = Draft::Form;

  bool read_all() {
    for (;;) {
      const char c = in_.peek();
      bool read = false;
      if (depth_ > 0 && (c == '}' || c == '^' || c == 0)) {
        read = c == '^' ? read_label() : need('}') && end_region();
      } else if (depth_ == 0 && (c == '#' || c == '!' || c == '{')) {
        read = c == '{' ? read_metadata() : read_alias();
      } else if (in_.at_end()) {
        return true;
      } else {
        read = read_op();
      }
      if (!read) return false;
    }
  }

  // Ops.

  bool read_op() {
    if (depth_ == drafts_.size()) drafts_.emplace_back();
    Draft& draft = drafts_[depth_];
    draft.results.clear();
    if (in_.peek() == '%') {
      do {
        ValueName& group = draft.results.emplace_back(ValueName{read_name('%'), 1});
        if (group.text.empty() || (take(':') && !read_count(group.index))) return false;
        if (group.index == 0) return succeeded(in_.error("a group has at least one result"));
      } while (take(','));
      if (!need('=')) return false;
    }
    draft.position = in_.position();
    draft.form = in_.peek() == '"' ? Form::generic : Form::plain;
    const OpInfo* info = read_op_name(draft.form == Form::generic);
    if (info == nullptr) return false;
    draft.start(info);
    draft.location = locate(draft.position);
    if (!block_) start_entry_block();
    draft.block = block_;
    if (draft.form == Form::generic) return read_generic(draft);
    if (info->descriptor->syntax != nullptr) return read_own_syntax(draft);
    if (info->id == id_of<ModuleOp>) return read_module(draft);
    return is_function_like(*info->descriptor) ? read_function(draft) : read_plain(draft);
  }

  const OpInfo* read_op_name(bool quoted) {
    const char* start = in_.position();
    std::string_view spelling = in_.identifier();
    if (quoted) spelling = in_.rest().substr(0, in_.rest().find('"', 1) + 1);
    auto& recent =
        recent_ops_[hash_bytes(0, spelling.data(), spelling.size()) % recent_ops_.size()];
    if (recent.first != spelling || spelling.empty()) [[unlikely]] {
      if (const auto known = ops_.find(spelling); known != ops_.end()) recent = *known;
    }
    if (recent.first == spelling && !spelling.empty()) [[likely]] {
      in_.seek(start + spelling.size());
      return recent.second;
    }
    const FailureOr<std::string> name = quoted ? in_.quoted() : std::string(spelling);
    if (!name || name->empty()) {
      (void)in_.error_at(start, "expected an op");
      return nullptr;
    }
    const OpInfo* info = quoted ? context_.impl().find_op(*name) : find_op(*name);
    if (quoted && as_in_0_1_ && was_unregistered_in_0_1(*name)) info = nullptr;
    if (info == nullptr && quoted && options_.allow_unregistered)
      info = context_.impl().unregistered_op(*name);
    if (info == nullptr) {
      (void)in_.error_at(start, "unknown op '", *name,
                         quoted
                             ? "'; load its dialect, or allow unregistered ops"
                             : "'; an op that no loaded dialect has must be in the generic form");
    } else if (in_.rest().data() == start + spelling.size()) {
      ops_.emplace(spelling, info);
    }
    return info;
  }

  /// Looks up a registered op. As in MLIR, `func.` and `builtin.` may be left out.
  const OpInfo* find_op(std::string_view name) {
    if (name.find('.') != name.npos) return context_.impl().find_op(name);
    const OpInfo* info = context_.impl().find_op(concat("func.", name));
    return info != nullptr ? info : context_.impl().find_op(concat("builtin.", name));
  }

  // Parses an op by its own syntax, or failing that in the short form that is derived from its
  // declaration. If both fail, the error comes from the attempt that got further.
  bool read_own_syntax(Draft& draft) {
    const char* start = in_.rest().data();
    draft.form = Form::own;
    if (SyntaxReader(*this, draft).read()) return !draft.regions.empty() || end_op(draft);
    if (!draft.regions.empty()) return false;
    const char* own_position = in_.error_position();
    const char* own_end = in_.rest().data();
    const std::string own_message = in_.error_message();
    in_.retry_from(start);
    draft.start(draft.info);
    draft.form = Form::plain;
    const bool read = read_plain_head(draft);
    if (read && in_.position() >= own_end) return continue_plain(draft, 0);
    if (read || in_.position() <= own_end) {
      in_.retry_from(own_end);
      (void)in_.error_at(own_position, own_message);
    }
    return false;
  }

  bool continue_own_syntax(Draft& draft) {
    const std::size_t regions = draft.regions.size();
    return SyntaxReader(*this, draft).read() && (draft.regions.size() > regions || end_op(draft));
  }

  bool read_generic(Draft& draft) {
    if (!need('(') || (in_.peek() != ')' && !read_operands(draft)) || !need(')')) return false;
    if (in_.peek() == '[' && !read_successors(draft)) return false;
    if (take('<') && !(read_dictionary(draft, true) && need('>'))) return false;
    return take('(') ? begin_region(draft, 0) && need('{') : end_generic(draft);
  }

  bool end_generic(Draft& draft) {
    if (in_.peek() == '{' && !read_dictionary(draft, false)) return false;
    return need(':') && read_signature(draft) && has_operand_types(draft) && end_op(draft);
  }

  // Reads `(i32, i32) -> i32`. The last signature of each op kind is cached, since it usually
  // repeats.
  bool read_signature(Draft& draft) {
    Signature& last = signatures_[draft.info->id % signatures_.size()];
    const std::string_view rest = in_.rest();
    if (!last.text.empty() && rest.size() > last.text.size() && rest.starts_with(last.text) &&
        ends_a_type(rest[last.text.size()])) {
      in_.seek(rest.data() + last.text.size());
      for (const Type type : last.operands) draft.operand_types.push_back(type);
      for (const Type type : last.results) draft.result_types.push_back(type);
      return true;
    }
    if (!read_type_list(draft.operand_types) || !in_.expect("->") ||
        !read_result_types(draft.result_types)) {
      return false;
    }
    last.text = rest.substr(0, in_.rest().data() - rest.data());
    last.operands = draft.operand_types;
    last.results = draft.result_types;
    return true;
  }

  bool has_operand_types(const Draft& draft) {
    return draft.operand_types.size() == draft.operands.size() ||
           draft.refuse(in_, "has ", draft.operands.size(), " operands, but ",
                        draft.operand_types.size(), " operand types");
  }

  bool read_plain(Draft& draft) { return read_plain_head(draft) && continue_plain(draft, 0); }

  bool read_plain_head(Draft& draft) {
    const OpDescriptor& descriptor = *draft.info->descriptor;
    if (descriptor.layout.has_segments()) {
      for (const FieldInfo& field : descriptor.fields) {
        if (field.kind != FieldKind::operand) continue;
        const std::size_t before = draft.operands.size();
        if (field.position > 0 && !need(',')) return false;
        const auto read_one = [&] { return read_operand(draft); };
        const bool read =
            field.arity == Arity::one ? read_operand(draft) : need('(') && in_.list(")", read_one);
        if (!read) return false;
        draft.segments.push_back(static_cast<std::uint32_t>(draft.operands.size() - before));
      }
    } else if (operands_follow() && !read_operands(draft)) {
      return false;
    }
    if (operands_follow()) return need(',');
    if (in_.peek() == '[' && descriptor.layout.successors.fields > 0 && !read_successors(draft))
      return false;
    if (has_bare_attribute(descriptor)) {
      in_.numbers_have_types = false;
      const bool read = draft.read_field(in_, 0);
      in_.numbers_have_types = true;
      if (!read) return false;
    }
    if (in_.peek() == '{' && !in_.rest().starts_with("{-#") && !read_dictionary(draft, false))
      return false;
    if (take(':')) {
      // As in MLIR's `return %0 : i32`, an op without results may give its operands' types.
      const bool of_operands = descriptor.layout.results.fields == 0 && !draft.operands.empty();
      std::vector<Type>& types = of_operands ? draft.operand_types : draft.result_types;
      do {
        if (!read_type(types.emplace_back())) return false;
      } while (take(','));
      if (of_operands && !has_operand_types(draft)) return false;
    }
    return true;
  }

  // Opens the next of the op's regions that is written, or ends the op.
  bool continue_plain(Draft& draft, std::size_t first) {
    for (const FieldInfo& field : draft.info->descriptor->fields) {
      if (field.kind != FieldKind::region || field.position < first || !in_.keyword(field.name))
        continue;
      begin_region(draft, field.position);
      start_entry_block();
      return (in_.peek() != '(' || read_arguments()) && need('{');
    }
    return end_op(draft);
  }

  [[gnu::noinline]] bool read_module(Draft& draft) {
    draft.form = Form::one_region;
    if (in_.peek() == '@') {
      SymbolRef symbol;
      if (!in_.read(symbol)) return false;
      draft.add_extra({"sym_name", TextWriter().quoted(symbol.name).view(), true});
    }
    if (in_.keyword("attributes") && !read_dictionary(draft, false)) return false;
    begin_region(draft, 0);
    start_entry_block();
    return need('{');
  }

  [[gnu::noinline]] bool read_function(Draft& draft) {
    draft.form = Form::one_region;
    FunctionFields fields;
    for (const std::string_view visibility : {"private", "public", "nested"}) {
      if (!fields.visibility && in_.keyword(visibility)) fields.visibility = visibility;
    }
    SymbolRef symbol;
    if (!in_.read(symbol)) return false;
    const char* list = in_.position();
    const bool has_arguments = take('(') && in_.peek() == '%';
    in_.seek(list);
    std::vector<Type> inputs, results;
    std::vector<std::string> of_inputs, of_results;
    if (has_arguments) {
      begin_region(draft, 0);
      start_entry_block();
      if (!read_arguments(&of_inputs)) return false;
      inputs = block_.arguments().types();
    } else if (!read_signature_part(inputs, of_inputs)) {
      return false;
    }
    if (in_.consume("->") && !(in_.peek() == '(' ? read_signature_part(results, of_results)
                                                 : read_type(results.emplace_back()))) {
      return false;
    }
    keep_attribute_lists(draft, "arg_attrs", of_inputs);
    keep_attribute_lists(draft, "res_attrs", of_results);
    fields.name = symbol.name;
    fields.type = context_.type(FunctionType{inputs, results});
    AttributeTraits<FunctionFields>::store(context_, fields, draft.attribute_bytes());
    draft.fields_read = ~std::uint64_t{0};
    if (in_.keyword("attributes") && !read_dictionary(draft, false)) return false;
    if (in_.peek() == '{' && !in_.rest().starts_with("{-#") && take('{')) {
      if (has_arguments) return true;
      begin_region(draft, 0);
      if (in_.peek() != '^') start_entry_block();
      return true;
    }
    if (has_arguments) {  // A declaration may name its arguments, to no effect.
      if (!names_.leave()) return false;
      --depth_;
      block_ = draft.block;
      draft.regions.back().holder.erase();
      draft.regions.clear();
    }
    return end_op(draft);
  }

  bool read_signature_part(std::vector<Type>& types, std::vector<std::string>& attributes) {
    return need('(') && in_.list(")", [&] {
      return read_type(types.emplace_back()) && read_attributes_as_text(attributes);
    });
  }
  bool read_attributes_as_text(std::vector<std::string>& dictionaries) {
    const FailureOr<std::string> text =
        in_.peek() == '{' ? in_.opaque(Until::closed) : std::string("{}");
    if (text) dictionaries.push_back(*text);
    return text.has_value();
  }
  static void keep_attribute_lists(Draft& draft, std::string_view name,
                                   const std::vector<std::string>& dictionaries) {
    if (std::ranges::count(dictionaries, "{}") == std::ssize(dictionaries)) return;
    draft.add_extra({name, concat('[', TextWriter().list(dictionaries).view(), ']'), true});
  }

  bool end_op(Draft& draft) {
    return (in_.peek() != 'l' || read_location(draft.location)) && draft.create(in_, names_, lane_);
  }

  // Regions and blocks.

  // Opens a region. The op does not exist yet, so a temporary op holds the region's blocks.
  [[gnu::noinline]] bool begin_region(Draft& draft, std::size_t index) {
    OpData* holder = allocate_op(lane_, context_.impl().unregistered_op("region"), 0, 0, 0, {});
    add_side(lane_, holder, 1);
    link_op(holder, draft.block.impl(), nullptr);
    draft.regions.push_back({index, Operation(holder)});
    names_.enter(Operation(holder).region());
    block_ = {};
    ++depth_;
    return true;
  }

  [[gnu::noinline]] bool end_region() {
    if (!names_.leave()) return false;
    Draft& draft = drafts_[--depth_];
    const std::size_t next = draft.regions.back().index + 1;
    block_ = draft.block;
    if (draft.form == Form::own) return continue_own_syntax(draft);
    if (draft.form != Form::generic)
      return draft.form == Form::plain ? continue_plain(draft, next) : end_op(draft);
    if (take(',')) return begin_region(draft, next) && need('{');
    return need(')') && end_generic(draft);
  }

  void start_entry_block() {
    block_ = Block(allocate_block(lane_));
    link_block(block_.impl(), drafts_[depth_ - 1].regions.back().holder.region().impl(), nullptr);
  }

  [[gnu::noinline]] bool read_label() {
    const std::string_view name = read_name('^');
    return !name.empty() && (block_ = names_.define_block(name)) &&
           (in_.peek() != '(' || read_arguments()) && need(':');
  }

  /// Reads a block's argument list. A function's arguments may have attributes, which go into
  /// `attributes`.
  [[gnu::noinline]] bool read_arguments(std::vector<std::string>* attributes = nullptr) {
    return need('(') && in_.list(")", [&] {
      const std::string_view name = read_name('%');
      if (name.empty()) return false;
      Location location = locate(&name.front());
      Type type;
      return need(':') && read_type(type) &&
             (attributes == nullptr || read_attributes_as_text(*attributes)) &&
             read_location(location) && define_argument(name, type, location);
    });
  }

  bool define_argument(std::string_view name, Type type, Location location) {
    return names_.define(name, Value(append_argument(lane_, block_.impl(), type, location)));
  }

  // Operands, successors and attributes.

  [[gnu::always_inline]] bool read_operand(Draft& draft) {
    return read_value_name(draft.operands.emplace_back());
  }
  bool read_operands(Draft& draft) {
    do {
      if (!read_operand(draft)) return false;
    } while (take(','));
    return true;
  }

  [[gnu::noinline]] bool read_successors(Draft& draft) {
    return need('[') &&
           in_.list("]", [&] { return read_successor(draft, draft.form != Form::generic); });
  }

  /// Reads `^name`, optionally followed by `(%a, %b : i32, i1)`.
  [[gnu::noinline]] bool read_successor(Draft& draft, bool with_operands) {
    if (depth_ == 0) return succeeded(in_.error("an op at the top of a file has no successors"));
    const std::string_view name = read_name('^');
    if (name.empty()) return false;
    draft.successors.push_back(names_.block(name));
    if (!with_operands || !has_any(draft.info->traits, branch_like)) return true;
    const std::size_t first = draft.carried.size();
    if (take('(') && !take(')')) {
      do {
        if (!read_value_name(draft.carried.emplace_back().name)) return false;
      } while (take(','));
      for (std::size_t i = first; i < draft.carried.size(); ++i) {
        if (!need(i == first ? ':' : ',') || !read_type(draft.carried[i].type)) return false;
      }
      if (!need(')')) return false;
    }
    draft.carried_counts.push_back(draft.carried.size() - first);
    return true;
  }

  bool read_dictionary(Draft& draft, bool properties) {
    return need('{') && in_.list("}", [&] { return draft.read_entry(in_, properties); });
  }

  // Aliases, metadata and the outermost module.

  [[gnu::noinline]] bool read_alias() {
    const std::string_view name = read_name(in_.peek());
    if (name.empty() || !need('=')) return false;
    FailureOr<std::string> text = in_.opaque(Until::line_end);
    if (!text) return false;
    FileSurroundings& surroundings = program_.state<FileSurroundings>();
    const bool trailing = text->starts_with("loc(") && !block_.empty();
    // The alias would be printed before its earlier use, and so change that use's meaning.
    if (!trailing && undefined_aliases_.contains(name))
      return succeeded(in_.error_at(name, name, " is defined after its use"));
    (trailing ? surroundings.after : surroundings.before) += concat(name, " = ", *text, '\n');
    return aliases_.emplace(name, alias_texts_.emplace_back(std::move(*text))).second ||
           succeeded(in_.error_at(name, name, " is defined a second time"));
  }

  [[gnu::noinline]] bool read_metadata() {
    const char* start = in_.position();
    if (!in_.consume("{-#")) return succeeded(in_.error("expected an op"));
    in_.seek(start);
    const FailureOr<std::string> text = in_.opaque(Until::closed);
    if (text) program_.state<FileSurroundings>().after += *text + '\n';
    return text.has_value();
  }

  // If the text is a single module, makes it the program's module instead of nesting it in one.
  void adopt_lone_module() {
    const Operation inner = block_.front();
    if (!inner.is<ModuleOp>() || inner.next() || !inner.region().has_one_block()) return;
    const Operation module = program_.module();
    BlockData* body = inner.region().front().impl();
    unlink_block(body);
    unlink_block(block_.impl());
    link_block(body, module.region().impl(), nullptr);
    module.impl()->side().extras = inner.impl()->side().extras;
    if (inner.location().impl()->written) module.set_location(inner.location());
    free_op(lane_, inner.impl());
    free_block(lane_, block_.impl());
  }

  Program& program_;
  ParseOptions options_;
  bool as_in_0_1_;
  Names names_;

  std::deque<Draft> drafts_;  // The op at each depth.
  std::size_t depth_ = 0;
  Block block_;  // Null in a region that has no block yet.

  TextMap<const OpInfo*> ops_;
  std::array<std::pair<std::string_view, const OpInfo*>, 128> recent_ops_{};
  struct Signature {
    std::string_view text;
    std::vector<Type> operands, results;
  };
  std::array<Signature, 64> signatures_;
  std::deque<std::string> alias_texts_;
};

inline FailureOr<Program> read_program(Context& context, std::string_view text,
                                       const ParseOptions& options, bool as_in_0_1 = false) {
  Program program(context);
  if (failed(Parser(program, text.empty() ? "" : text, options, as_in_0_1).parse()))
    return failure();
  if (options.verify && failed(verify(program))) return failure();
  return program;
}

/// Parses a program. If it fails only because of ops that release 0.1 kept unregistered, it is read
/// again with those ops unregistered, and its errors become warnings.
[[gnu::noinline]] inline FailureOr<Program> read_or_migrate(Context& context, std::string_view text,
                                                            const ParseOptions& options) {
  std::vector<Diagnostic> diagnostics;
  FailureOr<Program> program = [&] {
    DiagnosticCapture capture(context);
    FailureOr<Program> read = read_program(context, text, options);
    diagnostics = std::exchange(capture.diagnostics(), {});
    if (!read) read = read_program(context, text, options, true);
    return read;
  }();
  for (Diagnostic& diagnostic : diagnostics) {
    if (program && diagnostic.severity == Severity::error) {
      diagnostic.severity = Severity::warning;
      diagnostic.message += "; generic ops that release 0.1 did not declare stay unregistered";
    }
    context.report(std::move(diagnostic));
  }
  return program;
}

}  // namespace graft::detail
