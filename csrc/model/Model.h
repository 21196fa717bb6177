//===- Model.h - A trained model, evaluated inside the compiler -----------===//
//
// The Python estimators in pydevmap/methods are the reference for everything
// here. docs/model-format.md describes the file.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_MODEL_MODEL_H
#define PYDEVMAP_MODEL_MODEL_H

#include "decision/Decision.h"
#include "decision/Knob.h"
#include "machine/gpu/LaunchSize.h"
#include "machine/gpu/Profile.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <memory>

namespace pydevmap {

class InputFormula;
class Guard;
class Scorer;
class Section;

struct CpuPrices {
  /// What a team of two pays to start and end.
  uint64_t ForkCycles;
  /// The chance that a call which is priced lower on one thread does not in
  /// fact run slower there.
  double Confidence;
};

class Model {
public:
  /// Errors are one line: "PATH: cause".
  static llvm::Expected<std::unique_ptr<Model>> load(llvm::StringRef Path);
  /// Errors are the cause alone.
  static llvm::Expected<std::unique_ptr<Model>> parse(llvm::StringRef Bytes);
  ~Model();

  const std::string &name() const { return Name; }
  const Knob &kind() const { return *Kind; }
  /// Device names, or thread counts in decimal.
  const std::vector<std::string> &choices() const { return Choices; }
  /// The architectures, as triples name them, of the hardware it was made for.
  const std::vector<std::string> &targets() const { return Targets; }
  /// A JSON object that says how the model was made.
  const std::string &card() const { return Card; }
  /// The scorer's inputs, as their author wrote them.
  const std::vector<std::string> &inputs() const { return InputTexts; }

  /// The run-time sizes of its kind.
  const std::vector<std::string> &sizeNames() const { return Kind->SizeNames; }

  bool readsTokens() const;
  /// Such a model needs no features, which halves the cost of reading a region.
  bool readsOnlyDemand() const;
  bool readsFeature(llvm::StringRef Feature) const;
  bool readsSize(llvm::StringRef Size) const;

  /// Gives a rule where the answer depends on a size that is not \p Known.
  Decision decide(const Facts &Kernel, const Sizes &Known) const;

  /// The uncalibrated probability of each choice. Unknown sizes count as 0.
  std::vector<double> probabilities(const Facts &Kernel,
                                    const Sizes &Known) const;

  const std::optional<CpuPrices> &cpuPrices() const { return Cpu; }

  /// The machine whose costs it predicts, if it is a profile.
  const std::optional<Profile> &profile() const { return Machine; }

  /// What the kernel costs on a profile's host and device, with any correction
  /// by measured rows. Launches share the cost of mapping the buffers. Empty
  /// unless it is a profile.
  std::optional<pydevmap_rates> rates(const Facts &Kernel, double GroupSize = 0,
                                      double Launches = 1) const;

  /// The same for the two extremes of reuse.
  std::optional<Residency> residency(const Facts &Kernel,
                                     const Sizes &Known) const;

private:
  class Query;

  Model();
  Decision priced(const Facts &Kernel, const Sizes &Known) const;
  Decision byShareOfCopies(const Facts &Kernel, const Sizes &Known) const;
  void readIdentity(const Section &Description);
  void readProfile(const Section &Description);
  void readPrices(const Section &Spec);
  void readScorer(const Section &Spec);

  std::string Name, Card;
  const Knob *Kind = knobs().front();
  std::vector<std::string> Choices, Targets, InputTexts;
  std::vector<InputFormula> Inputs;
  /// The features and sizes that the inputs read, and their numbers there.
  std::map<std::string, unsigned, std::less<>> InputNames;
  std::optional<Profile> Machine;
  /// A model that has these needs no scorer.
  std::optional<CpuPrices> Cpu;
  /// For a profile it is optional, and gives the log2 of a factor on each time.
  std::unique_ptr<Scorer> Scores;
  bool Softmax = false;
  std::unique_ptr<Guard> Trust;
};

} // namespace pydevmap

#endif
