//===- Matrix.cpp - The similarity of every pair of sequences -------------===//
//
// Equal sequences are aligned once. The rest are sorted longest first and cut
// into groups of one to a SIMD lane, so that a group's lanes are about equally
// full. A group shares its sweeps over all later sequences; the pairs inside a
// group are aligned one by one.
//
//===----------------------------------------------------------------------===//

#include "align/Matrix.h"

#include <atomic>
#include <chrono>
#include <future>
#include <numeric>

using namespace pydevmap::align;

namespace {

/// Few enough texts to balance the threads, and enough to pay for the masks.
constexpr size_t TextsPerTask = 48;

/// The pairs between two runs of the sorted sequences.
struct Task {
  size_t FirstPattern, Patterns, FirstText, Texts;
};

struct Abandoned {};

class MatrixJob {
public:
  MatrixJob(const InstructionSet &Isa, size_t AlphabetSize,
            const std::vector<Sequence> &Sequences, double *Out)
      : Isa(Isa), AlphabetSize(AlphabetSize), Size(Sequences.size()), Out(Out) {
    findDistinct(Sequences);
    planTasks();
  }

  void run(size_t Threads, const Progress &Report);

private:
  void findDistinct(const std::vector<Sequence> &Sequences);
  void planTasks();
  void work(const std::function<void()> &Poll);
  void fill(size_t A, size_t B, double Similarity);

  const InstructionSet &Isa;
  size_t AlphabetSize, Size;
  double *Out;
  std::vector<Sequence> Distinct;
  /// For each distinct sequence, the rows of the matrix that are its own.
  std::vector<std::vector<size_t>> RowsOf;
  std::vector<Task> Tasks;
  std::atomic<size_t> NextTask{0}, PairsDone{0};
  std::atomic<bool> Stop{false};
};

void MatrixJob::findDistinct(const std::vector<Sequence> &Sequences) {
  auto Before = [&](size_t I, size_t J) {
    const Sequence A = Sequences[I], B = Sequences[J];
    if (A.size() != B.size())
      return A.size() > B.size();
    return std::lexicographical_compare(A.begin(), A.end(), B.begin(), B.end());
  };
  std::vector<size_t> Order(Size);
  std::iota(Order.begin(), Order.end(), 0);
  std::sort(Order.begin(), Order.end(), Before);
  for (size_t Row : Order) {
    if (RowsOf.empty() || Before(RowsOf.back().front(), Row)) {
      Distinct.push_back(Sequences[Row]);
      RowsOf.emplace_back();
    }
    RowsOf.back().push_back(Row);
  }
}

void MatrixJob::planTasks() {
  const size_t Count = Distinct.size();
  for (size_t First = 0; First < Count; First += Isa.Lanes) {
    const size_t End = std::min(First + Isa.Lanes, Count);
    for (size_t Text = End; Text < Count; Text += TextsPerTask)
      Tasks.push_back(
          {First, Isa.Lanes, Text, std::min(TextsPerTask, Count - Text)});
    for (size_t Pattern = First; Pattern < End; ++Pattern)
      for (size_t Text = Pattern + 1; Text < End; ++Text)
        Tasks.push_back({Pattern, 1, Text, 1});
  }
}

void MatrixJob::fill(size_t A, size_t B, double Similarity) {
  for (size_t Row : RowsOf[A])
    for (size_t Column : RowsOf[B])
      Out[Row * Size + Column] = Out[Column * Size + Row] = Similarity;
}

void MatrixJob::work(const std::function<void()> &Poll) {
  Aligner Scorer(Isa, AlphabetSize, Poll);
  for (size_t Index; (Index = NextTask++) < Tasks.size();) {
    const Task &T = Tasks[Index];
    const Sequence *Patterns = &Distinct[T.FirstPattern];
    const Sequence *Texts = &Distinct[T.FirstText];
    const std::vector<double> Results =
        T.Patterns == 1 ? std::vector{Scorer.similarity(*Patterns, *Texts)}
                        : Scorer.similarities({Patterns, Patterns + T.Patterns},
                                              {Texts, Texts + T.Texts});
    for (size_t I = 0; I < Results.size(); ++I)
      fill(T.FirstPattern + I % T.Patterns, T.FirstText + I / T.Patterns,
           Results[I]);
    PairsDone += Results.size();
  }
}

void MatrixJob::run(size_t Threads, const Progress &Report) {
  for (size_t I = 0; I < Distinct.size(); ++I)
    fill(I, I, 1);
  const size_t Pairs = Distinct.size() * (Distinct.size() - 1) / 2;
  auto ReportPairs = [&] { Report(PairsDone, Pairs); };
  auto StopIfAsked = [this] {
    if (Stop)
      throw Abandoned();
  };

  // A future waits for its thread when destroyed, so none outlives this call.
  std::vector<std::future<void>> Workers;
  try {
    for (size_t I = 1; I < std::min(Threads, Tasks.size()); ++I)
      Workers.push_back(
          std::async(std::launch::async, [&] { work(StopIfAsked); }));
    work(ReportPairs);
    for (std::future<void> &Worker : Workers) {
      while (Worker.wait_for(std::chrono::milliseconds(20)) ==
             std::future_status::timeout)
        ReportPairs();
      Worker.get();
    }
  } catch (...) {
    Stop = true;
    Workers.clear();
    throw;
  }
  ReportPairs();
}

} // namespace

void pydevmap::align::similarityMatrix(const InstructionSet &Isa,
                                       size_t AlphabetSize,
                                       const std::vector<Sequence> &Sequences,
                                       size_t Threads, const Progress &Report,
                                       double *Out) {
  MatrixJob(Isa, AlphabetSize, Sequences, Out).run(Threads, Report);
}
