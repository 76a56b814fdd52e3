package core

import (
	"errors"
	"fmt"
)

// ErrUsage marks an invalid argument, such as an unknown name, as opposed to a
// failure at run time.
var ErrUsage = errors.New("wrong usage")

// ErrNoData marks a problem that cannot be opened until its data is fetched.
var ErrNoData = errors.New("the data is not on this machine")

// Usagef formats an error that matches ErrUsage without repeating its text. As
// with fmt.Errorf, it also matches any error that %w wraps.
func Usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

type usageError struct{ error }

func (usageError) Is(target error) bool { return target == ErrUsage }

func (e usageError) Unwrap() error { return e.error }
