// Prints ops in all the text forms. It keeps its own stack, so it handles any depth of nesting.
#pragma once

#include <graft/text/format.hpp>
#include <graft/text/options.hpp>
#include <graft/text/value_numbers.hpp>
#include <string>
#include <vector>

namespace graft::detail {

class Printer final : OpWriter {
 public:
  Printer(TextWriter& out, const PrintOptions& options)
      : OpWriter(out), out_(out), options_(options) {}

  [[gnu::noinline]] void print(Operation root) {
    for (begin_op(root); !open_.empty();) {
      Open& open = open_.back();
      if (open.next != open.end) {
        __builtin_prefetch(reinterpret_cast<const char*>(open.next.impl()) + 1024);
        begin_op(std::exchange(open.next, open.next.next()));
      } else if (open.block && open.block.next()) {
        open.block = open.block.next();
        open.next = open.block.front();
        print_label(open.block);
      } else {
        indent(open_.size() - 1) << '}';
        ++open.region;
        begin_region();
      }
    }
  }

 private:
  enum class Form : std::uint8_t { generic, plain, function, module, own };

  // A region of an op that has its own syntax, and the op's text that follows it.
  struct Piece {
    Region region;
    RegionOptions options;
    std::size_t offset;  // The region's position in the output, until the text after it is cut out.
    std::string after{};
  };

  // An op whose regions are being written.
  struct Open {
    Operation op;
    Form form;
    std::uint32_t first_number;
    std::size_t region = 0;
    Block block{};
    Operation next{}, end{};
    std::vector<Piece> pieces{};
  };

  Form form_of(Operation op) const {
    if (options_.generic || !op.is_registered()) return Form::generic;
    const OpSyntax* syntax = op.impl()->info->descriptor->syntax;
    if (syntax == nullptr && !op.impl()->has(OpData::has_side)) return Form::plain;
    for (const ExtraAttribute& extra : extra_attributes(op)) {
      if (extra.is_property) return Form::generic;
    }
    if (syntax != nullptr) {
      const bool fits = (syntax->fits == nullptr || syntax->fits(op)) &&
                        (syntax->format == nullptr || FormatPrinter::fits(op));
      return fits ? Form::own : Form::generic;
    }
    if (op.is<ModuleOp>()) {
      const bool plain = !op.region().empty() && op.region().front().arguments().empty();
      return plain ? Form::module : Form::generic;
    }
    if (!is_function_like(*op.impl()->info->descriptor)) return Form::plain;
    const FunctionFields& fields = function_fields(op);
    const FunctionType* type = fields.type.as<FunctionType>();
    const bool regular = type != nullptr &&
                         (op.region().empty() ||
                          type->inputs == Array<Type>(op.region().front().arguments().types())) &&
                         (!fields.visibility || *fields.visibility == "private" ||
                          *fields.visibility == "public" || *fields.visibility == "nested");
    return regular ? Form::function : Form::generic;
  }
  static const FunctionFields& function_fields(Operation op) {
    return *reinterpret_cast<const FunctionFields*>(op.impl()->attributes());
  }

  void begin_op(Operation op) {
    const Form form = form_of(op);
    const std::uint32_t number_before = numbers_.next();
    indent(open_.size());
    if (op.num_results() > 0) print_values(op.results()) << " = ";
    out_.set_generic(form == Form::generic);
    out_.result_type = op.num_results() > 0 ? op.result().type() : Type();
    switch (form) {
      case Form::generic: print_generic_head(op); break;
      case Form::plain: print_plain_head(op); break;
      case Form::function: print_function_head(op); break;
      case Form::own: print_own_syntax(op); break;
      case Form::module: out_ << "module"; print_dictionary(op, false, false, " attributes {", "}");
    }
    if (op.num_regions() == 0) return end_op(op, form);
    // Reserves room for the body, from a guess at the characters per op.
    if (op.has(isolated) && !op.is<ModuleOp>())
      out_.expect(size_hint(op) * (options_.generic ? 96 : 64));
    open_.push_back({op, form, form == Form::function ? number_before : numbers_.next()});
    open_.back().pieces = std::exchange(pieces_, {});
    begin_region();
  }

