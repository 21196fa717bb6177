//===- ResponseFile.cpp - The @file arguments of GCC and clang ------------===//

#include "driver/ResponseFile.h"

#include <algorithm>
#include <sys/stat.h>

namespace pydevmap::driver {
namespace {

constexpr size_t MaxNesting = 64;

bool isSpace(char C) { return C == ' ' || C == '\t' || C == '\r' || C == '\n'; }

using OpenFiles = std::vector<std::pair<dev_t, ino_t>>;

void expand(const std::string &Argument, OpenFiles &Open, Expansion &Result) {
  struct stat Status = {};
  std::optional<std::string> Text;
  if (startsWith(Argument, "@") && stat(Argument.c_str() + 1, &Status) == 0 &&
      (S_ISREG(Status.st_mode) || S_ISFIFO(Status.st_mode)) &&
      Open.size() < MaxNesting &&
      !std::count(Open.begin(), Open.end(),
                  std::pair(Status.st_dev, Status.st_ino)))
    Text = readFile(Argument.substr(1));
  if (!Text || Text->find('\0') != std::string::npos) {
    Result.Arguments.push_back(Argument);
    return;
  }
  Result.Consumed |= S_ISFIFO(Status.st_mode);
  if (startsWith(*Text, "\xef\xbb\xbf"))
    Text->erase(0, 3);
  Open.emplace_back(Status.st_dev, Status.st_ino);
  for (const std::string &Word : splitWords(*Text))
    expand(Word, Open, Result);
  Open.pop_back();
}

} // namespace

Words splitWords(std::string_view Text) {
  Words List;
  std::string Word;
  char Quote = 0;
  for (size_t I = 0; I < Text.size(); ++I) {
    char C = Text[I];
    if (C == '\\' && I + 1 < Text.size()) {
      Word += Text[++I];
    } else if (Quote ? C == Quote : C == '"' || C == '\'') {
      Quote = Quote ? 0 : C;
    } else if (Quote || !isSpace(C)) {
      Word += C;
    } else if (!Word.empty()) {
      List.push_back(Word);
      Word.clear();
    }
  }
  if (!Word.empty())
    List.push_back(Word);
  return List;
}

std::string joinWords(const Words &List) {
  std::string Text;
  for (const std::string &Word : List) {
    for (char C : Word) {
      if (isSpace(C) || C == '\\' || C == '"' || C == '\'')
        Text += '\\';
      Text += C;
    }
    Text += '\n';
  }
  return Text;
}

Expansion expandResponseFile(const std::string &Argument) {
  Expansion Result;
  OpenFiles Open;
  expand(Argument, Open, Result);
  return Result;
}

} // namespace pydevmap::driver
