package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/nodetide/nodetide/internal/printable"
	"github.com/nodetide/nodetide/spec"
)

// exit ends the program with a status, and with a message if it has one.
type exit struct {
	status  int
	message string
}

func (e exit) Error() string { return e.message }

// complain begins every line with our name, so that no line of a name in the message can pass for a command to a CI runner.
func (a *app) complain(message string) {
	for line := range strings.Lines(message) {
		line = strings.TrimSpace(line)
		if line != "" {
			fmt.Fprintln(a.stderr, "nodetide:", printable.Line(line))
		}
	}
}

// failure is an error under -o json.
type failure struct {
	Error  string           `json:"error"`
	Status int              `json:"exitStatus"`
	Faults spec.Diagnostics `json:"faults,omitempty"`
}

// fail reports the error that ends the program, and returns the exit status.
func (a *app) fail(ctx context.Context, command *cobra.Command, err error) int {
	f := failure{Error: err.Error(), Status: exitError}
	f.Faults, _ = errors.AsType[spec.Diagnostics](err)
	if ending, ok := errors.AsType[exit](err); ok {
		f.Error, f.Status = ending.message, ending.status
	} else if ctx.Err() != nil && f.Faults == nil {
		f.Error = "interrupted"
	}
	if f.Error != "" && (a.json() || asksForJSON(os.Args[1:])) {
		// Standard output holds one document at most, and the daemon's log is all on standard error.
		if a.printed || command.Name() == "run" {
			_ = json.NewEncoder(a.stderr).Encode(f) // There is nowhere left to report to.
			return f.Status
		}
		_ = a.printJSON(f)
	}
	if f.Faults != nil {
		fmt.Fprintln(a.stderr, f.Faults.Error())
	} else {
		a.complain(f.Error)
	}
	return f.Status
}

// asksForJSON finds -o in a command line whose parsing may have stopped short of it.
func asksForJSON(args []string) bool {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	output := flags.StringP("output", "o", os.Getenv("NODETIDE_OUTPUT"), "")
	return flags.Parse(args) == nil && strings.EqualFold(*output, formatJSON)
}
