//===- Record.cpp - A decision as it travels inside compiler output -------===//

#include "decision/Record.h"
#include "decision/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/JSON.h"

using namespace llvm;

namespace pydevmap {
namespace {

constexpr size_t MaxDescribedSteps = 6;

json::Value textOrNull(const std::optional<std::string> &Bytes) {
  return Bytes ? asUTF8(*Bytes) : nullptr;
}

json::Value choiceValue(const Knob &Kind, StringRef Choice) {
  int64_t Count;
  if (!Kind.Unit.empty() && to_integer(Choice, Count, 10))
    return Count;
  return asUTF8(Choice);
}

json::Value ruleValue(const Knob &Kind, ArrayRef<Step> Rule) {
  if (Rule.empty())
    return nullptr;
  json::Array Steps;
  for (const Step &S : Rule) {
    json::Object Fields{{"decision", choiceValue(Kind, S.Choice)}};
    for (const auto &[Size, Bound] : S.Bounds)
      Fields["max_" + Size] = Bound;
    if (S.Abstained)
      Fields["abstained"] = asUTF8(*S.Abstained);
    Steps.push_back(std::move(Fields));
  }
  return Steps;
}

/// A reader of the first release would take a step with another bound to match
/// everything.
bool isExtended(const Knob &Kind, ArrayRef<Step> Rule) {
  return any_of(Rule, [&](const Step &S) {
    return any_of(make_first_range(S.Bounds), [&](StringRef Size) {
      return !is_contained({"transfer", "wgsize", "iterations"}, Size) ||
             is_contained(Kind.MoreSizes, Size);
    });
  });
}

std::optional<std::string> reasonsInWords(const Decision &D) {
  if (D.isTrusted())
    return std::nullopt;
  return join(map_range(D.Abstains,
                        [](const Reason &Why) { return StringRef(Why.Text); }),
              "; ");
}

} // namespace

std::string toJson(const Record &R) {
  const Description &K = *R.About;
  const Decision &D = R.Made;
  std::string Text;
  raw_string_ostream Stream(Text);
  json::OStream Out(Stream);
  Out.object([&] {
    Out.attribute("id", asUTF8(K.Id));
    Out.attribute("kind", R.Kind->Name);
    Out.attribute("function", asUTF8(K.Name));
    Out.attribute("file", asUTF8(K.File));
    Out.attribute("line", K.Line);
    if (K.WrittenAt)
      Out.attribute("written_at", asUTF8(*K.WrittenAt));
    Out.attribute("hash", K.Hash);
    Out.attribute("model", R.Model.empty() ? nullptr : asUTF8(R.Model));
    Out.attribute("decision",
                  D.Choice ? choiceValue(*R.Kind, *D.Choice) : nullptr);
    Out.attribute("confidence", D.Confidence);
    if (isExtended(*R.Kind, D.Rule)) {
      Step Unknown{{},
                   D.Rule.back().Choice,
                   "the rule bounds other sizes: see extended_rule"};
      Out.attribute("rule", ruleValue(*R.Kind, Unknown));
      Out.attribute("extended_rule", ruleValue(*R.Kind, D.Rule));
    } else {
      Out.attribute("rule", ruleValue(*R.Kind, D.Rule));
    }
    Out.attribute("abstained", textOrNull(reasonsInWords(D)));
    if (!D.isTrusted())
      Out.attribute("reasons",
                    json::Array(map_range(D.Abstains, [](const Reason &Why) {
                      return Reason::Names[Why.Kind];
                    })));
    if (D.IsPriced)
      Out.attribute("priced", true);
    Out.attribute("applied", R.Applied);
    constexpr const char *Modes[] = {"annotate", "apply", "measure"};
    if (R.Action)
      Out.attribute("mode", Modes[int(*R.Action)]);
    if (R.Trusts == Trust::Force)
      Out.attribute("force", true);
    for (const json::Object::value_type *Field :
         json::sortedElements(R.Details))
      if (!Field->second.getAsNull())
        Out.attribute(Field->first, Field->second);
  });
  return Text;
}

std::string encodeRecord(const Record &R) {
  std::string Record = RecordPrefix;
  for (char Byte : toJson(R))
    if (Byte == '"')
      Record += '\'';
    else if (isAlnum(Byte) || StringRef(" _.,:{}[]()#/+=<>-").contains(Byte))
      Record += Byte;
    else
      Record += '%' + toHex(StringRef(&Byte, 1));
  return Record + ';';
}

std::string describe(const Record &R) {
  const Decision &D = R.Made;
  auto Named = [&](const std::string &Choice) {
    if (R.Kind->Unit.empty() || !isDigit(Choice[0]))
      return Choice;
    return Choice + " " + R.Kind->Unit.str() + (Choice == "1" ? "" : "s");
  };
  std::string Text;
  raw_string_ostream Out(Text);
  Out << R.About->Id << ": ";
  if (D.Choice)
    Out << Named(*D.Choice);
  else if (D.Rule.empty())
    Out << "no decision";
  ListSeparator Else(", else ");
  for (const Step &S : ArrayRef(D.Rule).take_front(MaxDescribedSteps)) {
    Out << Else << Named(S.Choice) << (S.Abstained ? " (abstained)" : "");
    ListSeparator And(" and");
    Out << (S.Bounds.empty() ? "" : " if");
    for (const auto &[Size, Bound] : S.Bounds)
      Out << And << ' ' << Size << " <= " << Bound;
  }
  if (D.Rule.size() > MaxDescribedSteps)
    Out << ", and " << D.Rule.size() - MaxDescribedSteps << " more steps";
  if (R.Details.get("residency"))
    for (const Step &S : D.Rule)
      if (S.Abstained)
        Out << "; " << *S.Abstained;
  if (!R.Model.empty()) {
    Out << " (" << R.Model;
    if (D.Confidence)
      Out << format(", confidence %.2f", *D.Confidence);
    Out << (R.Applied ? ", applied)" : ")");
  }
  if (!D.isTrusted())
    Out << "; abstained: " << *reasonsInWords(D);
  return Text;
}

} // namespace pydevmap
