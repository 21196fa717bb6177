//===- Preprocessed.cpp - Compare what the host and a device see of a file ===//

#include "openmp/target/Preprocessed.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

using namespace llvm;

namespace pydevmap {
namespace {

using Origin = Preprocessed::Origin;
using Token = Preprocessed::Token;
using Declaration = Preprocessed::Declaration;

bool isWordPart(char C) {
  return isAlnum(C) || C == '_' || C == '$' || !isASCII(C);
}

size_t tokenLength(StringRef Text) {
  char First = Text.front();
  size_t Length = 1;
  if (First == '"' || First == '\'') {
    while (Length < Text.size() && Text[Length] != First &&
           Text[Length] != '\n')
      Length += Text[Length] == '\\' ? 2 : 1;
    return Length + Text.substr(Length).starts_with(Text.take_front());
  }
  // a++ + b is not a + ++b.
  if (First == '+' || First == '-')
    return Text.find_first_not_of(First);
  if (!isWordPart(First))
    return Length;
  Length = Text.find_if_not(
      [&](char C) { return isWordPart(C) || (isDigit(First) && C == '\''); });
  StringRef Word = Text.take_front(Length), Rest = Text.substr(Length);
  if (!Rest.consume_front("\"") ||
      !is_contained({"R", "LR", "uR", "UR", "u8R"}, Word))
    return Length;
  std::string Close = (")" + Rest.split('(').first + "\"").str();
  return Text.size() - Rest.split(Close).second.size();
}

/// Fortran's directives and C's begin with these.
bool startsDirective(StringRef Line) {
  return Line.starts_with_insensitive("!$omp") ||
         (Line.consume_front("#pragma") &&
          Line.ltrim(" \t").starts_with("omp"));
}

std::vector<Token> tokenize(StringRef Text, StringRef OwnHeaders) {
  std::vector<Token> Tokens;
  Token Next{"", "", 1, Origin::User, false};
  // For each open file, whether a wrapper has led to it.
  SmallVector<bool> Wrapped = {false};
  for (bool StartsLine = true; !(Text = Text.ltrim(" \t\r")).empty();) {
    if (Text.consume_front("\n")) {
      ++Next.Line;
      StartsLine = true;
      continue;
    }
    if (std::exchange(StartsLine, false)) {
      Next.InDirective = startsDirective(Text);
      auto [Marker, Rest] = Text.split('\n');
      if (Marker.consume_front("# ") && !Marker.consumeInteger(10, Next.Line)) {
        auto [File, Flags] = Marker.split('"').second.rsplit('"');
        bool IsOwn = !OwnHeaders.empty() && File.starts_with(OwnHeaders);
        if (Flags.contains('1'))
          Wrapped.push_back(Wrapped.back() ||
                            (IsOwn && File.contains("/openmp_wrappers/")));
        else if (Flags.contains('2') && Wrapped.size() > 1)
          Wrapped.pop_back();
        Next.File = File;
        Next.From = !Flags.contains('3')                      ? Origin::User
                    : Wrapped.back()                          ? Origin::Wrapper
                    : IsOwn || File.contains("/include/c++/") ? Origin::Standard
                                                              : Origin::System;
        Text = Rest;
        StartsLine = true;
        continue;
      }
      // Other pragmas of system headers tune warnings and symbols.
      if (Marker.starts_with("#") && Next.From != Origin::User &&
          !Next.InDirective) {
        if (Next.From == Origin::System && Marker.starts_with("#pragma pack"))
          Tokens.push_back({Marker, Next.File, Next.Line, Origin::User, false});
        Text = Text.substr(Marker.size());
        continue;
      }
    }
    Next.Text = Text.take_front(tokenLength(Text));
    Text = Text.substr(Next.Text.size());
    Tokens.push_back(Next);
    Next.Line += Next.Text.count('\n');
  }
  return Tokens;
}

bool has(const Declaration &D, StringRef Word) {
  return any_of(D.Tokens, [&](const Token &T) { return T.Text == Word; });
}

int nesting(const Token &T) {
  return is_contained({"(", "[", "{"}, T.Text) -
         is_contained({")", "]", "}"}, T.Text);
}

bool isName(StringRef Word) {
  static const StringSet<> Keywords = {
      "_Complex", "__attribute__", "__extension__", "__inline", "auto",
      "bool",     "char",          "class",         "const",    "constexpr",
      "double",   "enum",          "extern",        "float",    "inline",
      "int",      "long",          "noexcept",      "short",    "signed",
      "static",   "struct",        "template",      "typedef",  "typename",
      "union",    "unsigned",      "using",         "void",     "volatile"};
  return isWordPart(Word.front()) && !isDigit(Word.front()) &&
         !Keywords.contains(Word);
}

/// At least the names that D declares. Without a parser, that is every name
/// outside brackets, or every name where one inside may be declared.
SmallVector<StringRef> namesOf(const Declaration &D) {
  bool TakesAll = has(D, "enum") || has(D, "operator") ||
                  (has(D, "typedef") && !has(D, "{"));
  SmallVector<StringRef> Names;
  int Depth = 0;
  for (const Token &T : D.Tokens)
    if (Depth += nesting(T); (TakesAll || !Depth) && isName(T.Text))
      Names.push_back(T.Text);
  return Names;
}

std::string spelling(const Declaration &D) {
  std::string Text;
  for (const Token &T : D.Tokens)
    (Text += T.Text) += ' ';
  return Text;
}

Difference at(const Token &Place, const Twine &What) {
  return {What.str(), Place.File.str(), Place.File.empty() ? 0 : Place.Line};
}

const Token *findLongDouble(ArrayRef<Token> Tokens) {
  for (size_t N = 1; N < Tokens.size(); ++N)
    if (StringRef A = Tokens[N - 1].Text, B = Tokens[N].Text;
        (A == "long" && B == "double") || (A == "double" && B == "long"))
      return &Tokens[N];
  return nullptr;
}

} // namespace

Preprocessed::Preprocessed(StringRef Text, StringRef OwnHeaders) {
  std::vector<Token> Tokens = tokenize(Text, OwnHeaders);
  noteDirectives(Tokens);
  Declaration Open;
  int Depth = 0;
  bool InFunction = false;
  for (const Token &T : Tokens) {
    // Two sides may include the same files in another order.
    if (!Depth && !Open.Tokens.empty() && Open.Tokens.back().File != T.File)
      keep(std::exchange(Open, {}));
    bool OpensScope = false;
    if (!Depth && T.Text == "{" && !Open.Tokens.empty()) {
      StringRef Last = Open.Tokens.back().Text;
      OpensScope = has(Open, "namespace") || Last.starts_with("\"");
      InFunction = is_contained({")", "const", "noexcept"}, Last);
    }
    Open.Tokens.push_back(T);
    // A construct in a system header is as much the user's as any other.
    bool IsConstruct = T.InDirective && T.Text == "target" && Depth &&
                       T.From != Origin::Wrapper;
    Open.From = std::max(Open.From, IsConstruct ? Origin::User : T.From);
    Depth += OpensScope ? 0 : nesting(T);
    if (OpensScope || Depth < 0 ||
        (!Depth && (T.Text == ";" || (T.Text == "}" && InFunction)))) {
      keep(std::exchange(Open, {}));
      Depth = 0;
    }
  }
  keep(std::move(Open));
}

void Preprocessed::noteDirectives(const std::vector<Token> &Tokens) {
  auto Is = [&](size_t N, StringRef Word) {
    return N < Tokens.size() && Tokens[N].Text.equals_insensitive(Word);
  };
  // Inside [[omp::directive(...)]].
  bool InAttribute = false;
  for (size_t N = 0; N < Tokens.size(); ++N) {
    const Token &T = Tokens[N];
    if (Is(N, "[") && Is(N + 1, "["))
      InAttribute = true;
    else if (Is(N, ";"))
      InAttribute = false;
    if (!T.InDirective && !InAttribute)
      continue;
    Offloads |= Is(N, "target");
    StringRef Word =
        Is(N, "declare") && Is(N + 1, "variant") ? "declare variant"
        : Is(N, "metadirective")                 ? "metadirective"
        : Is(N, "device_type") && Is(N + 1, "(") && !Is(N + 2, "any")
            ? "device_type"
            : "";
    if (!Variant && !Word.empty() && T.From >= Origin::System)
      Variant = at(T, "the source has " + Word);
  }
}

void Preprocessed::keep(Declaration D) {
  if (D.From == Origin::User)
    return append_range(Own, D.Tokens);
  if (D.Tokens.size() < 2)
    return;
  // An inline copy of a library's function must do what that function does.
  bool HasNoCode =
      has(D, "extern") &&
      (has(D, "__gnu_inline__") ||
       (!has(D, "=") && !has(D, "}") && (!has(D, "[") || has(D, "("))));
  bool IsTypeOrConstant = !has(D, "(") && !has(D, "{");
  if (!HasNoCode && (D.From != Origin::Standard || IsTypeOrConstant))
    System.push_back(std::move(D));
}

std::optional<Difference> Preprocessed::compare(const Preprocessed &Device,
                                                bool SameProcessor) const {
  if (Variant || Device.Variant)
    return Variant ? Variant : Device.Variant;
  auto [Here, There] = std::mismatch(
      Own.begin(), Own.end(), Device.Own.begin(), Device.Own.end(),
      [](const Token &A, const Token &B) { return A.Text == B.Text; });
  if (Here != Own.end() || There != Device.Own.end()) {
    // Where one side has more, the other has gone on to a later line, or back
    // to the main file.
    bool OnlyThere =
        Here == Own.end() ||
        (There != Device.Own.end() &&
         (There->File == Here->File ? There->Line < Here->Line
                                    : Here->File == Own.back().File));
    return at(OnlyThere ? *There : *Here,
              "the two compiles see different source");
  }
  if (const Token *Use = SameProcessor ? nullptr : findLongDouble(Own))
    return at(*Use, "long double may be another type there");

  StringMap<unsigned> Sides;
  StringMap<SmallVector<const Declaration *, 1>> ByName;
  for (const Preprocessed *Side : {this, &Device})
    for (const Declaration &D : Side->System) {
      Sides[spelling(D)] |= Side == this ? 1 : 2;
      if (D.From == Origin::Wrapper)
        continue;
      SmallVector<StringRef> Names = namesOf(D);
      // These change what other names mean, or cannot be told by a name.
      if (D.From == Origin::System && (Names.empty() || has(D, "namespace")))
        Names = {""};
      for (StringRef Name : Names)
        ByName[Name].push_back(&D);
    }
  std::vector<StringRef> Waiting = {""};
  for (const Token &T : Own)
    Waiting.push_back(T.Text);
  while (!Waiting.empty()) {
    auto Found = ByName.find(Waiting.back());
    Waiting.pop_back();
    if (Found == ByName.end())
      continue;
    for (const Declaration *D : std::exchange(Found->second, {})) {
      if (Sides[spelling(*D)] != 3)
        return at(D->Tokens.front(),
                  "the two compiles see different declarations");
      for (const Token &T : D->Tokens)
        Waiting.push_back(T.Text);
    }
  }
  return std::nullopt;
}

} // namespace pydevmap
