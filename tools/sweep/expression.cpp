#include "cubesim/tools/sweep/expression.h"

#include <muParser.h>

#include <cmath>

namespace cubesim::sweep {
namespace {

// muParser would take `a = 1` as an assignment, which is always a slip here.
void refuse_assignment(std::string_view text) {
  for (std::size_t at = text.find('='); at != std::string_view::npos; at = text.find('=', at + 1)) {
    const bool ends_operator =
        at > 0 && std::string_view("<>!=").find(text[at - 1]) != std::string_view::npos;
    if (!ends_operator && !text.substr(at).starts_with("=="))
      refuse("'=' would assign; compare with '=='");
  }
}

}  // namespace

Expression::Expression(const Setting& formula,
                       const std::function<double*(const std::string&)>& lookup)
    : parser_(std::make_unique<mu::Parser>()) {
  const auto bad = [&](const std::string& cause) {
    refuse("{}bad expression '{}': {}", formula.prefix(), formula.value, cause);
  };
  try {
    refuse_assignment(formula.value);
    parser_->DefineNameChars("0123456789_.abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
    parser_->DefineOprtChars("%");
    parser_->DefineOprt(
        "%", +[](double a, double b) { return std::fmod(a, b); }, mu::prMUL_DIV);
    parser_->DefineFun(
        "floor", +[](double x) { return std::floor(x); });
    parser_->DefineFun(
        "ceil", +[](double x) { return std::ceil(x); });
    parser_->DefineConst("true", 1);
    parser_->DefineConst("false", 0);
    parser_->SetExpr(formula.value);
    const mu::varmap_type used = parser_->GetUsedVar();
    for (const auto& variable : used) parser_->DefineVar(variable.first, lookup(variable.first));
    parser_->Eval();
    if (parser_->GetNumResults() != 1) refuse("it has several values");
  } catch (const mu::ParserError& error) {
    bad(error.GetMsg());
  } catch (const RequestError& error) {
    bad(error.what());
  }
}

Expression::Expression(Expression&&) noexcept = default;
Expression& Expression::operator=(Expression&&) noexcept = default;
Expression::~Expression() = default;

double Expression::value() const { return parser_->Eval(); }

}  // namespace cubesim::sweep
