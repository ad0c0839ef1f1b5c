package cli

import (
	"errors"
	"fmt"

	"github.com/trunkcompat/trunkcompat/internal/cli/term"
)

// outputFormat is the value of -o.
type outputFormat string

const (
	outputText outputFormat = ""
	outputJSON outputFormat = "json"
	outputYAML outputFormat = "yaml"
)

func (f *outputFormat) String() string { return string(*f) }

func (*outputFormat) Type() string { return "format" }

func (f *outputFormat) Set(value string) error {
	if format := outputFormat(value); format == outputJSON || format == outputYAML {
		*f = format
		return nil
	}
	return errors.New("use json or yaml")
}

// print writes a command's result in the format of -o. Without -o it calls text.
func (e *env) print(result any, text func()) error {
	if e.output == outputText {
		text()
		return e.stdout.Err()
	}
	encode := term.JSON
	if e.output == outputYAML {
		encode = term.YAML
	}
	data, err := encode(result)
	if err != nil {
		return fmt.Errorf("printing %s: %w", e.output, err)
	}
	_, err = e.stdout.Write(data)
	return err
}
