package softmax

import "errors"

// Errors for an unsupported combination of data, settings and regularizers.
var (
	// ErrNeedsHidden is the error of a regularizer that uses hidden units, on a linear model.
	ErrNeedsHidden = errors.New("a linear model has no hidden units: use the setting hidden")
	// ErrNeedsAdaGrad is the error of a setting or regularizer that the exact solver does not support.
	ErrNeedsAdaGrad = errors.New("needs AdaGrad")
	// ErrNeedsClasses is the error of a setting or regularizer that a regression does not support.
	ErrNeedsClasses = errors.New("needs class labels")
	// ErrUnknownRegularizer is the error of a name that is not registered.
	ErrUnknownRegularizer = errors.New("unknown regularizer")
	// ErrDuplicateRegularizer is the error of a name that occurs twice in the options.
	ErrDuplicateRegularizer = errors.New("duplicate regularizer")
)

// Errors in the definition of a Regularizer. Open detects the first three, and Check all of them.
var (
	ErrUndeclaredFile      = errors.New("a Term that calls Model.File must be registered with File: true")
	ErrUndeclaredSurrogate = errors.New("a Term that calls Detach must be registered with Surrogate: true")
	ErrZeroGradient        = errors.New("gradient is 0 for every sampled model")
	ErrNonFiniteGradient   = errors.New("gradient is not finite")
	ErrGradientMismatch    = errors.New("gradient differs from finite differences")
	ErrProximalMismatch    = errors.New("the Proximal form differs from the Term")
	ErrNegativeFeature     = errors.New("negative feature value")
)
