#include "experiments/judge/verdict.hpp"

#include <ranges>

#include "experiments/judge/accumulation.hpp"
#include "experiments/judge/matches.hpp"
#include "experiments/measure/clusters.hpp"

namespace ulplab::judge {
namespace {

const char* name_of(Grade grade) { return grade_names.at(static_cast<size_t>(grade)); }

// A narrow result is often saved in a wider file.
Json narrower_format_of(const Array& got) {
  if (got.size() < 4 || got.holds_only(e4m3)) return {};  // Such values fit by chance.
  for (const Format format : {bf16, f16, f32}) {
    if (format.precision() < got.format().precision() && got.holds_only(format))
      return ulplab::name_of(format);
  }
  return {};
}

// As memory that was never written may be.
bool is_all_nan(const Array& got) {
  return std::ranges::all_of(std::views::iota(size_t{0}, got.size()),
                             [&](size_t i) { return is_nan(got[i]); });
}

BoundCheck share_check(std::string source, const Excess& worst) {
  BoundCheck check{.measure = Measure::share, .limit = 1, .source = std::move(source), .observed = 0};
  if (worst.share.empty()) return check;
  check.observed = worst.share.value;
  check.details = {
      {"index", worst.share.index}, {"error", figure(worst.error)}, {"allowed", figure(worst.allowed)}};
  return check;
}

Json group_json(const Group& group) {
  return {{"kind", group.kind},
          {"first", group.first},
          {"spreads", figure(group.spreads)},
          {"allowed", figure(group.allowed)}};
}

// Never empty: without a failing element it has the first of the worst group.
std::vector<u64> worst_of(const Standing& shown) {
  const std::vector<Suspects::Entry> ranked = shown.elements.suspects.ranked();
  std::vector<u64> worst{ranked.empty() ? shown.groups.worst().first : ranked[0].index};
  for (size_t k = 1; k < std::min<size_t>({ranked.size(), shown.elements.beyond, 256}); ++k)
    worst.push_back(ranked[k].index);
  return worst;
}

class Judgement {
 public:
  Judgement(Examination& examination, size_t place, const Problem& problem, const Subject& subject,
            const Terms& terms, Row& row)
      : examination_(&examination),
        place_(place),
        problem_(&problem),
        subject_(&subject),
        terms_(&terms),
        row_(&row),
        steps_(problem.steps(subject.output)),
        further_(problem.further_check(subject.got)) {}

