// From a kernel's tokens to its listing.
#include <algorithm>
#include <deque>
#include <ranges>

#include "kernels/emulator/expansions.hpp"
#include "kernels/emulator/module.hpp"
#include "lab/text.hpp"

namespace ulplab::emulator {
namespace {

// A variable stands for its address, and a label for its block's number.
using Scope = std::map<std::string, Operand, std::less<>>;

class Inliner {
 public:
  Inliner(const Module& module, const Routine& kernel)
      : module_(&module), carry_(listing_.new_register(32)), current_(new_block()) {
    Scope outer;
    for (const Declaration& own : declarations_of(kernel.parameters)) {
      listing_.parameters.push_back({listing_.memory.allocate(own.bytes(), false), own.bytes()});
      outer.emplace(own.name, constant(listing_.parameters.back().address));
    }
    run(kernel.body, std::move(outer), Block::end);
  }

  Listing take() { return std::move(listing_); }

 private:
  int new_block() {
    listing_.blocks.emplace_back();
    return static_cast<int>(listing_.blocks.size()) - 1;
  }

  // Ends the current block, and goes on in the block `next`.
  void branch(Operand condition, int taken, int next) {
    Block& block = listing_.blocks[current_];
    block.condition = condition;
    block.taken = taken;
    block.otherwise = current_ = next;
  }

  void emit(Instruction instruction) {
    constexpr size_t most = 1 << 20;
    if (++emitted_ > most) throw NoBits("it has more than {} of PTX", counted(most, "instruction"));
    listing_.blocks[current_].code.push_back(std::move(instruction));
  }

  Operand negated(Operand predicate) {
    const Operand result = listing_.new_register(1);
    emit({"not.pred", {result}, {predicate}});
    return result;
  }

  void run(Cursor body, Scope outer, int after) {
    constexpr size_t deepest = 64;
    if (scopes_.size() > deepest) throw NoBits("recursion is not modelled");
    scopes_.push_back(std::move(outer));
    // A label may be used before it comes.
    for (Cursor ahead = body; !ahead.done();) {
      if (ahead.peek(1) == ":")
        scopes_.back().insert_or_assign(std::string(ahead.peek()), constant(new_block()));
      if (ahead.next() == "{") ahead.inside();
    }
    while (!body.done()) {
      if (body.accept("{")) {
        run(body.inside(), {}, after);
      } else if (body.peek(1) == ":") {
        const auto label = static_cast<int>(named(body.next()).value);
        body.next();
        branch(constant(1), label, label);
      } else if (const Cursor text = body.statement(); !text.peek().starts_with('.')) {
        if (!text.done()) guarded(text, after);
      } else if (text.peek() == ".pragma") {
        if (text.peek(1) == "\"nounroll\"") emit({"rolled"});
      } else {
        for (const Declaration& own : declarations_of(text)) declare(own, scopes_.back());
      }
    }
    scopes_.pop_back();
  }

  void declare(const Declaration& own, Scope& scope) {
    if (own.type.bits == 0) refuse_instruction(fmt::format("the type of {}", own.name));
    for (size_t k = 0; k < own.numbered; ++k)
      scope.insert_or_assign(fmt::format("{}{}", own.name, k), listing_.new_register(own.type.width()));
    if (own.numbered > 0) return;
    if (own.space == ".reg") {
      scope.insert_or_assign(std::string(own.name), listing_.new_register(own.type.width()));
      return;
    }
    u64 address = listing_.memory.allocate(own.bytes(), own.space != ".global" && own.space != ".const");
    scope.insert_or_assign(std::string(own.name), constant(address));
    for (Cursor values = own.values; !values.done();) {
      if (values.accept("{") || values.accept("}") || values.accept(",")) continue;
      listing_.memory.store(address, literal(values, own.type), own.type.width() / 8);
      address += own.type.width() / 8;
    }
  }

  Operand named(std::string_view name) {
    for (const Scope& scope : std::views::reverse(scopes_)) {
      if (const auto found = scope.find(name); found != scope.end()) return found->second;
    }
    if (const auto found = globals_.find(name); found != globals_.end()) return found->second;
    if (const auto found = module_->variables.find(name); found != module_->variables.end()) {
      declare(found->second, globals_);
      return named(name);
    }
    if (name == "_") return listing_.new_register(64);
    if (!is_one_of(name, "%tid.x", "%ctaid.x", "%ntid.x", "%nctaid.x")) refuse_instruction(name);
    // Each thread is alone in its launch, but ptxas does not know that.
    const u64 address = listing_.memory.allocate(4, false);
    listing_.memory.store(address, name.starts_with("%n") ? 1 : 0, 4);
    const Operand value = listing_.new_register(32);
    emit({"ld.param.u32", {value}, {constant(address), constant(0)}});
    return value;
  }

