//===- ModelFile.h - Checked access to a safetensors model file -----------===//

#ifndef PYDEVMAP_MODEL_MODELFILE_H
#define PYDEVMAP_MODEL_MODELFILE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <memory>
#include <optional>

namespace llvm::json {
class Object;
} // namespace llvm::json

namespace pydevmap {

class ModelFile;

template <typename T> struct Tensor {
  std::vector<size_t> Shape;
  std::vector<T> Data;
};

/// One JSON object of the model's description, and the tensors named after it.
///
/// A missing or malformed item reads as empty and records a fault in the file,
/// so that readers check ok() once, before they index anything.
class Section {
public:
  /// Stands in a shape for a dimension of any length.
  static constexpr size_t Any = ~size_t(0);

  bool has(llvm::StringRef Key) const;
  Section section(llvm::StringRef Key) const;
  std::string text(llvm::StringRef Key) const;
  std::vector<std::string> texts(llvm::StringRef Key) const;
  double number(llvm::StringRef Key) const;
  size_t count(llvm::StringRef Key, size_t Most) const;

  /// All values are finite.
  Tensor<float> floats(const llvm::Twine &Name,
                       llvm::ArrayRef<size_t> Shape) const;
  Tensor<int16_t> shorts(const llvm::Twine &Name,
                         llvm::ArrayRef<size_t> Shape) const;

  /// In a file that people edit, an unknown key is a typing error.
  void allowOnly(llvm::ArrayRef<llvm::StringRef> Keys) const;

  /// Records \p Fault unless \p Condition holds, and returns ok().
  bool require(bool Condition, const llvm::Twine &Fault) const;
  bool ok() const;

private:
  friend class ModelFile;
  Section(ModelFile &File, const llvm::json::Object *Fields, std::string Prefix)
      : File(File), Fields(Fields), Prefix(std::move(Prefix)) {}

  void expect(bool Found, llvm::StringRef Key, llvm::StringRef What) const;
  template <typename T>
  Tensor<T> tensor(const llvm::Twine &Name, llvm::StringRef Type,
                   llvm::ArrayRef<size_t> Shape) const;

  ModelFile &File;
  const llvm::json::Object *Fields;
  std::string Prefix;
};

class ModelFile {
public:
  static constexpr unsigned Version = 1;

  /// Checks the container, the version and the checksum. \p Bytes must outlive
  /// the result.
  static llvm::Expected<std::unique_ptr<ModelFile>> open(llvm::StringRef Bytes);
  ~ModelFile();

  /// Whether it is a profile: JSON text alone, with no tensors.
  bool isText() const;
  Section description();
  llvm::StringRef card() const;

  /// The first fault that any section recorded.
  llvm::Error takeFault();

private:
  friend class Section;
  struct Contents;

  ModelFile();
  static llvm::Expected<std::unique_ptr<ModelFile>>
  openText(llvm::StringRef Text);

  std::unique_ptr<Contents> Parsed;
  std::optional<std::string> Fault;
};

} // namespace pydevmap

#endif