  void give(const Settings& settings) {
    const Standing& fused = standing(false);
    const Examination::Findings& findings = examination_->findings(place_);
    write_measures(findings, settings);
    mismatched_ = row_->special_mismatches > 0;
    if (further_) further_->settle(mismatched_);
    grade_ = best_grade();
    Replays replays(*problem_, *subject_, findings.sampling, terms_->model, meets());
    const Recipe* const match = meets() || is_impossible() ? nullptr : replays.exact_match();
    if (match != nullptr) grade_ = match->eager ? Grade::eager : Grade::fused;

    // The limits that are shown are those of the grade that passed, or else of the one demanded.
    const bool eager = (meets() ? grade_ : terms_->like) == Grade::eager;
    const Standing& shown = eager ? standing(true) : fused;
    std::vector<BoundCheck> checks = checks_of(shown, meets());
    Inquiry inquiry(*problem_, *subject_, terms_->model, terms_->suspects);
    const bool by_limits = meets() && grade_ != Grade::rounded && match == nullptr;
    const bool drifts = by_limits && has_systematic_error(inquiry, shown, replays, checks);
    if (const char* doubt = by_limits && !drifts ? doubt_of(inquiry, shown, replays) : nullptr) {
      row_->details[doubt] = true;
      checks[0].verdict = Verdict::undecided;
      grade_.reset();
    }
    // The rounding of a narrow output hides what a tensor core loses from any limit, but not from a replay.
    accumulation_ = accumulation_of(*problem_, *subject_, replays);
    const bool forbidden =
        by_limits && accumulation_ && accumulation_->is_fault() && accumulation_->recipe->ruled_out;
    if (accumulation_) row_->details["accumulation"] = accumulation_->json();
    if (forbidden) {
      row_->details["accumulation"]["forbidden"] = true;
      checks.push_back(none_of(1, "the sums are added up as was demanded"));
    }
    const Verdict verdict = std::ranges::max(checks, {}, &BoundCheck::verdict).verdict;
    const char* diagnosis = verdict == Verdict::undecided ? "undecided" : "explained";
    if (verdict == Verdict::fail) diagnosis = checks[1].verdict == Verdict::fail ? "impossible" : "poor";
    const bool within = !shown.fails() || meets();
    Json& details = row_->details;
    details.update({{"grade", grade_ ? Json(name_of(*grade_)) : Json()},
                    {"truth", findings.estimated ? "estimated" : "proven"},
                    {"diagnosis", diagnosis},
                    {"margin", honest_margin},
                    {"honest_share", figure(checks[drifts ? 2 : 0].observed.value_or(shown.share()))},
                    {"proven_share", figure(checks[1].observed)},
                    {"beyond", within ? 0 : shown.elements.beyond},
                    {"blind", shown.elements.blind},
                    {"clusters", within ? Json::array() : clusters_json(shown.elements.suspects, shape())},
                    {"fits_in", within ? Json() : narrower_format_of(subject_->got)}});
    if (!within)
      details["heat"] = (shown.elements.beyond > 0 ? shown.elements.heat : shown.groups.heat()).json();
    if (!within && shown.elements.beyond == 0) details["group"] = group_json(shown.groups.worst());
    if (within && !meets() && !has_power(shown)) details["no_power"] = power_json(shown);
    if (steps_.picks && verdict == Verdict::undecided) details["near_tie"] = true;
    if (!steps_.opaque.empty()) details["opaque"] = steps_.opaque;

    details.update(replays.study(shown, terms_->tolerance, verdict == Verdict::pass));
    if (verdict == Verdict::fail) settings.progress("looking for the cause", 0);
    write_causes(inquiry, shown, replays, within && !drifts && !forbidden, verdict == Verdict::fail);
    if (verdict == Verdict::fail && !within && !mismatched_)
      details["passes_with"] = choices_that_pass(details["causes"], worst_of(shown)[0]);
    details["audited"] = problem_->audited;
    if (row_->bounds.empty()) row_->bounds = std::move(checks);
  }

 private:
  [[nodiscard]] const Extents& shape() const { return problem_->shapes[subject_->output]; }
  [[nodiscard]] bool meets() const { return grade_ && *grade_ <= terms_->like; }
  [[nodiscard]] bool has_power(const Standing& found) const { return further_ || found.has_power(); }

  const Standing& standing(bool eager) {
    return examination_->standings(terms_->model.at_grade(eager && steps_.narrow))[place_];
  }

  // For every conforming recipe too.
  bool is_impossible() {
    return mismatched_ ||
           (problem_->bounds_recipes && standing(terms_->model.eager).elements.proven.share.value > 1);
  }

  // A limit around a place would also let in every place between two that tie.
  [[nodiscard]] bool passes(const Standing& found) const {
    return !steps_.picks && !found.fails() && found.elements.open == 0 && has_power(found);
  }

  // It then fails one more check. A conforming recipe's very bits have none.
  bool has_systematic_error(Inquiry& inquiry, const Standing& shown, Replays& replays,
                            std::vector<BoundCheck>& checks) {
    if (!shown.screened || (!shown.model.eager && !steps_.narrow_factors && !terms_->model.operands))
      return false;
    const Screened& screened = inquiry.screen(shown.screened->window, shown.screened->known);
    row_->details["screened"] = {{"elements", shown.screened->window.count}, {"changes", screened.tried}};
    if (screened.drifts.empty() || replays.exact_match() != nullptr) return false;
    row_->details["systematic"] = {{"spreads", figure(screened.drifts[0].spreads)},
                                   {"allowed", systematic_spreads}};
    checks.push_back({.measure = Measure::share,
                      .limit = 1,
                      .source = "no error is systematic",
                      .observed = screened.drifts[0].spreads / systematic_spreads,
                      .verdict = Verdict::fail});
    return true;
  }

  // The field of the record that says why a pass by these limits would mean too little, if it would.
  const char* doubt_of(const Inquiry& inquiry, const Standing& shown, Replays& replays) const {
    // Noise may flip so many codes that it is as large as the quantisation. Only the very roundings tell.
    if (steps_.blurs_codes && grade_ == Grade::eager && !inquiry.follows_as_written()) return "blurred_codes";
    const bool is_coarse = steps_.fp8_sums && !terms_->model.accumulate && !terms_->model.operands &&
                           grade_ == Grade::fused && needs_replay(shown, row_->format);
    return is_coarse && !is_near_a_replay(*problem_, *subject_, shown, replays) ? "coarse_unit" : nullptr;
  }