  // Opens the next region that is written, or ends the op.
  [[gnu::noinline]] void begin_region() {
    Open& open = open_.back();
    const Operation op = open.op;
    const bool generic = open.form == Form::generic;
    const bool own = open.form == Form::own;
    while (!generic && !own && open.region < op.num_regions() && op.region(open.region).empty())
      ++open.region;
    if (own && open.region > 0) out_ << open.pieces[open.region - 1].after;
    if (open.region == (own ? open.pieces.size() : op.num_regions())) {
      const Form form = open.form;
      // Each function's values are numbered from the start.
      if (op.has(isolated)) numbers_.go_back_to(open.first_number);
      open_.pop_back();
      if (generic) out_ << ')';
      return end_op(op, form);
    }
    const Region region = own ? open.pieces[open.region].region : op.region(open.region);
    open.block = region.front();
    open.next = open.block ? open.block.front() : Operation();
    if (!region.has_one_block() || generic) {
      std::uint32_t count = 0;
      for (const Block block : region.blocks()) labels_[block] = count++;
    }
    if (own) return begin_own_region(open, open.pieces[open.region].options);
    if (open.form == Form::plain) {
      out_ << ' ' << region_name(op, open.region);
      if (open.block.num_arguments() > 0) print_arguments(open.block);
    }
    out_ << (!generic ? " {\n" : open.region == 0 ? " ({\n" : ", {\n");
    if (generic && open.block && (open.block.num_arguments() > 0 || open.block.empty()))
      print_label(open.block);
  }

  void begin_own_region(Open& open, RegionOptions options) {
    out_ << "{\n";
    open.end = {};
    if (!open.block) return;
    if (!options.arguments_are_written && (open.block.num_arguments() > 0 || open.block.empty()))
      print_label(open.block);
    const Operation last = open.block.back();
    if (options.implicit_terminator && last && !open.block.next() && last.num_operands() == 0 &&
        extras_of(last) == nullptr && !has_location(last.location())) {
      open.end = last;
    }
  }

  // Prints the op without its regions, and then cuts the text at each region into `pieces_`, to be
  // written back as the regions are printed.
  [[gnu::noinline]] void print_own_syntax(Operation op) {
    constexpr std::string_view implied = "func.";
    const bool is_implied = op.name().starts_with(implied) && !open_.empty() &&
                            open_.back().form == Form::function &&
                            open_.back().op.name() == "func.func";
    out_ << op.name().substr(is_implied ? implied.size() : 0);
    current_ = op;
    if (const auto print = op.impl()->info->descriptor->syntax->print) {
      print(op, *this);
    } else {
      FormatPrinter(op, *this).print(
          [this](std::uint64_t written) { write_attributes(written, {}); });
    }
    for (std::size_t i = pieces_.size(); i-- > 0;) {
      pieces_[i].after = out_.view().substr(pieces_[i].offset);
      out_.commit(out_.view().data() + pieces_[i].offset);
    }
  }

  // The `OpWriter` interface, which an op's own `print` calls.

  OpWriter& types(ValueRange values) override {
    print_types(values);
    return *this;
  }
  OpWriter& new_line(std::size_t levels) override {
    out_ << '\n';
    indent(open_.size() + levels);
    return *this;
  }
  OpWriter& region(Region region, RegionOptions options) override {
    require(region.parent_op() == current_, "print: the region is of another op");
    pieces_.push_back({region, options, out_.view().size()});
    return *this;
  }
  void write_values(ValueRange values) override { print_values(values); }
  void write_successor(const Successor& successor) override {
    out_ << "^bb" << labels_[successor];
    if (successor.operands.empty()) return;
    out_ << '(';
    print_values(successor.operands) << " : ";
    print_types(successor.operands) << ')';
  }
  void write_attributes(std::uint64_t written, std::string_view keyword) override {
    if (keyword.empty()) return print_dictionary(current_, true, false, " {", "}", written);
    print_dictionary(current_, true, false, concat(' ', keyword, " {"), "}", written);
  }

  [[gnu::always_inline]] void end_op(Operation op, Form form) {
    if (form == Form::generic) {
      out_.set_generic(true);
      if (op.impl()->has(OpData::has_side)) print_dictionary(op, false, false, " {", "}");
      out_ << " : (";
      print_types(op.operands()) << ") -> ";
      const bool bare = op.num_results() == 1 && !op.result().type().is<FunctionType>();
      if (!bare) out_ << '(';
      print_types(op.results());
      if (!bare) out_ << ')';
    }
    print_location(op.location());
    out_ << '\n';
  }

  void print_generic_head(Operation op) {
    if (op.is_registered()) {
      out_ << '"' << op.name() << '"';
    } else {
      out_.quoted(op.name());
    }
    out_ << '(';
    print_values(op.operands()) << ')';
    if (op.impl()->info->attribute_bytes == 0 && !op.impl()->has(OpData::has_side)) return;
    print_successors(op, "[");
    print_dictionary(op, true, true, " <{", "}>");
  }

