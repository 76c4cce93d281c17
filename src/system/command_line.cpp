#include "system/command_line.hpp"

#include <algorithm>
#include <iomanip>
#include <iostream>

namespace graft::cli {

Value flag(bool& target) {
  return {"", [&target](const std::string&) { target = true; }, true};
}

Value text(std::string name, std::string& target) {
  return {std::move(name), [&target](const std::string& word) { target = word; }};
}

Value texts(std::string name, std::vector<std::string>& target) {
  return {std::move(name), [&target](const std::string& word) { target.push_back(word); }, true};
}

Value list_of(Value item) {
  const auto set_each = [set = std::move(item.set)](const std::string& list) {
    std::istringstream words(list);
    for (std::string word; std::getline(words, word, ',');) {
      if (!word.empty()) set(word);
    }
  };
  return {item.name + ",...", set_each, true};
}

Value one_of(const std::vector<std::string>& words, std::function<void(const std::string&)> set) {
  std::string name;
  for (const std::string& word : words) name += (name.empty() ? "" : "|") + word;
  return {name, [=, set = std::move(set)](const std::string& word) {
            if (std::ranges::count(words, word) == 0)
              throw UsageError("expected " + name + ", not '" + word + '\'');
            set(word);
          }};
}

Value one_of(const std::vector<std::string>& words, std::string& target) {
  return one_of(words, [&target](const std::string& word) { target = word; });
}

void CommandLine::option(std::string names, Value value, std::string help) {
  options_.push_back({std::move(names), std::move(value), std::move(help), heading_});
}

void CommandLine::optional(Value value, std::string help) {
  positionals_.push_back({value.name, std::move(value), std::move(help), "Arguments"});
}

void CommandLine::required(Value value, std::string help) {
  optional(std::move(value), std::move(help));
  positionals_.back().is_required = true;
}

void CommandLine::give(Entry& entry, const std::string& word) try {
  if (entry.is_given && !entry.value.repeats) throw UsageError("it is given twice");
  entry.is_given = true;
  entry.value.set(word);
} catch (const UsageError& error) {
  throw UsageError(entry.names + ": " + error.what());
}

CommandLine::Entry& CommandLine::option_named(const std::string& name) {
  for (Entry& entry : options_) {
    if ((',' + entry.names + ',').find(',' + name + ',') != std::string::npos) return entry;
  }
  throw UsageError("there is no option " + name);
}

/// Returns false if the help is asked for.
bool CommandLine::read(const std::vector<std::string>& words) {
  auto positional = positionals_.begin();
  bool options_ended = false;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (options_ended || word->size() < 2 || !word->starts_with('-')) {
      if (positional == positionals_.end()) throw UsageError("'" + *word + "' is not expected");
      give(*positional, *word);
      if (!positional->value.repeats) ++positional;
    } else if (*word == "--") {
      options_ended = true;
    } else if (*word == "-h" || *word == "--help") {
      return false;
    } else {
      // The value may be attached, as in `--level=2` and `-O2`.
      const bool is_long = word->starts_with("--");
      const std::string name = word->substr(0, is_long ? word->find('=') : 2);
      Entry& entry = option_named(name);
      if (entry.value.name.empty()) {
        if (name != *word) throw UsageError(name + " takes no value");
        give(entry, "");
      } else if (*word == name + '=') {
        throw UsageError(name + " needs " + entry.value.name);
      } else if (name != *word) {
        give(entry, word->substr(name.size() + (is_long ? 1 : 0)));
      } else {
        if (++word == words.end()) throw UsageError(name + " needs " + entry.value.name);
        give(entry, *word);
      }
    }
  }
  for (const Entry& entry : positionals_) {
    if (entry.is_required && !entry.is_given) throw UsageError(entry.names + " is required");
  }
  if (check_) check_();
  return true;
}

void CommandLine::print_help() const {
  std::cout << summary_ << "\nUsage: " << command_ << (options_.empty() ? "" : " [OPTIONS]");
  for (const Entry& entry : positionals_) {
    const std::string name = entry.names + (entry.value.repeats ? "..." : "");
    std::cout << ' ' << (entry.is_required ? name : '[' + name + ']');
  }
  std::cout << '\n';
  constexpr std::size_t column = 28;
  std::string heading;
  for (const std::vector<Entry>* entries : {&positionals_, &options_}) {
    for (const Entry& entry : *entries) {
      if (entry.heading != heading) std::cout << '\n' << entry.heading << ":\n";
      heading = entry.heading;
      std::string label = "  " + entry.names + (entries == &options_ ? ' ' + entry.value.name : "");
      if (label.size() >= column) label += '\n' + std::string(column, ' ');
      std::cout << std::left << std::setw(column) << label << entry.help << '\n';
    }
  }
}

std::optional<int> CommandLine::parse(int argc, const char* const* argv) try {
  if (read({argv + std::min(argc, 1), argv + argc})) return std::nullopt;
  print_help();
  return 0;
} catch (const UsageError& error) {
  std::cerr << command_ << ": " << error.what() << "\nRun with --help for more information.\n";
  return wrong_usage;
}

}  // namespace graft::cli