  bool passes_in_unit() {
    return !mismatched_ &&
           !examination_->standings({terms_->model.eager && steps_.narrow, terms_->model.operands})[place_]
                .fails();
  }

  // A faulty recipe that gives the output's bits is a cause too, if those are enough to mean something.
  void write_causes(const Inquiry& inquiry, const Standing& shown, Replays& replays, bool explained,
                    bool fails) {
    const bool faulty = fails && !explained;
    constexpr u64 least_bits = 24;
    const std::vector<u64> worst = worst_of(shown);
    // It is known only of the first elements, and a fault elsewhere is not its doing.
    const bool is_cause = accumulation_ && accumulation_->is_fault() && passes_in_unit();
    std::optional<Json> searched;
    if (faulty && is_cause) searched.emplace(Json::array({accumulation_.value().cause()}));
    if (faulty && !is_cause) searched = inquiry.causes(worst);
    Json causes = searched.value_or(Json::array());
    // The fault may come on top of roundings that the demanded grade does not allow either.
    if (searched && causes.empty() && !terms_->model.eager && steps_.narrow && standing(true).fails()) {
      causes = Inquiry(*problem_, *subject_, standing(true).model, terms_->suspects)
                   .causes(worst)
                   .value_or(causes);
      for (Json& cause : causes)
        cause["text"] = cause.value("text", "") + "; and it then has only the grade eager";
    }
    const Hints hints{searched.has_value(), {row_->format, steps_.narrowest.value_or(f64), f32}};
    const Matches matches = matches_of(replays, subject_->got, shown, *row_, explained,
                                       causes.empty() ? std::optional(hints) : std::nullopt);
    const bool are_telling = !matches.faults.empty() && !is_all_nan(subject_->got) &&
                             matches.list[0]["elements"].get<u64>() * row_->format.precision() >= least_bits;
    const bool is_better = causes.empty() || causes[0]["explained"] < 0.99;
    // An accumulator that has stalled on like terms looks just like a factor.
    const bool may_stall = !is_better && causes[0]["kind"] == "factor" &&
                           std::ranges::any_of(matches.faults, [](const Recipe* recipe) {
                             return std::string_view(recipe->kind) == "accumulator";
                           });
    if (faulty && are_telling && !is_cause && (is_better || may_stall)) {
      const Json others = std::exchange(causes, Json::array());
      for (const Recipe* const recipe : matches.faults) {
        causes.push_back({{"kind", recipe->kind},
                          {"step", nullptr},
                          {"text", "as with " + recipe->name},
                          {"explained", 1.0},
                          {"elements", matches.list[0]["elements"]}});
        if (recipe->format) causes.back()["format"] = ulplab::name_of(*recipe->format);
      }
      if (may_stall) causes.push_back(others[0]);
    }
    row_->details.update({{"causes", causes}, {"matches", matches.list}});
  }

  void write_measures(const Examination::Findings& findings, const Settings& settings) {
    const Measured& measured = findings.measured.value();
    measured.write(*row_);
    row_->bounds = measured.bounds(settings, *row_);
    row_->details.update(
        {{"shape", shape()},
         {"median_ulp", figure(measured.median_ulp)},
         {"histogram", histogram_json(measured.tallied.histogram)},
         {"not_finite", measured.tallied.not_finite},
         {"confirmed", measured.tallied.confirmed},
         {"condition",
          figure(row_->worst ? problem_->condition(subject_->output, row_->worst->index.value_or(0))
                             : std::nullopt)}});
  }

  std::optional<Grade> best_grade() {
    if (mismatched_) return std::nullopt;
    // An estimate is made in binary64, so where that grade cannot tell, it may be as wrong as the output.
    const bool doubtful =
        examination_->findings(place_).estimated && row_->format == f64 && !has_power(standing(false));
    if (row_->misrounded + row_->undecided == 0 && !doubtful) return Grade::rounded;
    if (further_ && further_->verdict == Verdict::fail) return std::nullopt;
    if (passes(standing(false))) return Grade::fused;
    return passes(standing(true)) ? std::optional(Grade::eager) : std::nullopt;
  }

