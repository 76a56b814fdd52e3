// Package core learns how to regularize from a few trained models, by the
// methods of Matthew Streeter's "Learning Optimal Linear Regularizers".
//
// A linear regularizer adds λ·q to the training loss L̂, where the features q are
// penalties such as the L1 and L2 norms of the weights. A good λ makes the sum
// f = L̂ + λ·q a tight upper bound on (a multiple of) the validation loss.
//
//   - [LearnLinReg] finds that λ from [Observation]s of models, by linear
//     programming. The result is a [Bound].
//   - [Bound.Measure] computes the slack of the bound at each model.
//   - [TuneReg] is a [Tuner] that alternates LearnLinReg with training.
//
// The package trains nothing, so it works with any trainer. [Problem] and
// [Experiment] describe trainers to the study runner and the command line.
package core
