package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/manyfold-go/manyfold/algorithms"
	"github.com/manyfold-go/manyfold/internal/inspect"
	"github.com/manyfold-go/manyfold/internal/job"
	"github.com/manyfold-go/manyfold/internal/store"
)

const valuesShown = 8

// findings writes the lines of a summary that are particular to a command.
type findings func(r job.Result, line func(label, value string))

// factorization shows the leading values, under the given name, and the error.
func factorization(valuesName string) findings {
	return func(r job.Result, line func(label, value string)) {
		var values []string
		for _, value := range r.Values[:min(len(r.Values), valuesShown)] {
			values = append(values, fmt.Sprintf("%.7g", value))
		}
		if more := len(r.Values) - valuesShown; more > 0 {
			values = append(values, fmt.Sprintf("… %d more", more))
		}
		line(valuesName, strings.Join(values, "  "))
		if r.Fit != nil {
			line("fit", fmt.Sprintf("%.6f", *r.Fit))
		}
		how := r.Method
		if r.Iterations > 0 {
			how += ", " + english.Plural(r.Iterations, "iteration", "")
		}
		line("error", fmt.Sprintf("%.2g (%s; %s)", r.Error, r.Stopped, how))
	}
}

func timings(r job.Result, line func(label, value string)) {
	for i, bytes := range r.Options.Bytes {
		line(humanize.IBytes(uint64(bytes)), fmt.Sprintf("%10.1f µs  %s", 1e6*r.Values[i], humanize.SIWithDigits(float64(bytes)/r.Values[i], 2, "B/s")))
	}
}

func summary(r job.Result, found findings, out string) string {
	var text strings.Builder
	line := func(label, value string) { fmt.Fprintf(&text, "  %-16s %s\n", label, value) }
	if text.WriteString(r.Command); r.Input.Name != "" {
		fmt.Fprintf(&text, " of %s (%s)", r.Input.Name, describeInput(r.Input))
	}
	text.WriteString("\n")
	found(r, line)
	where := fmt.Sprintf("%.2f s on %s", r.Seconds.Total, english.Plural(r.Workers, "worker", ""))
	if r.Restarts > 0 {
		where += ", after " + english.Plural(r.Restarts, "restart", "")
	}
	line("time", where)
	line("wrote", fmt.Sprintf("%s: %s %s", strings.TrimSuffix(out, "/")+"/", strings.Join(r.Files, " "), store.ResultFile))
	return text.String()
}

func describeInput(in job.Input) string {
	var sides []string
	for _, side := range in.Shape {
		sides = append(sides, humanize.Comma(int64(side)))
	}
	if in.Sparse {
		return fmt.Sprintf("%s, sparse, %s entries", strings.Join(sides, "×"), humanize.Comma(int64(in.Entries)))
	}
	return strings.Join(sides, "×") + ", dense"
}

func notConverged(r job.Result, out string) string {
	advice := "the error has stopped falling, so raise --tol"
	if r.Stopped == algorithms.OutOfIters {
		advice = "raise --iters or --tol"
	}
	return fmt.Sprintf("not converged: the error is %.2g after %s; %s. The results so far are in %s", r.Error, english.Plural(r.Iterations, "iteration", ""), advice, out)
}

func printJSON[T job.Result | inspect.Report | []member](value T) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
