//===- ModelFile.cpp - Checked access to a safetensors model file ---------===//

#include "model/ModelFile.h"
#include "decision/JsonNesting.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CRC.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <cmath>

using namespace llvm;

namespace pydevmap {

struct ModelFile::Contents {
  json::Object Header, Description;
  StringRef Data;
  std::string Card;
  bool IsText = false;
};

namespace {

constexpr size_t MostHeaderBytes = 16 << 20;
constexpr unsigned MostNesting = 32;
constexpr StringLiteral ProfileFormat = "pydevmap-profile";
constexpr unsigned ProfileVersion = 1;

/// Causes quote the file, which may hold line breaks and escape codes.
Error oneLineError(const Twine &Cause) {
  std::string Line = Cause.str().substr(0, 200);
  for (char &C : Line)
    if (!isPrint(C))
      C = '?';
  return createStringError(Twine(Line));
}

Error damaged(const Twine &Cause) {
  return oneLineError("damaged model file: " + Cause);
}

Error parseObject(StringRef Text, StringRef What, json::Object &Result) {
  if (nestsTooDeeply(Text, MostNesting))
    return damaged("the " + What + " nests too deeply");
  Expected<json::Value> Value = json::parse(Text);
  if (!Value)
    return damaged("the " + What +
                   " is not JSON: " + toString(Value.takeError()));
  if (!Value->getAsObject())
    return damaged("the " + What + " is not a JSON object");
  Result = std::move(*Value->getAsObject());
  return Error::success();
}

std::optional<size_t> asCount(const json::Value *Value, size_t Most) {
  std::optional<double> Number = Value ? Value->getAsNumber() : std::nullopt;
  if (!Number || !(*Number >= 0 && *Number <= double(Most)) ||
      *Number != std::floor(*Number))
    return std::nullopt;
  return size_t(*Number);
}

/// Empty unless \p Key names an array of sane counts.
std::vector<size_t> counts(const json::Object *Entry, StringRef Key) {
  std::vector<size_t> Result;
  if (const json::Array *Items = Entry ? Entry->getArray(Key) : nullptr)
    for (const json::Value &Item : *Items) {
      std::optional<size_t> Count = asCount(&Item, UINT32_MAX);
      if (!Count)
        return {};
      Result.push_back(*Count);
    }
  return Result;
}

Error checkVersion(const json::Object *Metadata) {
  if (!Metadata || Metadata->getString("format") != "pydevmap")
    return oneLineError("a safetensors file, but not a pydevmap model");
  unsigned Version = 0;
  if (Metadata->getString("version").value_or("").getAsInteger(10, Version) ||
      !Version)
    return damaged("it has no format version");
  if (Version > ModelFile::Version)
    return oneLineError("model format version " + Twine(Version) +
                        " is newer than this pydevmap reads (" +
                        Twine(ModelFile::Version) + "): upgrade pydevmap");
  return Error::success();
}

Error checkLength(const json::Object &Header, size_t DataBytes) {
  size_t Needed = 0;
  for (const auto &Entry : Header)
    for (size_t Offset : counts(Entry.second.getAsObject(), "data_offsets"))
      Needed = std::max(Needed, Offset);
  if (Needed > DataBytes)
    return oneLineError("truncated model file: its last " +
                        Twine(Needed - DataBytes) + " bytes are missing");
  return Error::success();
}

} // namespace

ModelFile::ModelFile() : Parsed(std::make_unique<Contents>()) {}
ModelFile::~ModelFile() = default;

Expected<std::unique_ptr<ModelFile>> ModelFile::openText(StringRef Text) {
  if (Text.size() > MostHeaderBytes || nestsTooDeeply(Text, MostNesting))
    return oneLineError("not a profile: it is too large, or nests too deeply");
  Expected<json::Value> Value = json::parse(Text);
  if (!Value)
    return oneLineError("not a model file, nor a profile in JSON: " +
                        toString(Value.takeError()));
  std::unique_ptr<ModelFile> File(new ModelFile);
  Contents &Parsed = *File->Parsed;
  Parsed.IsText = true;
  Parsed.Description = std::move(*Value->getAsObject());
  if (Parsed.Description.getString("format") != StringRef(ProfileFormat))
    return oneLineError(
        "not a model file, nor a profile: its \"format\" is not \"" +
        ProfileFormat + "\"");
  if (File->description().count("version", UINT16_MAX) > ProfileVersion)
    return oneLineError(
        "the profile is newer than this pydevmap reads: upgrade pydevmap");
  const json::Value *Card = Parsed.Description.get("card");
  if (Card)
    File->description().section("card");
  Parsed.Card = Card ? formatv("{0}", *Card).str() : "{}";
  return File;
}

Expected<std::unique_ptr<ModelFile>> ModelFile::open(StringRef Bytes) {
  // A safetensors file starts with a length, whose high bytes are 0.
  if (StringRef Text = Bytes; !Text.take_front(8).contains('\0')) {
    Text.consume_front("\xEF\xBB\xBF");
    if (Text.ltrim().starts_with("{"))
      return openText(Text);
  }
  if (Bytes.size() <= sizeof(uint64_t))
    return oneLineError("empty or truncated model file");
  uint64_t HeaderBytes = support::endian::read64le(Bytes.data());
  Bytes = Bytes.drop_front(sizeof(uint64_t));
  if (Bytes.front() != '{' || HeaderBytes > MostHeaderBytes)
    return oneLineError("not a model file: it has no safetensors header, and "
                        "does not start with { as a profile does");
  if (HeaderBytes > Bytes.size())
    return oneLineError("truncated model file: it ends inside its header");

  std::unique_ptr<ModelFile> File(new ModelFile);
  Contents &Parsed = *File->Parsed;
  Parsed.Data = Bytes.drop_front(HeaderBytes);
  if (Error E =
          parseObject(Bytes.take_front(HeaderBytes), "header", Parsed.Header))
    return E;
  const json::Object *Metadata = Parsed.Header.getObject("__metadata__");
  if (Error E = checkVersion(Metadata))
    return E;
  if (Error E = checkLength(Parsed.Header, Parsed.Data.size()))
    return E;

  StringRef Description = Metadata->getString("model").value_or("");
  if (std::optional<StringRef> Stated = Metadata->getString("crc32")) {
    uint32_t Actual = crc32(crc32(arrayRefFromStringRef(Description)),
                            arrayRefFromStringRef(Parsed.Data));
    if (*Stated != utostr(Actual))
      return damaged("its checksum does not match");
  }
  if (Error E = parseObject(Description, "description", Parsed.Description))
    return E;
  Parsed.Card = Metadata->getString("card").value_or("{}").str();
  json::Object Card;
  if (Error E = parseObject(Parsed.Card, "card", Card))
    return E;
  return File;
}

bool ModelFile::isText() const { return Parsed->IsText; }

Section ModelFile::description() { return {*this, &Parsed->Description, ""}; }

StringRef ModelFile::card() const { return Parsed->Card; }

Error ModelFile::takeFault() {
  if (!Fault)
    return Error::success();
  return isText() ? oneLineError("faulty profile: " + *Fault) : damaged(*Fault);
}

bool Section::ok() const { return !File.Fault; }

bool Section::require(bool Condition, const Twine &Fault) const {
  if (!Condition && ok())
    File.Fault = Fault.str();
  return ok();
}

void Section::expect(bool Found, StringRef Key, StringRef What) const {
  require(Found, Twine(Prefix) + Key + " is not " + What);
}

void Section::allowOnly(ArrayRef<StringRef> Keys) const {
  if (Fields)
    for (const auto &Field : *Fields)
      require(is_contained(Keys, StringRef(Field.first)),
              "unknown key " + Prefix + StringRef(Field.first));
}

bool Section::has(StringRef Key) const { return Fields && Fields->get(Key); }

Section Section::section(StringRef Key) const {
  const json::Object *Inner = Fields ? Fields->getObject(Key) : nullptr;
  expect(Inner, Key, "an object");
  return {File, Inner, Prefix + Key.str() + "."};
}

std::string Section::text(StringRef Key) const {
  std::optional<StringRef> Text =
      Fields ? Fields->getString(Key) : std::nullopt;
  expect(Text.has_value(), Key, "text");
  return Text.value_or("").str();
}

std::vector<std::string> Section::texts(StringRef Key) const {
  const json::Array *Items = Fields ? Fields->getArray(Key) : nullptr;
  std::vector<std::string> Result;
  if (Items)
    for (const json::Value &Item : *Items)
      if (std::optional<StringRef> Text = Item.getAsString())
        Result.push_back(Text->str());
  expect(Items && Items->size() == Result.size(), Key, "a list of texts");
  return Result;
}

double Section::number(StringRef Key) const {
  std::optional<double> Number = Fields ? Fields->getNumber(Key) : std::nullopt;
  bool Finite = Number && std::isfinite(*Number);
  expect(Finite, Key, "a number");
  return Finite ? *Number : 0;
}

size_t Section::count(StringRef Key, size_t Most) const {
  std::optional<size_t> Count =
      asCount(Fields ? Fields->get(Key) : nullptr, Most);
  expect(Count.has_value(), Key, "a whole number up to " + utostr(Most));
  return Count.value_or(0);
}

template <typename T>
Tensor<T> Section::tensor(const Twine &Name, StringRef Type,
                          ArrayRef<size_t> Shape) const {
  Tensor<T> Result{std::vector<size_t>(Shape.size()), {}};
  std::string Key = Prefix + Name.str();
  const json::Object *Entry = File.Parsed->Header.getObject(Key);
  if (!require(Entry && Entry->getString("dtype") == Type,
               "it has no " + Type + " tensor " + Key))
    return Result;

  std::vector<size_t> Actual = counts(Entry, "shape");
  bool Fits = Actual.size() == Shape.size();
  double Bytes = sizeof(T); // A product of integers could wrap around.
  for (size_t I = 0; Fits && I < Shape.size(); ++I) {
    Fits = Shape[I] == Any || Shape[I] == Actual[I];
    Bytes *= Actual[I];
  }
  std::vector<size_t> Span = counts(Entry, "data_offsets");
  if (!require(Fits && Span.size() == 2 && Span[0] <= Span[1] &&
                   Span[1] <= File.Parsed->Data.size() &&
                   double(Span[1] - Span[0]) == Bytes,
               "tensor " + Key + " has the wrong shape"))
    return Result;

  Result.Shape = std::move(Actual);
  Result.Data.resize((Span[1] - Span[0]) / sizeof(T));
  const char *Next = File.Parsed->Data.data() + Span[0];
  for (T &Value : Result.Data)
    Value =
        support::endian::readNext<T, endianness::little, support::unaligned>(
            Next);
  return Result;
}

Tensor<float> Section::floats(const Twine &Name, ArrayRef<size_t> Shape) const {
  Tensor<float> Result = tensor<float>(Name, "F32", Shape);
  require(all_of(Result.Data, [](float X) { return std::isfinite(X); }),
          "tensor " + Prefix + Name + " holds a value that is not finite");
  return Result;
}

Tensor<int16_t> Section::shorts(const Twine &Name,
                                ArrayRef<size_t> Shape) const {
  return tensor<int16_t>(Name, "I16", Shape);
}

} // namespace pydevmap
