//===- Record.cpp - A decision as it travels inside compiler output -------===//

#include "decision/Record.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/JSON.h"

using namespace llvm;

namespace pydevmap {
namespace {

constexpr size_t MaxDescribedSteps = 6;

json::Value text(StringRef Bytes) {
  return json::isUTF8(Bytes) ? Bytes.str() : json::fixUTF8(Bytes);
}

json::Value textOrNull(const std::optional<std::string> &Bytes) {
  return Bytes ? text(*Bytes) : nullptr;
}

json::Value choiceValue(Kind Question, StringRef Choice) {
  int64_t Count;
  if (Question == Kind::Threads && to_integer(Choice, Count, 10))
    return Count;
  return text(Choice);
}

json::Value ruleValue(Kind Question, ArrayRef<Step> Rule) {
  if (Rule.empty())
    return nullptr;
  json::Array Steps;
  for (const Step &S : Rule) {
    json::Object Fields{{"decision", choiceValue(Question, S.Choice)}};
    for (const auto &[Size, Bound] : S.Bounds)
      Fields["max_" + Size] = Bound;
    if (S.Abstained)
      Fields["abstained"] = text(*S.Abstained);
    Steps.push_back(std::move(Fields));
  }
  return Steps;
}

std::string toJson(const Decision &D) {
  const Kernel &K = *D.About;
  const Verdict &V = D.Answer;
  std::string Text;
  raw_string_ostream Stream(Text);
  json::OStream Out(Stream);
  Out.object([&] {
    Out.attribute("id", text(K.Id));
    Out.attribute("kind", kindName(K.Question));
    Out.attribute("function", text(K.Name));
    Out.attribute("file", text(K.File));
    Out.attribute("line", K.Line);
    Out.attribute("hash", K.Hash);
    Out.attribute("model", D.Model.empty() ? nullptr : text(D.Model));
    Out.attribute("decision",
                  V.Choice ? choiceValue(K.Question, *V.Choice) : nullptr);
    Out.attribute("confidence", V.Confidence);
    Out.attribute("rule", ruleValue(K.Question, V.Rule));
    Out.attribute("abstained", textOrNull(V.Abstained));
    Out.attribute("applied", D.Applied);
  });
  return Text;
}

} // namespace

std::string encodeRecord(const Decision &D) {
  std::string Record = RecordPrefix;
  for (char Byte : toJson(D))
    if (Byte == '"')
      Record += '\'';
    else if (isAlnum(Byte) || StringRef(" _.,:{}[]()#/+=<>-").contains(Byte))
      Record += Byte;
    else
      Record += '%' + toHex(StringRef(&Byte, 1));
  return Record + ';';
}

std::string describe(const Decision &D) {
  const Verdict &V = D.Answer;
  auto Named = [&](const std::string &Choice) {
    if (D.About->Question == Kind::Device)
      return Choice;
    return Choice + (Choice == "1" ? " thread" : " threads");
  };
  std::string Text;
  raw_string_ostream Out(Text);
  Out << D.About->Id << ": ";
  if (V.Choice)
    Out << Named(*V.Choice);
  else if (V.Rule.empty())
    Out << "no decision";
  ListSeparator Else(", else ");
  for (const Step &S : ArrayRef(V.Rule).take_front(MaxDescribedSteps)) {
    Out << Else << Named(S.Choice) << (S.Abstained ? " (abstained)" : "");
    ListSeparator And(" and");
    Out << (S.Bounds.empty() ? "" : " if");
    for (const auto &[Size, Bound] : S.Bounds)
      Out << And << ' ' << Size << " <= " << Bound;
  }
  if (V.Rule.size() > MaxDescribedSteps)
    Out << ", and " << V.Rule.size() - MaxDescribedSteps << " more steps";
  if (!D.Model.empty()) {
    Out << " (" << D.Model;
    if (V.Confidence)
      Out << format(", confidence %.2f", *V.Confidence);
    Out << (D.Applied ? ", applied)" : ")");
  }
  if (V.Abstained)
    Out << "; abstained: " << *V.Abstained;
  return Text;
}

} // namespace pydevmap