  void add_operand(Cursor& text, const Instruction& instruction, std::vector<Operand>& list) {
    if (text.accept("{")) {
      for (Cursor items = text.inside(); !items.done(); items.accept(","))
        add_operand(items, instruction, list);
    } else if (text.accept("[")) {
      list.push_back(named(text.next()));
      text.accept("+");
      list.push_back(constant(text.peek() == "]" ? 0 : literal(text, {'s', 64})));
      text.expect("]");
    } else if (text.accept("!")) {
      list.push_back(negated(named(text.next())));
    } else if (text.peek().find_first_of("-0123456789") == 0) {
      list.push_back(constant(literal(text, instruction.type())));
    } else {
      list.push_back(named(text.next()));
      if (text.accept("|")) list.push_back(named(text.next()));
    }
  }

  void guarded(Cursor text, int after) {
    Operand guard = constant(1);
    if (text.accept("@")) guard = text.accept("!") ? negated(named(text.next())) : named(text.next());
    Instruction instruction{std::string(text.next())};
    const std::string_view operation = instruction.operation();
    if (is_one_of(operation, "bra", "ret", "exit")) {
      const int target = operation == "bra" ? static_cast<int>(named(text.next()).value) : after;
      branch(guard, operation == "exit" ? Block::end : target, new_block());
      return;
    }
    const int skipped = new_block();
    branch(guard.is_constant() ? constant(0) : negated(guard), skipped, new_block());
    if (operation == "call") {
      call(text, skipped);
    } else {
      plain(std::move(instruction), text);
    }
    branch(constant(1), skipped, skipped);
  }

  void plain(Instruction instruction, Cursor text) {
    for (bool is_first = true; !text.done(); is_first = false) {
      if (!is_first && !text.accept(",")) refuse_instruction(instruction.name);
      add_operand(text, instruction, is_first && text.peek() != "[" ? instruction.to : instruction.from);
    }
    if (is_one_of(instruction.operation(), "addc", "subc", "madc")) instruction.from.push_back(carry_);
    if (instruction.has("cc")) instruction.to.push_back(carry_);
    const auto* const expansion = std::ranges::find(expansions, instruction.name, &Expansion::name);
    if (expansion == expansions.end()) {
      emit(std::move(instruction));
      return;
    }
    const std::vector<std::string_view> tokens = tokens_of(expansion->text);
    Scope operands;
    for (const Operand result : instruction.to) operands.emplace("d", result);
    for (char name = 'a'; const Operand operand : instruction.from)
      operands.emplace(std::string(1, name++), operand);
    run(Cursor(tokens), std::move(operands), Block::end);
  }

  // The callee's parameters are the caller's variables, under other names.
  void call(Cursor text, int after) {
    const Cursor results = text.accept("(") ? text.inside() : Cursor();
    text.accept(",");
    const std::string_view name = text.next();
    const auto callee = module_->routines.find(name);
    if (callee == module_->routines.end()) {
      emit({fmt::format("a call of {}", name)});
      return;
    }
    const Cursor arguments = text.accept(",") && text.accept("(") ? text.inside() : Cursor();
    Scope outer;
    for (auto [formal, actual] :
         {std::pair(callee->second.results, results), {callee->second.parameters, arguments}}) {
      for (const Declaration& own : declarations_of(formal)) {
        if (own.space != ".param") refuse_instruction(fmt::format("a call of {}", name));
        outer.emplace(own.name, named(actual.next()));
        actual.accept(",");
      }
    }
    emit({"parted"});
    run(callee->second.body, std::move(outer), after);
    listing_.blocks[after].code.push_back({"parted"});
  }

  const Module* module_;
  Listing listing_;
  Scope globals_;
  std::deque<Scope> scopes_;
  Operand carry_;
  int current_;
  size_t emitted_ = 0;
};

}  // namespace

Listing listing_of(std::string_view ptx, std::string_view kernel) {
  const std::vector<std::string_view> tokens = tokens_of(ptx);
  const Module module{Cursor(tokens)};
  if (!module.routines.contains(kernel)) throw NoBits("its PTX has no kernel {}", kernel);
  return Inliner(module, module.routines.at(kernel)).take();
}

}  // namespace ulplab::emulator