  // An output that passes by its bits sets its own limits.
  [[nodiscard]] std::vector<BoundCheck> checks_of(const Standing& shown, bool met) const {
    const bool exactly = terms_->like == Grade::rounded;
    const Grade noisy = shown.model.eager || (!met && terms_->model.eager) ? Grade::eager : Grade::fused;
    const char* const grade = name_of(exactly ? Grade::rounded : noisy);
    std::vector checks{share_check(fmt::format("the limits of the grade {}", grade),
                                   exactly ? shown.elements.rounding : shown.elements.limit),
                       share_check("the proven bound", shown.elements.proven)};
    if (!exactly && shown.elements.beyond == 0)
      checks[0].observed = larger(checks[0].observed.value_or(0), shown.groups.worst().share());
    for (BoundCheck& check : checks) {
      if (met) check.observed = smaller(check.observed.value_or(0), 1.0);
      check.settle(mismatched_, !met && (&check == checks.data() || shown.elements.open > 0));
    }
    if (exactly) checks.push_back(none_of(row_->misrounded, "no element is misrounded"));
    if (further_ && (!met || further_->verdict == Verdict::pass)) checks.push_back(*further_);
    // An opaque step has no error model, so any error may be its own.
    for (BoundCheck& check : checks) {
      if (check.verdict == Verdict::fail && !steps_.opaque.empty())
        check = {.measure = check.measure,
                 .limit = check.limit,
                 .domain = "all but opaque steps",
                 .source = check.source,
                 .verdict = Verdict::undecided,
                 .details = check.details};
    }
    return checks;
  }

  static Json power_json(const Standing& shown) {
    const Group& group = shown.groups.blindest();
    return {{"kind", group.kind},
            {"first", group.first},
            {"limit", figure(shown.groups.blind_limit())},
            {"typical", figure(shown.typical_size())}};
  }

  // The mildest format for each option under which the output would pass. A coarse choice explains nearly any
  // small error, so one counts only if the error comes near its limits, and has no cause of another kind.
  Json choices_that_pass(const Json& causes, u64 worst) {
    constexpr double least_spreads = 0.1;
    const Model& model = terms_->model;
    Json found = Json::object();
    const auto attempt = [&](const char* option, graph::Type Model::* choice,
                             const std::vector<Format>& narrower) {
      for (const Format format : narrower) {
        Model other = model.at_grade(model.eager && steps_.narrow);
        other.*choice = format;
        if (Inquiry(*problem_, *subject_, other, {}).fails_by_far(worst)) continue;
        const Standing& then = examination_->standings(other)[place_];
        if (then.fails()) continue;
        if (passes(then) && is_finite(then.typical_size()) && then.groups.whole().spreads > least_spreads)
          found[option] = ulplab::name_of(format);
        return;
      }
    };
    const std::string kind = causes.empty() ? "rounding" : causes[0]["kind"];
    if (terms_->like == Grade::rounded || (kind != "rounding" && kind != "accumulator")) return found;
    // Rounding to bf16 may pass for truncation to TF32, but that advice would hide the cause.
    const bool is_bf16 = !causes.empty() && causes[0].value("format", "") == "bf16";
    if (steps_.wide_factors && !model.operands)
      attempt("operands", &Model::operands, is_bf16 ? std::vector{bf16} : std::vector{tf32, bf16});
    // Hardware accumulates in the inputs' own 16 bits, or FP8 in f16.
    const Format input = steps_.narrowest.value_or(f64);
    if (steps_.sums && !model.accumulate && found.empty() && input.bits() <= 16)
      attempt("accumulate", &Model::accumulate, {input.bits() == 16 ? input : f16});
    return found;
  }

  Examination* examination_;
  size_t place_;
  const Problem* problem_;
  const Subject* subject_;
  const Terms* terms_;
  Row* row_;
  Steps steps_;
  std::optional<BoundCheck> further_;
  std::optional<Grade> grade_;
  std::optional<Accumulation> accumulation_;
  bool mismatched_ = false;
};

}  // namespace

void judge_subject(Examination& examination, size_t place, const Problem& problem, const Subject& subject,
                   const Terms& terms, const Settings& settings, Row& row) {
  Judgement(examination, place, problem, subject, terms, row).give(settings);
}

}  // namespace ulplab::judge
