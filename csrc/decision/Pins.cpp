//===- Pins.cpp - Decisions that a person has fixed in a JSON file --------===//

#include "decision/Pins.h"
#include "decision/FileLimits.h"
#include "decision/JsonNesting.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <cmath>
#include <set>

using namespace llvm;

namespace pydevmap {
namespace {

constexpr unsigned MaxNesting = 32;

Error fail(const Twine &Cause) { return createStringError(Cause); }

Error within(const Twine &Place, Error Cause) {
  return fail(Place + ": " + toString(std::move(Cause)));
}

/// Editors on Windows add a byte order mark, and PowerShell's `>` writes
/// UTF-16.
Expected<std::string> decodeText(StringRef Bytes) {
  std::string Wide = Bytes.str();
  if (Bytes.size() >= 2 && (Bytes[0] == 0) != (Bytes[1] == 0))
    Wide.insert(0, Bytes[0] ? "\xff\xfe" : "\xfe\xff");
  ArrayRef<char> Units(Wide.data(), Wide.size());
  if (!hasUTF16ByteOrderMark(Units)) {
    Bytes.consume_front("\xef\xbb\xbf");
    return Bytes.str();
  }
  std::string Text;
  if (!convertUTF16ToUTF8String(Units, Text))
    return fail("damaged UTF-16 text; save the file as UTF-8");
  return Text;
}

/// An object's members that are not null, by lower-case name.
using Members = std::map<std::string, const json::Value *>;

Expected<Members> membersOf(const json::Value &Value) {
  const json::Object *Object = Value.getAsObject();
  if (!Object)
    return fail("expected an object in { }");
  Members Result;
  for (const auto &Member : *Object) {
    std::string Name = StringRef(Member.first).trim().lower();
    if (!Member.second.getAsNull() &&
        !Result.emplace(Name, &Member.second).second)
      return fail("\"" + Name + "\" is given twice");
  }
  return Result;
}

const json::Value *member(const Members &Object, const char *Name) {
  auto Found = Object.find(Name);
  return Found == Object.end() ? nullptr : Found->second;
}

Error readText(const Members &Object, const char *Name, std::string &Text) {
  if (const json::Value *Value = member(Object, Name)) {
    if (!Value->getAsString())
      return fail("\"" + Twine(Name) + "\" must be text");
    Text = Value->getAsString()->trim().str();
  }
  return Error::success();
}

/// Accepts 4, 4.0 and "4".
std::optional<uint64_t> wholeNumber(const json::Value &Value) {
  if (auto Text = Value.getAsString()) {
    uint64_t Number;
    if (Text->trim().getAsInteger(10, Number))
      return std::nullopt;
    return Number;
  }
  if (auto Number = Value.getAsUINT64())
    return Number;
  auto Real = Value.getAsNumber();
  if (Real && *Real >= 0 && *Real < 0x1p64 && *Real == std::floor(*Real))
    return static_cast<uint64_t>(*Real);
  return std::nullopt;
}

/// Reads a choice. Where nothing else has told Kind, the first one does.
Expected<std::string> readChoice(const json::Value &Value, const Knob *&Kind) {
  std::optional<uint64_t> Number = wholeNumber(Value);
  std::string Text =
      Number ? utostr(*Number) : Value.getAsString().value_or("").trim().str();
  // From the back, since any word could name a device.
  for (const Knob *Candidate : reverse(knobs()))
    if (!Kind && Candidate->readChoice(Text))
      Kind = Candidate;
  if (!Kind)
    Kind = knobs().back();
  if (std::optional<std::string> Choice = Kind->readChoice(Text))
    return *Choice;
  return fail(Kind->ChoiceHint);
}

Expected<Step> readStep(const json::Value &Value, const Knob *&Kind) {
  Expected<Members> Object = membersOf(Value);
  if (!Object)
    return Object.takeError();
  const json::Value *Chosen = member(*Object, "decision");
  if (!Chosen)
    return fail("no \"decision\"");
  Step Result;
  if (Error Bad = readChoice(*Chosen, Kind).moveInto(Result.Choice))
    return Bad;
  for (const auto &[Name, Field] : *Object) {
    if (Name == "decision" || Name == "confidence")
      continue;
    if (Name == "abstained") {
      if (Error Bad =
              readText(*Object, "abstained", Result.Abstained.emplace()))
        return Bad;
      continue;
    }
    StringRef Size = Name;
    if (!Size.consume_front("max_") || (!is_contained(Kind->SizeNames, Size) &&
                                        !is_contained(Kind->MoreSizes, Size)))
      return fail("unknown bound \"" + Name + "\"; expected max_" +
                  join(Kind->SizeNames, " or max_"));
    std::optional<uint64_t> Bound = wholeNumber(*Field);
    if (!Bound)
      return fail("\"" + Name + "\" must be a whole number, 0 or more");
    Result.Bounds[Size.str()] = *Bound;
  }
  return Result;
}

Expected<std::vector<Step>> readRule(const json::Value &Value,
                                     const Knob *&Kind) {
  const json::Array *Steps = Value.getAsArray();
  if (!Steps || Steps->empty())
    return fail("\"rule\" must be a list of one or more steps");
  std::vector<Step> Rule;
  for (const json::Value &Item : *Steps) {
    std::string Place = "step " + std::to_string(Rule.size() + 1);
    if (!Rule.empty() && Rule.back().Bounds.empty())
      return fail(Place + " is never reached: the step before has no bound");
    Expected<Step> Next = readStep(Item, Kind);
    if (!Next)
      return within(Place, Next.takeError());
    Rule.push_back(std::move(*Next));
  }
  if (!Rule.back().Bounds.empty())
    Rule.push_back({{}, Rule.back().Choice, "beyond the pinned rule"});
  return Rule;
}

const json::Value *ruleOf(const Members &Object) {
  const json::Value *Extended = member(Object, "extended_rule");
  return Extended ? Extended : member(Object, "rule");
}

/// Whether the first choice is one of the two that a target construct has.
bool namesSide(const Members &Object) {
  if (const json::Value *Chosen = member(Object, "decision"))
    return is_contained({"cpu", "gpu"},
                        Chosen->getAsString().value_or("").trim().lower());
  const json::Array *Steps =
      ruleOf(Object) ? ruleOf(Object)->getAsArray() : nullptr;
  if (!Steps || Steps->empty())
    return false;
  std::optional<Members> First = expectedToOptional(membersOf(Steps->front()));
  return First && member(*First, "decision") && namesSide(*First);
}

/// What a pin is about, where its "kind" or its file's extension tells.
Expected<const Knob *> statedKind(const Members &Object, StringRef Id) {
  std::string Stated;
  if (Error Bad = readText(Object, "kind", Stated))
    return Bad;
  if (const Knob *Named = findKnob(StringRef(Stated).lower()))
    return Named;
  if (!Stated.empty())
    return fail("\"kind\" must be " + knobNames());
  if (namesSide(Object))
    return findKnob("device");
  std::string Suffix = sys::path::extension(Id.split(':').first).lower();
  for (const Knob *Each : knobs())
    if (is_contained(Each->Suffixes, Suffix))
      return Each;
  return nullptr;
}

Error readDecision(const Members &Object, Pin &Result) {
  if (const json::Value *Force = member(Object, "force")) {
    if (!Force->getAsBoolean())
      return fail("\"force\" must be true or false, without quotes");
    Result.Force = *Force->getAsBoolean();
  }
  const Knob *&Kind = Result.Kind;
  if (Error Bad = statedKind(Object, Result.Id).moveInto(Kind))
    return Bad;
  // The decision wins: people set it in a report and leave the old rule.
  if (const json::Value *Chosen = member(Object, "decision")) {
    if (Error Bad = readChoice(*Chosen, Kind).moveInto(Result.Made.Choice))
      return Bad;
  } else if (const json::Value *Rule = ruleOf(Object)) {
    if (Error Bad = readRule(*Rule, Kind).moveInto(Result.Made.Rule))
      return Bad;
  } else {
    return fail("needs a \"decision\" or a \"rule\"");
  }
  return Error::success();
}

/// Returns no pin for a reported kernel that no model could answer for.
Expected<std::optional<Pin>> readPin(const json::Value &Value, size_t Number) {
  std::string Place = "pin " + std::to_string(Number);
  Expected<Members> Object = membersOf(Value);
  if (!Object)
    return within(Place, Object.takeError());
  Pin Result;
  Result.Position = Number - 1;
  for (auto [Name, Text] : {std::pair{"id", &Result.Id},
                            {"file", &Result.File},
                            {"hash", &Result.Hash}})
    if (Error Bad = readText(*Object, Name, *Text))
      return within(Place, std::move(Bad));
  if (!StringRef(Result.Id).contains(':'))
    return fail(Place + ": needs an \"id\" as `pydevmap report` prints it, "
                        "such as \"blur.c:smooth#0\"");
  Result.Hash = StringRef(Result.Hash).lower();
  if (member(*Object, "abstained") && !member(*Object, "decision") &&
      !ruleOf(*Object))
    return std::nullopt;
  if (Error Bad = readDecision(*Object, Result))
    return within(Place + " (" + Result.Id + ")", std::move(Bad));
  return Result;
}

Expected<const json::Array *> listOfPins(const json::Value &Root) {
  if (Root.getAsArray())
    return Root.getAsArray();
  Expected<Members> Object = membersOf(Root);
  if (!Object)
    return Object.takeError();
  const json::Value *Schema = member(*Object, "schema");
  if (Schema && wholeNumber(*Schema) != 1u)
    return fail("unknown \"schema\"; this pydevmap reads schema 1");
  const json::Value *List = member(*Object, "decisions");
  if (!List || !List->getAsArray())
    return fail("needs a \"decisions\" list, as `pydevmap report --json` "
                "prints");
  return List->getAsArray();
}

bool agree(const Pin &A, const Pin &B) {
  auto SameStep = [](const Step &X, const Step &Y) {
    return X.Bounds == Y.Bounds && X.Choice == Y.Choice &&
           X.Abstained.has_value() == Y.Abstained.has_value();
  };
  return A.Force == B.Force && A.Made.Choice == B.Made.Choice &&
         std::equal(A.Made.Rule.begin(), A.Made.Rule.end(), B.Made.Rule.begin(),
                    B.Made.Rule.end(), SameStep);
}

Expected<std::vector<Pin>> readPins(StringRef Text, bool &DefersToModel) {
  if (Text.trim().empty())
    return fail("the pin file is empty");
  if (!json::isUTF8(Text))
    return fail("not UTF-8 text; save the file as UTF-8");
  if (nestsTooDeeply(Text, MaxNesting))
    return fail("JSON nested more than " + Twine(MaxNesting) + " deep");
  Expected<json::Value> Root = json::parse(Text);
  if (!Root)
    return fail("not valid JSON " + toString(Root.takeError()));
  Expected<const json::Array *> List = listOfPins(*Root);
  if (!List)
    return List.takeError();
  if (const json::Value *Rest =
          Root->getAsObject() ? Root->getAsObject()->get("unpinned") : nullptr;
      Rest && !Rest->getAsNull()) {
    if (Rest->getAsString() != "model")
      return fail("\"unpinned\" must be \"model\", or be left out");
    DefersToModel = true;
  }

  std::vector<Pin> Entries;
  size_t Number = 0;
  for (const json::Value &Item : **List) {
    Expected<std::optional<Pin>> Next = readPin(Item, ++Number);
    if (!Next)
      return Next.takeError();
    if (*Next)
      Entries.push_back(std::move(**Next));
  }
  auto Key = [](const Pin &P) {
    return std::tie(P.Id, P.File, P.Hash, P.Kind->Name);
  };
  llvm::sort(Entries,
             [&](const Pin &A, const Pin &B) { return Key(A) < Key(B); });
  for (size_t I = 1; I < Entries.size(); ++I)
    if (Key(Entries[I - 1]) == Key(Entries[I]) &&
        !agree(Entries[I - 1], Entries[I]))
      return fail(Entries[I].Id + " is pinned twice, with different answers");
  return Entries;
}

using Components = std::vector<std::string>;

/// Drops "." and "..", which depend on the folder that the build ran in.
Components components(StringRef Path) {
  Components Result;
  SmallVector<StringRef> Parts;
  SplitString(Path, Parts, "/\\");
  for (StringRef Part : Parts) {
    if (Part != "." && Part != "..")
      Result.push_back(Part.str());
    else if (Part == ".." && !Result.empty())
      Result.pop_back();
  }
  return Result;
}

Components absoluteComponents(StringRef Path) {
  SmallString<128> Absolute(Path);
  if (sys::fs::make_absolute(Absolute))
    return components(Path);
  return components(Absolute);
}

size_t sharedHead(const Components &A, const Components &B) {
  return std::mismatch(A.begin(), A.end(), B.begin(), B.end()).first -
         A.begin();
}

size_t sharedTail(const Components &A, const Components &B) {
  return std::mismatch(A.rbegin(), A.rend(), B.rbegin(), B.rend()).first -
         A.rbegin();
}

/// How many trailing path components show that P is about File; none where P
/// is about another file.
std::optional<size_t> fileMatch(const Pin &P, StringRef File,
                                StringRef PinsPath) {
  if (P.File.empty())
    return 0;
  Components Pinned = components(P.File), Given = components(File);
  size_t Tail = sharedTail(Pinned, Given);
  if (Tail == Pinned.size())
    return Tail;
  // A record may name its file relative to a folder that is no longer known.
  if (sys::path::is_relative(File) && !sys::fs::exists(File))
    return Tail == Given.size() ? std::optional(Tail) : std::nullopt;

  Components Source = absoluteComponents(File);
  Tail = sharedTail(Pinned, Source);
  if (Tail == Pinned.size())
    return Tail;
  if (sys::path::is_relative(P.File))
    return std::nullopt;
  if (sys::fs::equivalent(P.File, File))
    return Pinned.size();
  // An absolute path from another checkout: compare what lies below the folder
  // that holds both the source and the pin file.
  size_t Root = sharedHead(Source, absoluteComponents(PinsPath));
  if (sharedHead(Source, Pinned) < Root && Tail >= Source.size() - Root)
    return Tail;
  if (Tail >= 2 && !sys::fs::exists(P.File))
    return Tail;
  return std::nullopt;
}

} // namespace

Expected<Pins> Pins::load(StringRef Path) {
  sys::fs::file_status Status;
  if (std::error_code Problem = sys::fs::status(Path, Status))
    return fail(Path + ": " + Problem.message());
  if (!sys::fs::is_regular_file(Status))
    return fail(Path + ": a pin file must be a regular file");
  if (Status.getSize() > PinsLimit.Bytes)
    return fail(Path + ": " + PinsLimit.Refusal);
  auto Buffer = MemoryBuffer::getFile(Path);
  if (!Buffer)
    return fail(Path + ": " + Buffer.getError().message());
  return parse((*Buffer)->getBuffer(), Path);
}

Expected<Pins> Pins::parse(StringRef Bytes, StringRef Path) {
  Pins Result;
  Result.Path = Path.str();
  if (Error Bad = decodeText(Bytes).moveInto(Result.Text))
    return within(Path, std::move(Bad));
  if (Error Bad =
          readPins(Result.Text, Result.DefersToModel).moveInto(Result.Entries))
    return within(Path, std::move(Bad));
  return Result;
}

const Pin *Pins::find(const Knob &Kind, StringRef Id, StringRef File,
                      StringRef Hash) const {
  const Pin *Best = nullptr;
  std::pair<size_t, int> BestFit;
  bool Contested = false;
  for (auto P = partition_point(Entries,
                                [&](const Pin &Each) { return Each.Id < Id; });
       P != Entries.end() && P->Id == Id; ++P) {
    std::optional<size_t> Match = fileMatch(*P, File, Path);
    if (P->Kind != &Kind || !Match)
      continue;
    std::pair Fit{*Match, P->Hash.empty() ? 1 : P->Hash == Hash ? 2 : 0};
    if (!Best || Fit > BestFit) {
      Best = &*P;
      BestFit = Fit;
      Contested = false;
    } else if (Fit == BestFit && !agree(*P, *Best)) {
      Contested = true;
    }
  }
  return Contested ? nullptr : Best;
}

std::vector<std::string> Pins::stale(StringRef SourceFile,
                                     ArrayRef<std::string> IdsPresent) const {
  StringRef Name = sys::path::filename(SourceFile);
  std::set<StringRef> Settled(IdsPresent.begin(), IdsPresent.end());
  std::map<std::string, StringRef> ByLowerCase;
  for (StringRef Id : IdsPresent)
    ByLowerCase.emplace(Id.lower(), Id);

  std::vector<std::string> Warnings;
  for (const Pin &P : Entries) {
    // An id with a folder, or with no extension, is meant for this file too.
    StringRef Written = StringRef(P.Id).split(':').first;
    StringRef Base = Written.substr(Written.find_last_of("/\\") + 1);
    bool IsMeant =
        StringRef(P.Id).starts_with_insensitive((Name + ":").str()) ||
        Base.equals_insensitive(Name) || Base == sys::path::stem(Name);
    if (!IsMeant || !fileMatch(P, SourceFile, Path) ||
        !Settled.insert(P.Id).second)
      continue;
    std::string Warning = Path + ": stale pin: " + SourceFile.str() +
                          " has no kernel or region '" + P.Id + "'";
    auto Near = ByLowerCase.find(StringRef(P.Id).lower());
    if (Near != ByLowerCase.end())
      Warning += "; its letter case differs from '" + Near->second.str() + "'";
    else if (Base == Name ? Written != Name : Base == sys::path::stem(Name))
      Warning += "; an id starts with '" + Name.str() +
                 ":', and a folder goes in \"file\"";
    Warnings.push_back(std::move(Warning));
  }
  return Warnings;
}

} // namespace pydevmap
