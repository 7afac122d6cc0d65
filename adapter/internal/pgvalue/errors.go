package pgvalue

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
)

// InputError says that the client's data cannot be taken as it is.
type InputError struct {
	// Column is the field or parameter at fault, if there is one.
	Column string
	Cause  error
}

func (e *InputError) Error() string {
	if e.Column == "" {
		return e.Cause.Error()
	}
	return fmt.Sprintf("column %q: %v", e.Column, e.Cause)
}

func (e *InputError) Unwrap() error { return e.Cause }

func unsupported(dataType arrow.DataType) error {
	return fmt.Errorf("PostgreSQL has no counterpart of Arrow's %s: cast it, or send it as JSON text", dataType)
}

func invalid(field arrow.Field, cause error) error { return &InputError{field.Name, cause} }
