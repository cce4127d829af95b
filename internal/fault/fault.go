// Package fault marks the errors that the user can fix by changing the input or the options.
package fault

import (
	"errors"
	"fmt"
)

// InputError is bad usage or bad input. The command line exits with 2 on it.
type InputError struct{ Err error }

func (e *InputError) Error() string { return e.Err.Error() }
func (e *InputError) Unwrap() error { return e.Err }

// Inputf formats an InputError.
func Inputf(format string, args ...any) error { return &InputError{fmt.Errorf(format, args...)} }

// IsInput reports whether err is or wraps an InputError.
func IsInput(err error) bool {
	_, is := errors.AsType[*InputError](err)
	return is
}

// ErrElsewhere is what a rank returns when another rank has the error to report.
var ErrElsewhere = errors.New("another worker met an error")

// memoryError is an input error that more memory would have avoided.
type memoryError struct{ error }

// Memoryf formats the InputError of a job that does not fit.
func Memoryf(format string, args ...any) error {
	return &InputError{memoryError{fmt.Errorf(format, args...)}}
}

// IsMemory reports whether err is or wraps an error from Memoryf.
func IsMemory(err error) bool {
	_, is := errors.AsType[memoryError](err)
	return is
}
