// Package onlinerule names the rules that tune within one training. A problem takes one
// as a setting, so the trainer, the commands and the report must agree on these names.
package onlinerule

const (
	// Setting is the setting that names a rule.
	Setting = "online"
	// Regularizer is the regularizer whose λ a rule adjusts.
	Regularizer = "l2"
	// LastLambda is the key in core.Observation.Metrics of the final λ of a training.
	LastLambda = "last_lambda"
)

// The values of the Setting.
const (
	// Gap is core/online.
	Gap = "gap"
	// LP is LearnLinReg on the checkpoints so far.
	LP = "lp"
	// Stop keeps λ constant, and selects the checkpoint with the minimum validation loss.
	Stop = "stop"
)

// Names lists the rules: Gap, followed by its baselines.
var Names = []string{Gap, LP, Stop}