  void print_plain_head(Operation op) {
    const OpDescriptor& descriptor = *op.impl()->info->descriptor;
    out_ << op.name();
    if (descriptor.layout.has_segments()) {
      for (const FieldInfo& field : descriptor.fields) {
        if (field.kind != FieldKind::operand) continue;
        const Segment segment = operand_segment(op.impl(), descriptor.layout, field.position);
        const bool group = field.arity != Arity::one;
        out_ << (field.position == 0 ? " " : ", ") << (group ? "(" : "");
        print_values(op.operands().slice(segment.begin, segment.size)) << (group ? ")" : "");
      }
    } else if (const ValueRange operands = op.own_operands(); !operands.empty()) {
      out_ << ' ';
      print_values(operands);
    }
    print_successors(op, " [");
    const bool bare = has_bare_attribute(descriptor);
    if (bare) {
      out_ << ' ';
      print_attribute(descriptor.fields[0], op);
    }
    print_dictionary(op, !bare, false, " {", "}");
    if (op.num_results() == 0) return;
    out_ << " : ";
    print_types(op.results());
  }

  [[gnu::noinline]] void print_function_head(Operation op) {
    const FunctionFields& fields = function_fields(op);
    const FunctionType& type = fields.type.cast<FunctionType>();
    out_ << op.name() << ' ';
    if (fields.visibility) out_ << *fields.visibility << ' ';
    out_ << SymbolRef{fields.name};
    if (op.region().empty()) {
      (out_ << '(').list(type.inputs) << ')';
    } else {
      print_arguments(op.region().front());
    }
    const bool bare = type.results.size() == 1 && !type.results[0].is<FunctionType>();
    if (!type.results.empty())
      (out_ << (bare ? " -> " : " -> (")).list(type.results) << (bare ? "" : ")");
    print_dictionary(op, false, false, " attributes {", "}");
  }

  // Prints an attribute dictionary: the declared attributes if `fields` is set, and the extra ones
  // whose `is_property` equals `properties`. `written` has a bit for each field to leave out.
  void print_dictionary(Operation op, bool fields, bool properties, std::string_view open,
                        std::string_view close, std::uint64_t written = 0) {
    std::string_view before = open;
    const OpDescriptor* descriptor = fields ? op.impl()->info->descriptor : nullptr;
    for (std::size_t i = 0; descriptor != nullptr && i < descriptor->fields.size(); ++i) {
      const FieldInfo& field = descriptor->fields[i];
      if (field.kind != FieldKind::attribute || (written >> i & 1) != 0 || is_left_out(field, op))
        continue;
      out_ << std::exchange(before, ", ") << field.name;
      if (field.attribute->is_unit) continue;
      out_ << " = ";
      print_attribute(field, op);
    }
    if (descriptor != nullptr && properties &&
        (descriptor->layout.has_segments() || descriptor->layout.is_branch)) {
      print_segments(op, *descriptor, before);
    }
    if (extras_of(op) != nullptr) print_extras(op, properties, before);
    if (before.data() != open.data()) out_ << close;
  }

  [[gnu::noinline]] void print_segments(Operation op, const OpDescriptor& descriptor,
                                        std::string_view& before) {
    const auto print_sizes = [&](std::string_view name, const std::vector<std::size_t>& sizes) {
      out_ << std::exchange(before, ", ") << name << " = array<i32" << (sizes.empty() ? "" : ": ");
      out_.list(sizes) << '>';
    };
    std::vector<std::size_t> sizes;
    for (const FieldInfo& field : descriptor.fields) {
      if (field.kind == FieldKind::operand) sizes.push_back(values_of(op, field).size());
    }
    for (const FieldInfo& field : descriptor.fields) {
      if (field.kind != FieldKind::successor || !descriptor.layout.is_branch) continue;
      const Segment all = successors_of(op, field);
      std::vector<std::size_t> of_each;
      sizes.push_back(0);
      for (std::uint32_t i = 0; i < all.size; ++i)
        sizes.back() += of_each.emplace_back(op.successor_operands(all.begin + i).size());
      if (field.arity == Arity::variadic) print_sizes(successor_segments_name(descriptor), of_each);
    }
    if (writes_segments(descriptor.layout)) print_sizes("operandSegmentSizes", sizes);
  }

  [[gnu::noinline]] void print_extras(Operation op, bool properties, std::string_view& before) {
    for (const ExtraAttribute& extra : extra_attributes(op)) {
      if (extra.is_property != properties) continue;
      out_ << std::exchange(before, ", ");
      if (misspelt_field(op.impl()->info->descriptor, extra.name) != nullptr) {
        out_.quoted(extra.name);
      } else {
        out_.name(extra.name);
      }
      if (extra.text != "unit") out_ << " = " << extra.text;
    }
  }

  bool is_left_out(const FieldInfo& field, Operation op) const {
    if (!(out_.generic() ? field.attribute->is_optional : field.attribute->has_default))
      return false;
    return is_default(field, op.impl()->attributes());
  }

  void print_attribute(const FieldInfo& field, Operation op) {
    const std::byte* stored = op.impl()->attributes() + field.position;
    if (field.attribute->is_buffer) {
      const std::size_t size = reinterpret_cast<const Buffer*>(stored)->size();
      if (size > options_.max_buffer_bytes) {
        out_ << "\"<" << size << " bytes>\"";
        return;
      }
    }
    field.attribute->print(out_, stored);
  }

  static std::string_view region_name(Operation op, std::size_t index) {
    const OpDescriptor& descriptor = *op.impl()->info->descriptor;
    std::size_t i = 0;
    while (descriptor.fields[i].kind != FieldKind::region || descriptor.fields[i].position != index)
      ++i;
    return descriptor.fields[i].name;
  }

  void print_successors(Operation op, std::string_view open) {
    for (std::size_t i = 0; i < op.num_successors(); ++i) {
      out_ << (i == 0 ? open : ", ");
      write_successor(out_.generic() ? Successor(op.successor(i)) : Successor::of(op, i));
    }
    if (op.num_successors() > 0) out_ << ']';
  }

  [[gnu::noinline]] void print_label(Block block) {
    indent(open_.size() - 1) << "^bb" << labels_[block];
    out_.set_generic(open_.back().form == Form::generic);
    if (block.num_arguments() > 0) print_arguments(block);
    out_ << ":\n";
  }

  [[gnu::noinline]] void print_arguments(Block block) {
    out_ << '(';
    for (const Value argument : block.arguments()) {
      if (argument.index() > 0) out_ << ", ";
      print_values({argument}) << ": ";
      print_types({argument});
      print_location(argument.location());
    }
    out_ << ')';
  }

  [[gnu::always_inline]] TextWriter& print_values(ValueRange values) {
    char* at = out_.reserve(16 * values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::uint32_t number = numbers_.of(values.unchecked(i));
      if (i > 0) at = std::copy_n(", ", 2, at);
      *at++ = '%';
      at = write_number(at, number);
    }
    out_.commit(at);
    return out_;
  }

  [[gnu::always_inline]] TextWriter& print_types(ValueRange values) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (i > 0) out_ << ", ";
      const Type type = values.unchecked(i).type();
      Spelling& known =
          spellings_[(offset_of(type.impl()) / 16 * 2 + out_.generic()) % spellings_.size()];
      if (known.type != type) [[unlikely]]
        spell(known, type);
      if (known.text.size() <= sizeof known.head) [[likely]] {
        char* at = out_.reserve(sizeof known.head);
        std::memcpy(at, known.head, sizeof known.head);
        out_.commit(at + known.text.size());
      } else {
        out_ << std::string_view(known.text);
      }
    }
    return out_;
  }

  // The cached text of a type.
  struct Spelling {
    Type type;
    std::string text;
    char head[16]{};  // A short text is copied from here, in one move.
  };
  [[gnu::noinline]] void spell(Spelling& spelling, Type type) const {
    TextWriter text(out_.generic());
    spelling = {type, (text << type).take()};
    spelling.text.copy(spelling.head, sizeof spelling.head);
  }

  [[gnu::always_inline]] bool has_location(Location location) const {
    return options_.locations || (location && location.impl()->written);
  }
  [[gnu::always_inline]] void print_location(Location location) {
    if (has_location(location)) [[unlikely]]
      print_known_location(location);
  }
  [[gnu::noinline]] void print_known_location(Location location) {
    out_ << " loc(";
    if (!location) {
      out_ << "unknown";
    } else if (location.impl()->written) {
      out_ << location.impl()->written->text();
    } else {
      out_.quoted(location.name());
      if (location.line() != 0) out_ << ':' << location.line() << ':' << location.column();
    }
    out_ << ')';
  }

  // Indentation is capped, so that the text stays linear in the size of the IR.
  [[gnu::always_inline]] TextWriter& indent(std::size_t depth) {
    constexpr std::size_t widest = 64;
    char* at = out_.reserve(widest);
    std::memset(at, ' ', widest);
    out_.commit(at + std::min(2 * depth, widest));
    return out_;
  }

  TextWriter& out_;
  PrintOptions options_;
  std::vector<Open> open_;
  Operation current_;  // The op whose own syntax is being written.
  std::vector<Piece> pieces_;
  ValueNumbers numbers_;
  SideTable<Block, std::uint32_t> labels_;
  std::array<Spelling, 64> spellings_;
};

}  // namespace graft::detail
